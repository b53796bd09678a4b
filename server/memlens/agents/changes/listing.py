"""Listing the files of a workspace that may differ from a commit's, with git or without."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from memlens.source.changes import Version, differences
from memlens.source.git import git_fields
from memlens.source.scope import Scope

# A folder with no git is walked, and may be as large as a user's home. Past this, the walk ends.
MAX_WALKED_FILES = 50_000


class TooManyFiles(Exception):
    """A walk met more than `MAX_WALKED_FILES`."""


@dataclass
class Listing:
    """Files that may differ from a commit's, each with that commit's version if it has one."""

    files: dict[Path, list[Version]] = field(default_factory=dict)
    removed: set[Path] = field(default_factory=set)
    untracked: set[Path] = field(default_factory=set)
    repositories: list[Path] = field(default_factory=list)  # inside this one

    def add_untracked(self, paths: Sequence[Path]) -> None:
        for path in paths:
            if _is_repository(path):
                self.repositories.append(path)
            else:
                self.files.setdefault(path, [])
                self.untracked.add(path)


def listing(root: Path, commit: str | None, only: Sequence[Path] | None = None) -> Listing:
    """With no commit, every file is listed. `only` narrows it to some files."""
    found = Listing()
    if commit is None:
        found.add_untracked([*walk(root)] if only is None else only)
        return found
    specs = pathspecs(root, only)
    files, removed = differences(root, commit, specs, with_submodules=True)
    found.removed = set(removed)
    for path, versions in files.items():
        if _is_repository(path):
            found.repositories.append(path)
        else:
            found.files[path] = versions
    names = git_fields(root, "ls-files", "--others", "--exclude-standard", "--", *specs)
    in_packages = cache(lambda folder: is_in_packages(root, folder / "_"))
    found.add_untracked([root / name for name in names if not in_packages((root / name).parent)])
    return found


def pathspecs(root: Path, only: Sequence[Path] | None) -> list[str]:
    return [f":(literal){file.relative_to(root).as_posix()}" for file in only or ()]


def walk(top: Path, *, enters_repositories: bool = False) -> Iterator[Path]:
    """Give a folder's files and inner repositories, but no installed packages or tools' state."""
    count = 0
    for folder, inner, names in os.walk(top):
        entered = []
        for path in (Path(folder, name) for name in inner if name != ".git"):
            if not enters_repositories and _is_repository(path):
                yield path
            elif not is_packages(path):
                entered.append(path.name)
        inner[:] = entered
        count += 1 + len(names)
        if count > MAX_WALKED_FILES:
            raise TooManyFiles
        yield from (Path(folder, name) for name in names)


def _is_repository(path: Path) -> bool:
    """A link to one is none, since it may lead out of the workspace."""
    return os.path.exists(path / ".git") and not os.path.islink(path)


def is_in_packages(root: Path, file: Path) -> bool:
    """Whether a file lies among installed packages, or in a tool's state."""
    return any(is_packages(folder) for folder in file.parents if root in folder.parents)


def is_packages(folder: Path) -> bool:
    """A `pyvenv.cfg` alone, which anyone can write, makes no virtual environment."""
    if os.path.exists(folder / "pyvenv.cfg"):
        return os.path.isdir(folder / "bin") or os.path.isdir(folder / "Scripts")
    return Scope().why_only_tracked(folder) is not None
