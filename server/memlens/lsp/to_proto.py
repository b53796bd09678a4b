"""Verdicts and tokens as protocol values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import starmap
from pathlib import Path
from typing import Any

from lsprotocol import types

from memlens.analysis.ignoring import MAX_GAP_LINES
from memlens.analysis.verdicts import Verdict
from memlens.base.wording import heat_level
from memlens.detectors.membership.tokens import Token
from memlens.findings.attribution import attribution
from memlens.findings.copies import Copy
from memlens.findings.finding import Finding
from memlens.findings.provenance import Provenance
from memlens.findings.rules import COPIED, SIMILAR
from memlens.source.lines import Encoding
from memlens.syntax.commenting import Insertion, above
from memlens.syntax.functions import Function
from memlens.syntax.outline import Outline
from memlens.syntax.regions import Region

AUDIT, ACCEPT = "memlens.auditWorkspace", "memlens.accept"
EXPLAIN, REGENERATE, RELOAD = "memlens.explain", "memlens.regenerate", "memlens.reload"
SENSITIVITY, PAUSE, RESUME = "memlens.sensitivity", "memlens.pause", "memlens.resume"
SOURCE, CLEAR = "memlens.source", "memlens.clearAudit"
UNACCEPT, PRUNE, RESTORE = "memlens.unaccept", "memlens.prune", "memlens.restore"

_SEVERITIES = {
    "note": types.DiagnosticSeverity.Information,
    "warning": types.DiagnosticSeverity.Warning,
}
_TOP = types.Range(types.Position(0, 0), types.Position(0, 0))


@cache
def _guide() -> str:
    packaged = Path(__file__).with_name("findings.md")
    # The wheel carries a copy; an editable install reads the one in the checkout.
    return (
        packaged if packaged.exists() else Path(__file__).parents[3] / "docs/findings.md"
    ).as_uri()


def span(outline: Outline, start: int, end: int, encoding: Encoding) -> types.Range:
    return types.Range(
        *(types.Position(*outline.lines.position(o, encoding)) for o in (start, end))
    )


def diagnostic(outline: Outline, finding: Finding, encoding: Encoding) -> types.Diagnostic:
    region = finding.place.region
    message = f"{region.name}: {finding.words.message}"
    where = span(outline, *region.name_span, encoding)
    if outline.cell:  # a closed notebook's cells have no address
        where, message = _TOP, f"Cell {outline.cell}, {message}"
    link = types.CodeDescription(_guide())
    return types.Diagnostic(
        where, message, _SEVERITIES[finding.severity], finding.code, link, "memlens"
    )


def diagnostics(
    outline: Outline, verdicts: Iterable[Verdict], encoding: Encoding
) -> list[types.Diagnostic]:
    return [diagnostic(outline, finding, encoding) for v in verdicts for finding in v.findings]


def lenses(
    uri: str, outline: Outline, verdicts: Iterable[Verdict], encoding: Encoding
) -> Iterator[types.CodeLens]:
    if outline.problem and outline.language:
        how = "looks only for copies in this" if outline.is_searchable else "skipped this"
        yield types.CodeLens(_TOP, types.Command(f"memlens {how}: {outline.problem}", ""))
    for verdict in verdicts:
        for finding in verdict.findings[:1]:
            title = f"{finding.rule.label}: {finding.words.brief}"
            name = f"memlens.{finding.rule.view}" if finding.rule.view else ""
            command = types.Command(title, name, arguments=[_address(uri, verdict.region)])
            yield types.CodeLens(span(outline, *verdict.region.name_span, encoding), command)


def actions(
    uri: str, outline: Outline, verdict: Verdict, encoding: Encoding, *, has_path: bool
) -> Iterator[types.CodeAction]:
    """Give a place's quick fixes."""
    region, address = verdict.region, _address(uri, verdict.region)

    def edit(insertions: Iterable[Insertion]) -> types.WorkspaceEdit:
        def change(line: int, text: str) -> types.TextEdit:
            is_beyond = line > outline.text.count("\n") + 1
            at = len(outline.text) if is_beyond else outline.lines.offset(line - 1, 0, encoding)
            return types.TextEdit(span(outline, at, at, encoding), text)

        return types.WorkspaceEdit(changes={uri: [*starmap(change, insertions)]})

    for finding in verdict.findings:
        fix: dict[str, Any] = {
            "kind": types.CodeActionKind.QuickFix,
            "diagnostics": [diagnostic(outline, finding, encoding)],
        }
        if isinstance(copy := finding.evidence, Copy) and copy.ruling.is_allowed:
            credit = attribution(outline, copy)
            if not isinstance(credit, str):
                title = f"Attribute to {copy.source.title} ({copy.licence.label})"
                yield types.CodeAction(title, edit=edit(credit), **fix)
        if has_path:
            for title, terms in _decisions(finding):
                argument = address | {"code": finding.code} | terms
                accept = types.Command(title, ACCEPT, arguments=[argument])
                yield types.CodeAction(title, command=accept, **fix)
        # A line that ends another function has no room for a comment above this one.
        is_first = outline.lines.position(region.start, encoding)[1] == 0
        comment = f"memlens: ignore[{finding.code}]"
        reach = MAX_GAP_LINES if finding.code == COPIED else 0
        if is_first and (ignore := above(outline, region.start_line, [comment], reach=reach)):
            title = f"Ignore this {finding.code} finding with a comment"
            if finding.is_denied_copy:
                title += ", to which you must add a reason"
            yield types.CodeAction(title, edit=edit([ignore]), **fix)
    if verdict.copy:
        compare = types.Command("Compare with the source", SOURCE, arguments=[address])
        yield types.CodeAction(compare.title, types.CodeActionKind.QuickFix, command=compare)
    if verdict.findings and verdict.score.value is not None:
        explain = types.Command("Show the evidence", EXPLAIN, arguments=[address])
        yield types.CodeAction(explain.title, types.CodeActionKind.QuickFix, command=explain)


