"""What a change does to its own audit: the findings that it accepts, and the settings it moves."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from memlens.analysis.workspace import shown
from memlens.base.errors import MemlensError
from memlens.config import settings
from memlens.findings import baseline
from memlens.source.changes import Change
from memlens.syntax.ignores import ANY_CODE
from memlens.syntax.outline import is_auditable, read_outlines


@dataclass(frozen=True)
class Exemption:
    kind: Literal["comment", "baseline", "setting"]
    path: str
    message: str
    line: int | None = None
    cell: int | None = None


def added_by(change: Change, named_baseline: Path | None) -> list[Exemption]:
    """In the whole repository, whichever paths are audited."""
    found: list[Exemption] = []
    for file in change.files:
        if file.name == baseline.FILENAME or (named_baseline and file == named_baseline.resolve()):
            found += _accepted(change, file)
        elif file.name in (settings.FILENAME, "pyproject.toml"):
            found += _settings(change, file)
        elif is_auditable(file.name):
            found += _comments(change, file)
    return found


def _comments(change: Change, file: Path) -> Iterator[Exemption]:
    """A comment that was there already counts if the function under it has changed."""
    marked = [(o.cell, f) for o in read_outlines(file) for f in o.functions if f.ignores]
    if not marked:
        return
    with change.earlier(file) as copy:
        earlier = [f for outline in read_outlines(copy) for f in outline.functions] if copy else []
    known = {(function.fingerprint, code) for function in earlier for code in function.ignores}
    for cell, function in marked:
        for code, reason in function.ignores.items():
            if (function.fingerprint, code) not in known:
                what = "every finding" if code == ANY_CODE else code
                message = f"a comment accepts {what} in {function.name}: {reason}"
                yield Exemption("comment", str(shown(file)), message, function.start_line, cell)


def _accepted(change: Change, file: Path) -> Iterator[Exemption]:
    with _earlier_here(change, file) as copy:
        known = {(entry.fingerprint, entry.code) for entry in _entries(copy)}
    for entry in _entries(file):
        if (entry.fingerprint, entry.code) not in known:
            name = entry.name or entry.fingerprint
            message = f"accepts {entry.code} in {name}: {entry.reason}"
            yield Exemption("baseline", str(shown(file)), message)


def _earlier_here(change: Change, file: Path) -> AbstractContextManager[Path | None]:
    """A baseline or a settings file that has moved now governs other code, so it counts as new."""
    has_stayed = change.root / (change.files[file] or "") == file
    return change.earlier(file) if has_stayed else nullcontext()


def _entries(file: Path | None) -> list[baseline.Entry]:
    try:
        return baseline.read(file) if file else []
    except MemlensError:  # it is gone, or accepts nothing; an audit that needs it says why
        return []


def _settings(change: Change, file: Path) -> Iterator[Exemption]:
    with _earlier_here(change, file) as copy:
        before, after = _table(copy), _table(file)
    if not copy and not after and file.name == settings.FILENAME:
        yield Exemption("setting", str(shown(file)), "a new, empty file hides any other settings")
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            old, new = (
                json.dumps(t[name], default=str) if name in t else "unset" for t in (before, after)
            )
            yield Exemption("setting", str(shown(file)), f"{name} is now {new}, and was {old}")


def _table(file: Path | None) -> dict[str, Any]:
    try:
        return settings.table_in(file) if file else {}
    except MemlensError:
        return {}
