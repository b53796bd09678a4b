"""The files that a working tree has changed since a revision, and what they held then."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from memlens.base.errors import MemlensError
from memlens.source.discovery import repository_root
from memlens.source.git import git, git_fields
from memlens.source.staging import StagedFiles, staged_files

# The audit reads each earlier version, and the search for exemptions reads it again.
_KEPT_VERSIONS = 32


@dataclass(frozen=True)
class Version:
    """A file as one commit has it, or as it was when a copy of it was kept."""

    commit: str
    name: str
    copy: Path | None = None


class Rules(Protocol):
    """The settings, baselines and licence that judge a change, where they are not those on disk."""

    @property
    def top_folder(self) -> Path:
        """A folder with the files from which the project's licence is read."""

    def locate(self, file: Path) -> Path:
        """Give the path from which to read a file. If it does not count, nothing is there."""


@dataclass(frozen=True)
class Change:
    """What differs from a revision, in the working tree or in what is staged."""

    root: Path
    revision: str  # as the user named it
    base: str  # where that and HEAD parted, so that others' later commits are no part of this
    # Each one's earlier versions: none if it is new, and one for each side of a merge.
    files: Mapping[Path, Sequence[Version]]
    removed: frozenset[Path]
    untracked: frozenset[Path]
    staged: StagedFiles | None = None
    rules: Rules | None = None

    def earlier(self, file: Path) -> Iterator[tuple[Path, Path]]:
        """Give each earlier version's path, and a copy of it that lasts until the next is given."""
        for version in self.files[file]:
            if version.copy:
                yield self.root / version.name, version.copy
                continue
            try:
                content = _content(self.root, version)
            except MemlensError:  # it was a submodule; the file then counts as new
                continue
            with as_file(version.name, content) as copy:
                yield self.root / version.name, copy

    def has(self, file: Path) -> bool:
        """Whether the change leaves this file, even if a sparse checkout lacks it."""
        if self.staged:
            return self.staged.has(file)
        return os.path.lexists(file) or file not in self.removed

    def later(self, file: Path) -> Path:
        """Give the path from which to read a file as the change leaves it."""
        return self.staged.locate(file) if self.staged else file


@lru_cache(maxsize=_KEPT_VERSIONS)
def _content(root: Path, version: Version) -> bytes:
    return git(root, "cat-file", "blob", f"{version.commit}:{version.name}")


@contextmanager
def as_file(name: str, content: bytes) -> Iterator[Path]:
    """Hold content under a file's name, which decides how it is read."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, Path(name).name)
        copy.write_bytes(content)
        yield copy


@contextmanager
def open_change(place: Path, revision: str, *, staged: bool = False) -> Iterator[Change]:
    """Committed and staged files count. Unless `staged`, so do unstaged and untracked ones."""
    root = repository_root(place.resolve())
    if root is None:
        flag = "--staged" if staged else "--diff"
        raise MemlensError(f"{flag} reads git history, and {place} is not in a git repository.")
    base, *merged = bases(root, revision)
    with staged_files(root) if staged else nullcontext() as index:
        files, removed = differences(root, base, staged=staged)
        for commit in merged:  # what either side of a merge has is not new
            theirs, _ = differences(root, commit, staged=staged)
            files = {file: files[file] + theirs[file] for file in files.keys() & theirs.keys()}
        names = [] if staged else git_fields(root, "ls-files", "--others", "--exclude-standard")
        untracked = frozenset(root / name for name in names)
        files = dict(sorted(({file: [] for file in untracked} | files).items()))
        yield Change(root, revision, base, files, removed, untracked, staged=index, rules=index)


def differences(
    root: Path,
    commit: str,
    pathspecs: Sequence[str] = (),
    *,
    staged: bool = False,
    until: str | None = None,
    with_submodules: bool = False,
) -> tuple[dict[Path, list[Version]], frozenset[Path]]:
    """Give the files that differ from a commit's, and those of them that are gone.

    They are the working tree's, or those of the commit `until`. `with_submodules` adds
    each submodule that has uncommitted changes.
    """
    options = [
        "--name-status",
        "-M",
        f"--ignore-submodules={'none' if with_submodules else 'dirty'}",
    ]
    if staged:
        options.append("--cached")
    options += [commit, until] if until else [commit]
    fields = iter(git_fields(root, "diff", *options, "--", *pathspecs, as_hook=staged))
    files: dict[Path, list[Version]] = {}
    removed = set()
    for status in fields:
        before = next(fields)
        after = next(fields) if status[0] in "RC" else before
        if status[0] in "RD":
            files.setdefault(root / before, [Version(commit, before)])
            removed.add(root / before)
        files[root / after] = [] if status[0] == "A" else [Version(commit, before)]
    return files, frozenset(removed)


def bases(root: Path, revision: str) -> list[str]:
    """Give the commits to compare with. There are several only for HEAD, during a merge."""

    def output(*arguments: str) -> str:
        return os.fsdecode(git(root, *arguments)).strip()

    # If git refuses the repository, this fails in git's own words.
    merge_heads = root / output("rev-parse", "--git-path", "MERGE_HEAD")
    merged = merge_heads.read_text().split() if merge_heads.is_file() else []
    try:
        commit = output("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except MemlensError:
        if revision == "HEAD":  # before the first commit, everything is new
            return [output("hash-object", "-t", "tree", "--stdin")]
        raise MemlensError(
            f"git knows no revision {revision!r} in {root}. Check its spelling; in CI, fetch it "
            "first (with actions/checkout, set fetch-depth: 0)."
        ) from None
    merged = [output("rev-parse", "--verify", "--end-of-options", head) for head in merged]
    if revision == "HEAD":
        return [commit, *merged]
    with suppress(MemlensError):  # a shallow clone may not reach the place where they parted
        return [output("merge-base", commit, "HEAD", *merged)]
    return [commit]
