"""What a folder's files are to git: tracked, ignored or not checked out."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.base.errors import MemlensError
from memlens.source.git import SUBMODULE_MODE, git_fields

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


@dataclass(frozen=True)
class GitListing:
    """git's answer about all that is under one folder of a repository."""

    ignored: frozenset[Path]
    tracked: frozenset[Path]  # files, and the folders that hold them
    absent_submodules: tuple[Path, ...]
    absent_files: tuple[Path, ...]  # those that a sparse checkout leaves out

    def ignores(self, path: Path, *, is_folder: bool) -> bool:
        return path in self.ignored


@dataclass(frozen=True)
class IgnoreFiles:
    """The rules of each .gitignore on the way down to a folder, for where git is not asked."""

    rules: tuple[tuple[Path, "GitIgnoreSpec"], ...] = ()
    git_error: str | None = None  # in a repository, why git could not be asked

    def entering(self, folder: Path) -> "IgnoreFiles":
        try:
            lines = (folder / ".gitignore").read_text("utf-8-sig", "replace").splitlines()
        except OSError:
            return self
        spec = compiled(filter(_is_pattern, lines))
        return replace(self, rules=(*self.rules, (folder, spec)))

    def ignores(self, path: Path, *, is_folder: bool) -> bool:
        for base, spec in reversed(self.rules):
            relative = path.relative_to(base).as_posix() + ("/" if is_folder else "")
            verdict = spec.check_file(relative).include
            if verdict is not None:
                return verdict
        return False


def ask_git(folder: Path) -> GitListing | IgnoreFiles:
    """List a repository's folder. If git is missing or refuses it, the ignore files must do."""
    try:
        ignored = git_fields(
            folder, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory"
        )
        rows = git_fields(folder, "ls-files", "-t", "--stage")
    except MemlensError as error:
        return IgnoreFiles(git_error=str(error))
    tracked: set[Path] = set()
    submodules, sparse = [], []
    for about, _, name in (row.partition("\t") for row in rows):
        place = path = folder / name
        while place != folder and place not in tracked:
            tracked.add(place)
            place = place.parent
        if f" {SUBMODULE_MODE} " in about and not os.path.exists(path / ".git"):
            submodules.append(path)
        elif about[0] == "S" and not os.path.lexists(path):
            sparse.append(path)
    ignored_paths = frozenset(folder / name for name in ignored)
    return GitListing(ignored_paths, frozenset(tracked), tuple(submodules), tuple(sparse))


def compiled(lines: Iterable[str]) -> "GitIgnoreSpec":
    """Compile the lines of a .gitignore."""
    from pathspec import GitIgnoreSpec  # slow to import, and a hook seldom needs it

    return GitIgnoreSpec.from_lines(lines)


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec would reject the whole file."""
    try:
        compiled([line])
    except ValueError:
        return False
    return True
