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
from memlens.corpora.manifests import is_manifest, read_manifest
from memlens.findings import baseline
from memlens.source.changes import Change
from memlens.syntax.ignores import ANY_CODE, ignores_on
from memlens.syntax.outline import Outline, is_code, read_outlines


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
        elif is_code(file):
            found += _comments(change, file)
    return found


def renamings(change: Change) -> Iterator[Exemption]:
    """Find new names for the project. A source of the same name is taken for its own code."""
    for file in change.files:
        if file.parent == change.root and is_manifest(file.name):
            with change.earlier(file) as copy:
                before, after = (
                    read_manifest(file.name, f.read_bytes()).name if f and f.is_file() else None
                    for f in (copy, file)
                )
            if after and after != before:
                message = f"the project is now named {after}, so no source of that name can match"
                yield Exemption("setting", str(shown(file)), message)


def relicensings(change: Change) -> Iterator[Exemption]:
    """Find changes to the project's own licence, by which copies are judged without a policy."""
    from memlens.detectors.copies.own_licence import licence_in  # slow to import

    for file in (file for file in change.files if file.parent == change.root):
        with change.earlier(file) as copy:
            before, after = (licence_in(f) if f and f.is_file() else None for f in (copy, file))
        if after and after != before:
            message = f"the project's licence is now {after}, and copies are judged by it"
            yield Exemption("setting", str(shown(file)), message)


def _comments(change: Change, file: Path) -> Iterator[Exemption]:
    """A comment that was there already counts if the function under it has changed."""
    with change.later(file) as now:
        outlines = read_outlines(now)
    marked = [(o.cell, f) for o in outlines for f in o.functions if f.ignores]
    if not any("memlens:" in outline.text for outline in outlines):
        return
    with change.earlier(file) as copy:
        before = read_outlines(copy) if copy else []
    earlier = [function for outline in before for function in outline.functions]
    yield from _other_comments(str(shown(file)), outlines, before)
    known = {(function.fingerprint, code) for function in earlier for code in function.ignores}
    for cell, function in marked:
        for code, reason in function.ignores.items():
            if (function.fingerprint, code) not in known:
                what = "every finding" if code == ANY_CODE else code
                message = f"a comment accepts {what} in {function.name}: {reason}"
                yield Exemption("comment", str(shown(file)), message, function.start_line, cell)


def _other_comments(
    path: str, outlines: list[Outline], before: list[Outline]
) -> Iterator[Exemption]:
    """Find those that stand above other lines than a function's first."""
    known = {(code, line) for outline in before for _, code, _, line in _marked_lines(outline)}
    for outline in outlines:
        for number, code, reason, line in _marked_lines(outline):
            if (code, line) not in known:
                message = f"a comment accepts {code} from this line on: {reason}"
                yield Exemption("comment", path, message, number, outline.cell)


def _marked_lines(outline: Outline) -> Iterator[tuple[int, str, str, str]]:
    if outline.language is None:
        return
    mark, pending = outline.language.comment, dict[str, str]()
    own = {function.start_line: function.ignores for function in outline.functions}
    for number, line in enumerate(outline.text.split("\n"), start=1):
        if line.lstrip().startswith(mark):
            pending |= ignores_on(line, mark)
            continue
        for code in pending.keys() - own.get(number, {}).keys():
            yield number, code, pending[code], line.strip()
        pending = {}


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
