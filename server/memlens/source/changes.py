"""The files that a working tree has changed since a revision, and what they held then."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.source.discovery import repository_root
from memlens.source.git import git


@dataclass(frozen=True)
class Change:
    root: Path
    revision: str  # as the user named it
    base: str  # where that and HEAD parted, so that others' later commits are no part of this
    files: Mapping[Path, str | None]  # each one's earlier name in git, or None if it is new
    staged: frozenset[Path] | None = None  # with --staged, the files that git's index holds

    @contextmanager
    def earlier(self, file: Path) -> Iterator[Path | None]:
        """A copy of the file as it was, under its earlier name."""
        if (name := self.files[file]) is None:
            yield None
            return
        with as_file(name, git(self.root, "cat-file", "blob", f"{self.base}:{name}")) as copy:
            yield copy

    def has(self, file: Path) -> bool:
        return os.path.lexists(file) if self.staged is None else file in self.staged

    def later(self, file: Path) -> AbstractContextManager[Path]:
        """The file as the change leaves it."""
        if self.staged is None or file not in self.staged:
            return nullcontext(file)
        name = file.relative_to(self.root).as_posix()
        return as_file(name, git(self.root, "cat-file", "blob", f":0:{name}", as_hook=True))


@contextmanager
def as_file(name: str, content: bytes) -> Iterator[Path]:
    """Hold content under a file's name, which decides how it is read."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, Path(name).name)
        copy.write_bytes(content)
        yield copy


def find_change(place: Path, revision: str, *, staged: bool = False) -> Change:
    """Committed and staged files count. Unless `staged`, so do unstaged and untracked ones."""
    root = repository_root(place.resolve())
    if root is None:
        flag = "--staged" if staged else "--diff"
        raise MemlensError(f"{flag} reads git history, and {place} is not in a git repository.")
    base = _base(root, revision)
    options = "-z", "--name-status", "-M", "--ignore-submodules=dirty", *["--cached"] * staged
    listing = git(root, "diff", *options, base, "--", as_hook=staged)
    fields = iter(os.fsdecode(listing).split("\0")[:-1])
    files: dict[Path, str | None] = {}
    for status in fields:
        before = next(fields)
        after = next(fields) if status[0] in "RC" else before
        if status[0] == "R":
            files.setdefault(root / before, before)  # it is gone from there
        files[root / after] = None if status[0] == "A" else before
    if staged:
        rows = os.fsdecode(git(root, "ls-files", "-z", "--stage", as_hook=True)).split("\0")
        held = (root / row.partition("\t")[2] for row in rows if re.match(r"100\d+ \w+ 0\t", row))
        return Change(root, revision, base, dict(sorted(files.items())), frozenset(held))
    untracked = os.fsdecode(git(root, "ls-files", "-z", "--others", "--exclude-standard"))
    files = dict.fromkeys(root / name for name in untracked.split("\0")[:-1]) | files
    return Change(root, revision, base, dict(sorted(files.items())))


def _base(root: Path, revision: str) -> str:
    def output(*arguments: str) -> str:
        return git(root, *arguments).decode().strip()

    git(root, "rev-parse", "--git-dir")  # git's own words, if it refuses the repository
    try:
        commit = output("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except MemlensError:
        if revision == "HEAD":  # before the first commit, everything is new
            return output("hash-object", "-t", "tree", "--stdin")
        raise MemlensError(
            f"git knows no revision {revision!r} in {root}. Check its spelling; in CI, fetch it "
            "first (with actions/checkout, set fetch-depth: 0)."
        ) from None
    with suppress(MemlensError):  # a shallow clone may not reach the place where they parted
        return output("merge-base", commit, "HEAD")
    return commit
