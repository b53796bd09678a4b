"""Finding the files of a workspace."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from memlens.source.scope import Scope, holds_packages

# Tool state, which is not the project's code even without a .gitignore.
_TOOL_FOLDERS = {".git", ".hg", ".svn", "__pycache__", ".ipynb_checkpoints"}

_Rules = tuple[tuple[Path, GitIgnoreSpec], ...]


@dataclass(frozen=True)
class Skipped:
    """Something that was not scored. `line` is set when it is one function and not a file."""

    path: str
    reason: str
    line: int | None = None
    cell: int | None = None


def discover(
    roots: Iterable[Path], wanted: Callable[[str], bool], scope: Scope | None = None
) -> Iterator[Path | Skipped]:
    """Each wanted file once, in a stable order. A path that the user names is never ignored."""
    seen: set[str] = set()
    for root in roots:
        found = (
            _walk(root, _inherited_rules(root), wanted, (scope or Scope()).within(root))
            if root.is_dir()
            else [root]
        )
        for item in found:
            identity = os.path.realpath(item) if isinstance(item, Path) else item.path
            if identity not in seen:
                seen.add(identity)
                yield item


def repository_root(path: Path) -> Path | None:
    path = Path(os.path.abspath(path))
    return next((f for f in (path, *path.parents) if os.path.exists(f / ".git")), None)


def _walk(
    folder: Path, rules: _Rules, wanted: Callable[[str], bool], scope: Scope
) -> Iterator[Path | Skipped]:
    pending = [(folder, rules)]
    while pending:
        folder, rules = pending.pop()
        absolute = Path(os.path.abspath(folder))
        rules += _read_rules(absolute, absolute / ".gitignore")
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
            is_ignored = not is_asked_for and _ignored(absolute / entry.name, is_folder, rules)
            is_wanted = is_folder or (wanted(entry.name) and scope.includes(path))
            if entry.name in _TOOL_FOLDERS or is_ignored or not is_wanted:
                continue
            if reason := scope.reason_to_skip(path, is_folder=is_folder):
                yield Skipped(str(path), reason)
            elif not is_folder:
                yield path
            elif entry.is_symlink():
                yield Skipped(str(path), "a link to a folder; name it to audit it")
            else:
                subfolders.append((path, () if is_asked_for else rules))
        pending += reversed(subfolders)


def _inherited_rules(folder: Path) -> _Rules:
    top = repository_root(folder)
    if top is None:
        return ()
    absolute = Path(os.path.abspath(folder))
    rules = _read_rules(top, top / ".git" / "info" / "exclude")
    for parent in reversed(absolute.parents):
        if parent.is_relative_to(top):
            rules += _read_rules(parent, parent / ".gitignore")
    # Rules that hide the named folder would hide all that is in it.
    return () if absolute != top and _ignored(absolute, True, rules) else rules


def _read_rules(base: Path, file: Path) -> _Rules:
    try:
        lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError:
        return ()
    return ((base, GitIgnoreSpec.from_lines(filter(_is_pattern, lines))),)


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec would reject the whole file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _ignored(path: Path, is_folder: bool, rules: _Rules) -> bool:
    for base, spec in reversed(rules):
        relative = path.relative_to(base).as_posix() + ("/" if is_folder else "")
        verdict = spec.check_file(relative).include
        if verdict is not None:
            return verdict
    return False
