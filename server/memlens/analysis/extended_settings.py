"""What a change does to the files that settings extend, which may have any name."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from memlens.analysis.exemptions import Exemption, changed_tables, earlier_here
from memlens.analysis.workspace import shown
from memlens.base.errors import MemlensError
from memlens.config import settings
from memlens.config.extending import MAX_EXTENDED_BYTES, extended_by, table_in
from memlens.source.changes import Change
from memlens.source.git import git_fields

_MAX_LINKS = 40  # on the way to one file, as in Linux


def extended_changes(change: Change) -> Iterator[Exemption]:
    """Find the changes to extended files, and to the links and submodules that lead to them."""
    read: list[Path] = []
    for file in _settings_files(change):
        read += extended_by(file, change.later(file), change.later)
        read += [file] if file.is_symlink() else []
    for file in sorted({step for path in read for step in _steps_to(path)} & change.files.keys()):
        # A pipeline may clone the policy into the workspace, which no pull request can do.
        if not (file in change.untracked and os.path.exists(file / ".git")):
            yield from changed_extended(file, earlier_here(change, file), change.later(file))


def changed_extended(file: Path, earlier: Iterable[Path], later: Path) -> Iterator[Exemption]:
    """Compare an extended file with its earlier versions, all given by where they are read."""
    versions, after = [*map(_settings_in, earlier)], _settings_in(later)
    tables = [table for table in versions if table is not None]
    if after is None or None in versions or not (tables or after):
        yield Exemption("setting", str(shown(file)), "settings are read from here, and it changed")
    else:
        yield from changed_tables(file, tables, after)


def _settings_files(change: Change) -> list[Path]:
    patterns = (f"*{name}" for name in settings.FILENAMES)
    names = git_fields(change.root, "ls-files", "--", *patterns, as_hook=bool(change.staged))
    ignorable = change.root / settings.FILENAME
    files = {ignorable, *(change.root / name for name in names), *change.files}
    return [settings.users_file(), *(file for file in files if file.name in settings.FILENAMES)]


def _steps_to(path: Path) -> Iterator[Path]:
    """Give each folder, link and file that opening a path goes through, as git names them."""
    here, pending, links = Path(), [*reversed(path.parts)], 0
    while pending and links < _MAX_LINKS:
        part = pending.pop()
        step = here.parent if part == ".." else here / part
        yield step
        if os.path.islink(step):
            pending += reversed(step.readlink().parts)
            links += 1
        else:
            here = step


def _settings_in(file: Path) -> dict[str, Any] | None:
    """Give None for any other file, whose values may be secret."""
    if not os.path.isfile(file) or file.stat().st_size > MAX_EXTENDED_BYTES:
        return None
    try:
        table = table_in(file)
    except MemlensError:
        return None
    return table if table.keys() <= settings.KEYS else None
