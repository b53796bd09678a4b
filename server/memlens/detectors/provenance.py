"""From a copy or a declaration to its finding."""

from dataclasses import replace
from typing import Any

from memlens.detectors.licensing import Licensing
from memlens.findings.copied_lines import CopiedLines, DeclaredLines
from memlens.findings.copies import Copy
from memlens.findings.declarations import Declaration
from memlens.findings.finding import Finding, Place
from memlens.findings.rules import COPIED, DECLARED, SIMILAR, Severity
from memlens.syntax.outline import Document, Outline


def finding_of(document: Document, found: Copy | Declaration, licensing: Licensing) -> Finding:
    """Judge its licence, and give it its code, severity and place."""
    outline, expression = document.outline.whole, found.licence.expression
    found = replace(found, ruling=licensing.ruling(document, expression))
    region = outline.region(_name(outline, *found.lines), *found.lines)
    taken: dict[str, Any] = vars(region) | {
        "source": found.source,
        "licence": expression,
        "is_stricter_than": licensing.is_stricter(document, expression),
    }
    if isinstance(found, Declaration):
        severity: Severity = "warning" if found.is_denied else "note"
        place = Place.of(document, DeclaredLines(**taken))
        return Finding(DECLARED, severity, place, found, is_advisory=True)
    lines = CopiedLines(**taken, matched=found.matched, others=tuple(found.others))
    place = Place.of(document, lines)
    if found.is_similar and not found.declaration:
        return Finding(SIMILAR, "note", place, found, is_advisory=True)
    # Where only its own comment makes a copy of it, that honesty must not fail a gate.
    severity = "note" if found.ruling.is_allowed else "warning"
    return Finding(COPIED, severity, place, found, is_advisory=found.is_similar)


def _name(outline: Outline, first: int, last: int) -> str:
    functions = outline.searched_functions
    touched = [f for f in functions if f.start_line <= last and first <= f.end_line]
    if len(touched) > 2:
        return f"{touched[0].name} and {len(touched) - 1} more functions"
    if len(touched) == 1 and (touched[0].start_line < first or last < touched[0].end_line):
        return f"part of {touched[0].name}"
    return " and ".join(function.name for function in touched) or f"lines {first} to {last}"
