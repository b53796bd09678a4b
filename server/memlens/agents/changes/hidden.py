"""Code that git ignores only by a rule that is newer than a snapshot."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from memlens.agents.changes.listing import (
    TooManyFiles,
    is_in_packages,
    is_packages,
    pathspecs,
    walk,
)
from memlens.agents.changes.snapshot import IGNORE_FILE, Snapshot
from memlens.base.errors import MemlensError
from memlens.source.git import git, git_fields
from memlens.syntax.outline import is_code


def ignored(snapshot: Snapshot, only: Sequence[Path] | None) -> list[str]:
    """Name the files and folders that git ignores, but for installed packages."""
    root = snapshot.root
    narrowing = ["--directory"] if only is None else ["--", *pathspecs(root, only)]
    names = git_fields(root, "ls-files", "--others", "--ignored", "--exclude-standard", *narrowing)
    return [n for n in names if not (is_in_packages(root, root / n) or is_packages(root / n))]


def newly_hidden(snapshot: Snapshot, names: list[str]) -> dict[Path, Path]:
    """Give each such file under these ignored paths, with the ignore file that hides it."""
    root = snapshot.root
    old_rules, hidden = cache(partial(_old_rules, snapshot)), {}
    for source, pattern, path in _rules_that_hide(root, names):
        if (rules := old_rules(source)) is not None and pattern not in rules:
            with suppress(TooManyFiles):
                for file in walk(path, enters_repositories=True) if path.is_dir() else [path]:
                    if is_code(file) and not snapshot.predates(file):
                        hidden[file] = source
    return hidden


def _rules_that_hide(root: Path, names: list[str]) -> Iterator[tuple[Path, str, Path]]:
    """Give the ignore file and the pattern behind each ignored path, and that path."""
    if not names:
        return
    request = b"".join(os.fsencode(f"./{name}") + b"\0" for name in names)
    with suppress(MemlensError):  # git fails if it finds none
        answer = git(root, "check-ignore", "--verbose", "-z", "--stdin", stdin=request)
        fields = iter(os.fsdecode(answer).split("\0")[:-1])
        for source, _line, pattern, name in zip(fields, fields, fields, fields, strict=True):
            yield root / source, pattern.strip(), root / name


def _old_rules(snapshot: Snapshot, source: Path) -> set[str] | None:
    """Give the patterns that an ignore file had, and that hide no more now. None means all."""
    is_in_workspace = source.name == IGNORE_FILE and snapshot.root in source.parents
    if not is_in_workspace:
        return None if snapshot.predates(source) else set()
    if (name := snapshot.name_of(source)) in snapshot.kept:
        content = (snapshot.top_folder / name).read_bytes()
    elif (committed := snapshot.committed(source)) is not None:
        content = committed
    else:  # as a tool leaves one in its cache, which ignores itself
        return None if snapshot.predates(source) else set()
    old, new = _patterns(content), _patterns(source.read_bytes())
    has_lost_an_exception = any(pattern.startswith("!") for pattern in old - new)
    return set() if has_lost_an_exception else old


def _patterns(content: bytes) -> set[str]:
    return {line.strip() for line in os.fsdecode(content).removeprefix("\ufeff").splitlines()}
