"""Finding the files of a workspace."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

# Tool state and installed packages, which are not the project's code even without a .gitignore.
_TOOL_FOLDERS = {".git", ".hg", ".svn", "__pycache__", ".ipynb_checkpoints"}
_PACKAGE_FOLDERS = {"node_modules", "site-packages"}

_Rules = tuple[tuple[Path, GitIgnoreSpec], ...]


@dataclass(frozen=True)
class Skipped:
    """Something that was not scored. `line` is set when it is one function and not a file."""

    path: str
    reason: str
    line: int | None = None
    cell: int | None = None


def discover(roots: Iterable[Path], wanted: Callable[[str], bool]) -> Iterator[Path | Skipped]:
    """Each wanted file once, in a stable order. A path that the user names is never ignored."""
    seen: set[str] = set()
    for root in roots:
        found = _walk(root, _inherited_rules(root), wanted) if root.is_dir() else [root]
        for item in found:
            identity = os.path.realpath(item) if isinstance(item, Path) else item.path
            if identity not in seen:
                seen.add(identity)
                yield item


def repository_root(path: Path) -> Path | None:
    path = Path(os.path.abspath(path))
    return next((f for f in (path, *path.parents) if os.path.exists(f / ".git")), None)


def _walk(folder: Path, rules: _Rules, wanted: Callable[[str], bool]) -> Iterator[Path | Skipped]:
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
            if entry.name in _TOOL_FOLDERS or _ignored(absolute / entry.name, is_folder, rules):
                continue
            if not is_folder:
                if wanted(entry.name):
                    yield path
            elif entry.is_symlink():
                yield Skipped(str(path), "a link to a folder; name it to audit it")
            elif entry.name in _PACKAGE_FOLDERS or os.path.exists(path / "pyvenv.cfg"):
                yield Skipped(str(path), "installed packages; name the folder to audit it")
            else:
                subfolders.append((path, rules))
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
