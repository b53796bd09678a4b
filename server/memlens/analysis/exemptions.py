"""What a change does to its own audit: what it accepts or undeclares, and the settings it moves."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from memlens.analysis.workspace import shown
from memlens.base.errors import MemlensError
from memlens.config import settings
from memlens.config.extending import table_in
from memlens.detectors.declared.removals import removals
from memlens.findings import baseline
from memlens.licences.filenames import is_licence_file
from memlens.source.changes import Change
from memlens.source.manifests import is_manifest, read_manifest
from memlens.syntax.ignores import ANY_CODE, ignores_on, is_a_reason, is_comment_line
from memlens.syntax.languages import is_source
from memlens.syntax.outline import Outline, is_code, read_outlines

_Acceptance = tuple[str, str, bool]


@dataclass(frozen=True)
class Exemption:
    """One thing in a change that can take findings out of its audit."""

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
        elif file.name in settings.FILENAMES:
            found += changed_settings(file, earlier_here(change, file), change.later(file))
        elif is_code(file if file.suffix else change.later(file)):
            found += _comments(change, file)
    for file, line, cell, message in removals(change):
        found.append(Exemption("comment", str(shown(file)), message, line, cell))
    return found


def renamings(change: Change) -> Iterator[Exemption]:
    """Find new names for the project. A source of the same name may be taken for its release."""
    for file in change.files:
        if file.parent == change.root and is_manifest(file.name):
            before = [_declared_name(copy) for _, copy in change.earlier(file)]
            after = _declared_name(change.later(file))
            if after and after not in before:
                message = f"the project is now named {after}, and a source of that name is left out"
                yield Exemption("setting", str(shown(file)), message)


def _declared_name(manifest: Path) -> str | None:
    if not (manifest.is_file() and is_manifest(manifest.name)):
        return None
    return read_manifest(manifest.name, manifest.read_bytes()).name


def relicensings(change: Change, *, judges_copies: bool) -> Iterator[Exemption]:
    """Find the project's new licences, where they can take a finding away.

    Without a policy, copies are judged by the one at the root. And a strict licence in any folder
    makes the same tag on new code there the project's own, and so no declaration.
    """
    named = (file for file in change.files if is_manifest(file.name) or is_licence_file(file.name))
    at_root = (file for file in change.files if judges_copies and file.parent == change.root)
    for file in dict.fromkeys([*named, *at_root]):
        judges = judges_copies and file.parent == change.root
        code = (
            other for other in change.files if file.parent in other.parents and is_source(other)
        )
        if (judges or any(code)) and (after := _new_licence(change, file, is_any=judges)):
            effect = "copies are judged by it" if judges else "code under it counts as its own"
            message = f"the project's licence is now {after}, and {effect}"
            yield Exemption("setting", str(shown(file)), message)


def _new_licence(change: Change, file: Path, *, is_any: bool) -> str | None:
    """Give the licence that a file states now and did not before: any, or only a strict one."""
    from memlens.licences.inherited import project_licence  # slow to import
    from memlens.licences.obligations import is_permissive

    def licence_in(file: Path) -> str | None:
        return project_licence(file.parent, only=file.name)

    now = change.later(file)
    after = licence_in(now) if now.is_file() else None
    if not after or after in (licence_in(copy) for _, copy in change.earlier(file)):
        return None
    return after if is_any or not is_permissive(after) else None


def _comments(change: Change, file: Path) -> Iterator[Exemption]:
    """A comment that was there already counts if the function under it has changed."""
    outlines = read_outlines(change.later(file))
    if not any("memlens:" in outline.text for outline in outlines):
        return
    marked = [(o.cell, f) for o in outlines for f in o.searched_functions if f.ignores]
    before = [outline for _, copy in change.earlier(file) for outline in read_outlines(copy)]
    earlier = [function for outline in before for function in outline.searched_functions]
    yield from _other_comments(str(shown(file)), outlines, before)
    known = Counter(
        _acceptance(function.fingerprint, code, reason)
        for function in earlier
        for code, reason in function.ignores.items()
    )
    for cell, function in marked:
        for code, reason in function.ignores.items():
            if not _take(known, _acceptance(function.fingerprint, code, reason)):
                what = "every finding" if code == ANY_CODE else code
                message = f"a comment accepts {what} in {function.name}: {reason}"
                yield Exemption("comment", str(shown(file)), message, function.start_line, cell)


def _other_comments(
    path: str, outlines: list[Outline], before: list[Outline]
) -> Iterator[Exemption]:
    """Find those that stand above other lines than a function's first."""
    earlier = (marked for outline in before for marked in _marked_lines(outline))
    known = Counter(_acceptance(line, code, reason) for _, code, reason, line in earlier)
    for outline in outlines:
        for number, code, reason, line in _marked_lines(outline):
            if not _take(known, _acceptance(line, code, reason)):
                message = f"a comment accepts {code} from this line on: {reason}"
                yield Exemption("comment", path, message, number, outline.cell)