def _decisions(finding: Finding) -> Iterator[tuple[str, dict[str, Any]]]:
    """Give the title of each decision that suits a finding, and what it adds to the command."""
    yield f"Accept this {finding.code} finding, with a reason…", {}
    yield "Accept it until a date…", {"ask": ["until"]}
    if not isinstance(found := finding.evidence, Provenance):
        return
    yield "Mark it as not a copy…", {"notACopy": True}
    yield "Correct its origin or licence…", {"ask": ["source", "licence"]}
    if finding.code != SIMILAR:
        yield "Accept all of this file's findings…", {"all": "file"}
        if found.source.name or found.source.url:
            yield f"Accept all findings from {found.source.title}…", {"all": "source"}


def second_opinions(uri: str, function: Function) -> Iterator[types.CodeAction]:
    titles = {REGENERATE: "Have the model write this function, and compare"}
    if function.is_scorable:
        titles[SENSITIVITY] = "Show how the score changes under other names"
    for name, title in titles.items():
        command = types.Command(title, name, arguments=[_address(uri, function)])
        yield types.CodeAction(title, types.CodeActionKind.QuickFix, command=command)


def heat(
    outline: Outline, tokens: Mapping[str, Sequence[Token]], encoding: Encoding
) -> Iterator[dict[str, Any]]:
    """Tokens that count towards a score, without the white space that leads them."""
    for unit in outline.units:
        for token in tokens.get(unit.key, ()):
            if token.reason.weight and token.text.strip():
                start = unit.start + token.end - len(token.text.lstrip())
                where = span(outline, start, start + len(token.text.strip()), encoding)
                yield {"range": where, "level": heat_level(token.advantage)}


def shared_marks(region: Region, copy: Copy) -> dict[str, Any]:
    """Give what a rewrite and its source both have, as ranges in UTF-16 of each one's own text."""
    from memlens.report.shared_words import Side, shared  # numpy is slow to import

    def position(text: str, offset: int) -> dict[str, int]:
        before = text[text.rfind("\n", 0, offset) + 1 : offset].encode("utf-16-le", "replace")
        return {"line": text.count("\n", 0, offset), "character": len(before) // 2}

    def ranges(side: Side) -> list[dict[str, object]]:
        text = side.text
        return [{"start": position(text, a), "end": position(text, b)} for a, b in side.spans]

    ours, theirs, _ = shared(region, copy)
    marks = {"original": ranges(ours), "text": ranges(theirs)}
    return {"shared": marks, "language": copy.source_language}


def _address(uri: str, region: Region) -> dict[str, Any]:
    """Names a function by its text, so that a command cannot land on another after an edit."""
    return {"uri": uri, "fingerprint": region.fingerprint}
