"""textDocument/codeAction: the quick fixes of every finding that has one of the chosen lines."""

from collections import Counter
from collections.abc import Sequence

from lsprotocol import types

from memlens.analysis.verdicts import Verdict
from memlens.findings.declarations import Declaration
from memlens.findings.rules import DECLARED
from memlens.lsp import to_proto
from memlens.lsp.documents import OpenDocument
from memlens.lsp.session import Session


async def code_actions(session: Session, params: types.CodeActionParams) -> list[types.CodeAction]:
    document = await session.document(params.text_document.uri)
    if document is None:
        return []
    was_asked = params.context.trigger_kind != types.CodeActionTriggerKind.Automatic
    if was_asked:  # an editor repeats only its own requests when findings arrive
        await session.until(lambda: session.is_examined(document))
    first, last = params.range.start.line + 1, params.range.end.line + 1
    if last > first and params.range.end.character == 0:  # whole lines are selected
        last -= 1
    verdicts = session.verdicts(document.source)
    at_hand = [v for v in verdicts if v.findings and touches(v, first, last)]
    # What starts here comes first. A declaration may cover the whole file.
    at_hand.sort(key=lambda v: (v.region.start_line < first, v.findings[0].code == DECLARED))
    actions = [*_fixes(session, document, at_hand)]
    # Offered unasked on every function, these would put a light bulb everywhere.
    for function in () if session.runtime.has_no_model else document.outline.functions:
        is_inside = function.start_line <= first <= function.end_line
        if (was_asked and is_inside) or any(verdict.function is function for verdict in at_hand):
            actions += to_proto.second_opinions(document.uri, function)
    return actions


def touches(verdict: Verdict, first: int, last: int) -> bool:
    """Whether it has one of these lines, which count from 1. A declaration has its comment too."""
    start, declaration = verdict.region.start_line, verdict.evidence_of(Declaration)
    if declaration and not declaration.stated_in:
        start = min(start, declaration.comment_line)
    return start <= last and first <= verdict.region.end_line


def _fixes(
    session: Session, document: OpenDocument, verdicts: Sequence[Verdict]
) -> list[types.CodeAction]:
    """Finding a comment's place takes a parse, and an editor asks at each move of the cursor."""
    findings = [f for verdict in verdicts for f in verdict.findings]
    shown = [
        (f.place.region.fingerprint, f.place.region.start, f.severity, f.words) for f in findings
    ]
    state = document.text, shown, [verdict.score.value for verdict in verdicts]
    if document.last_fixes[0] != state:
        uri, outline, encoding = document.uri, document.outline, session.editor.encoding
        offered = [
            (verdict, action)
            for verdict in verdicts
            for action in to_proto.actions(
                uri, outline, verdict, encoding, has_path=bool(document.path)
            )
        ]
        document.last_fixes = state, _told_apart(offered)
    return document.last_fixes[1]


def _told_apart(offered: Sequence[tuple[Verdict, types.CodeAction]]) -> list[types.CodeAction]:
    """Where findings share a line, say which one each fix is about."""
    counts = Counter(action.title for _, action in offered)
    actions, in_bulk = [], set()
    for verdict, action in offered:
        arguments = action.command.arguments if action.command else None
        if any(argument and "all" in argument for argument in arguments or ()):
            if action.title in in_bulk:
                continue
            in_bulk.add(action.title)
        elif counts[action.title] > 1:
            code = action.diagnostics[0].code if action.diagnostics else verdict.findings[0].code
            action.title += f" ({code}, line {verdict.region.start_line})"
        actions.append(action)
    return actions
