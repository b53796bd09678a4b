"""Finding the files of a workspace."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from memlens.base.errors import MemlensError
from memlens.source.git import git
from memlens.source.scope import Scope, holds_packages

# Tool state, which is not the project's code even without a .gitignore.
_TOOL_FOLDERS = {".git", ".hg", ".svn", "__pycache__", ".ipynb_checkpoints"}

_Rules = tuple[tuple[Path, GitIgnoreSpec], ...]
# The paths that git ignores, or outside a repository the rules of each .gitignore.
_Ignoring = frozenset[Path] | _Rules


@dataclass(frozen=True)
class Skipped:
    """Something that was not scored. `line` is set when it is one unit and not a file."""

    path: str
    reason: str
    line: int | None = None
    cell: int | None = None


def discover(
    roots: Iterable[Path], wanted: Callable[[Path], bool], scope: Scope | None = None
) -> Iterator[Path | Skipped]:
    """Each wanted file once, in a stable order. A path that the user names is never ignored."""
    seen: set[str] = set()
    for root in roots:
        found = _walk(root, wanted, (scope or Scope()).within(root)) if root.is_dir() else [root]
        for item in found:
            identity = os.path.realpath(item) if isinstance(item, Path) else item.path
            if identity not in seen:
                seen.add(identity)
                yield item


def repository_root(path: Path) -> Path | None:
    path = Path(os.path.abspath(path))
    return next((f for f in (path, *path.parents) if os.path.exists(f / ".git")), None)


def _walk(root: Path, wanted: Callable[[Path], bool], scope: Scope) -> Iterator[Path | Skipped]:
    pending: list[tuple[Path, _Ignoring]] = [(root, ())]
    while pending:
        folder, ignoring = pending.pop()
        if os.path.exists(folder / ".git") or (folder == root and repository_root(root)):
            ignoring, absent = _ask_git(folder, wanted)
            yield from (
                item for item in absent if not scope.reason_to_skip(Path(item.path), is_folder=True)
            )
        if isinstance(ignoring, tuple):
            ignoring += _read_rules(folder)
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            yield Skipped(str(folder), f"unreadable: {error.strerror}")
            continue
        subfolders = []
        for entry in entries:
            path = folder / entry.name
            is_folder = os.path.isdir(path)
            # Packages are nearly always ignored, so asking for them overrides that.
            is_asked_for = is_folder and scope.vendored and holds_packages(path)
            is_ignored = not is_asked_for and _is_ignored(path, is_folder, ignoring)
            if entry.name in _TOOL_FOLDERS or is_ignored:
                continue
            if not (is_folder or (scope.includes(path) and wanted(path))):
                continue
            if reason := scope.reason_to_skip(path, is_folder=is_folder):
                yield Skipped(str(path), reason)
            elif not is_folder:
                yield path
            elif entry.is_symlink():
                yield Skipped(str(path), "a link to a folder; name it to audit it")
            else:
                subfolders.append((path, () if is_asked_for else ignoring))
        pending += reversed(subfolders)


def _ask_git(folder: Path, wanted: Callable[[Path], bool]) -> tuple[_Ignoring, list[Skipped]]:
    """Give what git ignores under a folder, and the code that it tracks and has not checked out."""

    def listed(*options: str) -> list[str]:
        return os.fsdecode(git(folder, "ls-files", "-z", *options)).split("\0")[:-1]

    try:
        ignored = listed("--others", "--ignored", "--exclude-standard", "--directory")
        tracked = listed("-t", "--stage")
    except MemlensError:  # git is missing, or refuses this repository
        return (), []
    absent = {}
    for about, _, name in (row.partition("\t") for row in tracked):
        if " 160000 " in about and not os.path.exists(folder / name / ".git"):
            absent[folder / name] = "a submodule that is not checked out"
        elif about[0] == "S" and not os.path.lexists(path := folder / name) and wanted(path):
            top = [place for place in (path, *path.parents) if not os.path.lexists(place)][-1]
            absent[top] = "left out of a sparse checkout"
    skipped = [Skipped(str(path), reason) for path, reason in absent.items()]
    return frozenset(folder / name for name in ignored), skipped


def _read_rules(folder: Path) -> _Rules:
    try:
        lines = (folder / ".gitignore").read_text("utf-8-sig", "replace").splitlines()
    except OSError:
        return ()
    return ((folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines))),)


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec would reject the whole file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _is_ignored(path: Path, is_folder: bool, ignoring: _Ignoring) -> bool:
    if isinstance(ignoring, frozenset):
        return path in ignoring
    for base, spec in reversed(ignoring):
        relative = path.relative_to(base).as_posix() + ("/" if is_folder else "")
        verdict = spec.check_file(relative).include
        if verdict is not None:
            return verdict
    return False