def _marked_lines(outline: Outline) -> Iterator[tuple[int, str, str, str]]:
    if outline.language is None:
        return
    mark, pending = outline.language.comment, dict[str, str]()
    own = {function.start_line: function.ignores for function in outline.searched_functions}
    for number, line in enumerate(outline.text.split("\n"), start=1):
        if is_comment_line(line, mark):
            pending |= ignores_on(line, mark)
            continue
        for code in pending.keys() - own.get(number, {}).keys():
            yield number, code, pending[code], line.strip()
        pending = {}


def _acceptance(subject: str, code: str, reason: str) -> _Acceptance:
    """Identify an acceptance. One that gains a reason is new, since it settles more."""
    return subject, code, is_a_reason(reason)


def _take(known: Counter[_Acceptance], acceptance: _Acceptance) -> bool:
    """Say whether a comment was there before. Each earlier one answers for one now."""
    known[acceptance] -= 1
    return known[acceptance] >= 0


def _accepted(change: Change, file: Path) -> Iterator[Exemption]:
    earlier = [entry for copy in earlier_here(change, file) for entry in _entries(copy)]
    now, known = _entries(change.later(file)), {entry.effect for entry in earlier}
    for entry in now:
        if entry.effect not in known:
            name = entry.name or entry.fingerprint
            message = f"accepts {entry.code} in {name}: {entry.reason}"
            yield Exemption("baseline", str(shown(file)), message)
    # A correction may be all that makes a warning of a copy.
    kept = {entry.key for entry in now}
    for entry in earlier:
        if entry.decision == "corrected" and entry.corrected_licence and entry.key not in kept:
            name = entry.name or entry.fingerprint
            message = f"takes back the correction of {name} to {entry.corrected_licence}"
            yield Exemption("baseline", str(shown(file)), message)


def earlier_here(change: Change, file: Path) -> Iterator[Path]:
    """A baseline or a settings file that has moved now governs other code, so it counts as new."""
    return (copy for path, copy in change.earlier(file) if path == file)


def _entries(file: Path) -> list[baseline.Entry]:
    try:
        return baseline.read(file)
    except MemlensError:  # it is gone, or accepts nothing; an audit that needs it says why
        return []


def changed_settings(file: Path, earlier: Iterable[Path], later: Path) -> Iterator[Exemption]:
    """Compare a settings file with its earlier versions. Both are given by where they are read."""
    tables, after = [*map(_table, earlier)], _table(later)
    if not tables and not after and file.name == settings.FILENAME:
        yield Exemption("setting", str(shown(file)), "a new, empty file hides any other settings")
    yield from changed_tables(file, tables, after)


def changed_tables(
    file: Path, tables: list[dict[str, Any]], after: dict[str, Any]
) -> Iterator[Exemption]:
    """Name each setting that differs from all its earlier versions."""
    tables = tables or [{}]
    before = tables[0]
    for name in sorted(before.keys() | after.keys()):
        if all(table.get(name) != after.get(name) for table in tables):
            old, new = (
                json.dumps(t[name], default=str) if name in t else "unset" for t in (before, after)
            )
            yield Exemption("setting", str(shown(file)), f"{name} is now {new}, and was {old}")


def _table(file: Path) -> dict[str, Any]:
    try:
        return table_in(file)
    except MemlensError:
        return {}
