"""Finding the files of a workspace."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from memlens.source.ignoring import GitListing, IgnoreFiles, ask_git
from memlens.source.scope import EXCLUDED, TOOL_STATE, Scope, holds_packages

# It was passed over on purpose; or only a model passes over it; or it should have been searched.
Effect = Literal["left_out", "not_scored", "not_searched"]


@dataclass(frozen=True)
class Skipped:
    """Something that was not examined in full. `line` is set when it is one unit and not a file."""

    path: str
    reason: str
    line: int | None = None
    cell: int | None = None
    effect: Effect = "left_out"
    exclude: str | None = None  # the pattern that would leave out what was not searched


def discover(
    roots: Iterable[Path], wanted: Callable[[Path], bool], scope: Scope | None = None
) -> Iterator[Path | Skipped]:
    """Give each wanted file once, in a stable order. A path that the user names is never ignored.

    An audit gives a scope. It then gets all that git tracks, even among installed packages, and
    is told of any other code that is passed over without git's word.
    """
    seen: set[str] = set()
    for root in roots:
        walk = _Walk(wanted, (scope or Scope()).within(root), is_audit=scope is not None)
        for item in walk.under(root) if root.is_dir() else [root]:
            identity = os.path.realpath(item) if isinstance(item, Path) else item.path
            if identity not in seen:
                seen.add(identity)
                yield item


def repository_root(path: Path) -> Path | None:
    path = Path(os.path.abspath(path))
    return next((f for f in (path, *path.parents) if os.path.exists(f / ".git")), None)


class _Folder(NamedTuple):
    """A folder that is yet to be listed, and what holds for the files in it."""

    path: Path
    ignoring: GitListing | IgnoreFiles
    tracked: frozenset[Path] = frozenset()
    why_only_tracked: str | None = None  # inside installed packages or a tool's state


@dataclass(frozen=True)
class _Walk:
    """A walk down from one named folder."""

    wanted: Callable[[Path], bool]
    scope: Scope
    is_audit: bool

    def under(self, root: Path) -> Iterator[Path | Skipped]:
        pending = [_Folder(root, IgnoreFiles())]
        while pending:
            folder = pending.pop()
            path = folder.path
            if os.path.exists(path / ".git") or (path == root and repository_root(root)):
                folder = folder._replace(ignoring=(answer := ask_git(path)))
                if isinstance(answer, GitListing):
                    folder = folder._replace(tracked=answer.tracked)
                    yield from self._not_checked_out(answer)
            if isinstance(folder.ignoring, IgnoreFiles):
                folder = folder._replace(ignoring=folder.ignoring.entering(path))
            try:
                names = sorted(os.listdir(path))
            except OSError as error:
                yield Skipped(str(path), f"unreadable: {error.strerror}", effect="not_searched")
                continue
            found = [self._entry(path / name, folder) for name in names if name != ".git"]
            yield from (item for item in found if isinstance(item, Path | Skipped))
            pending += reversed([item for item in found if isinstance(item, _Folder)])

    def _entry(self, path: Path, parent: _Folder) -> Path | Skipped | _Folder | None:
        is_folder, ignoring = os.path.isdir(path), parent.ignoring
        if not (is_folder or self._wants(path)):
            return None
        # Packages are nearly always ignored, so asking for them overrides that.
        is_asked_for = is_folder and self.scope.vendored and holds_packages(path)
        is_tracked = path in parent.tracked
        if is_asked_for:
            ignoring = IgnoreFiles()
        elif not is_tracked and ignoring.ignores(path, is_folder=is_folder):
            if isinstance(ignoring, GitListing):
                return None
            return self._passed_over(path, "ignored by a .gitignore", ignoring, is_quiet=True)
        if self.scope.excludes(path, is_folder=is_folder):
            return Skipped(str(path), EXCLUDED)
        reason = parent.why_only_tracked
        if is_folder and not reason:
            reason = self.scope.why_only_tracked(path)
        if reason and not (self.is_audit and is_tracked):
            return self._passed_over(path, reason, ignoring, is_quiet=reason == TOOL_STATE)
        if not is_folder:
            return path
        if path.is_symlink():
            return Skipped(str(path), "a link to a folder; name it to audit it")
        return _Folder(path, ignoring, parent.tracked, reason)

    def _passed_over(
        self, path: Path, reason: str, ignoring: GitListing | IgnoreFiles, *, is_quiet: bool
    ) -> Skipped | None:
        """Name what is left out unless git tracks it. If `is_quiet`, only for an audit of code."""
        if not (self.is_audit and self._holds_wanted(path)):
            return None if is_quiet else Skipped(str(path), reason)
        if self.scope.excludes(path, is_folder=os.path.isdir(path)):
            return Skipped(str(path), EXCLUDED)
        if isinstance(ignoring, IgnoreFiles) and ignoring.git_error:
            reason = f"git cannot say whether it is tracked: {ignoring.git_error}"
            return Skipped(str(path), reason, effect="not_searched")
        return Skipped(str(path), reason)

    def _not_checked_out(self, listing: GitListing) -> Iterator[Skipped]:
        for path in listing.absent_submodules:
            if not self.scope.excludes(path, is_folder=True):
                yield Skipped(str(path), "a submodule that is not checked out")
        for path in listing.absent_files:
            if self._wants(path) and not self.scope.excludes(path, is_folder=False):
                top = [place for place in (path, *path.parents) if not os.path.lexists(place)][-1]
                yield Skipped(str(top), "left out of a sparse checkout", effect="not_searched")

    def _wants(self, file: Path) -> bool:
        return self.scope.includes(file) and self.wanted(file)

    def _holds_wanted(self, path: Path) -> bool:
        if not os.path.isdir(path):
            return True
        files = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        return any(map(self._wants, files))
