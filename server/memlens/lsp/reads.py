"""Requests that read an open document's results."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Any

from lsprotocol import types

from memlens.analysis.verdicts import Verdict
from memlens.base.wording import visible
from memlens.detectors.membership.detector import too_short
from memlens.detectors.membership.significance import MembershipTest
from memlens.detectors.membership.tokens import Token
from memlens.lsp import to_proto
from memlens.lsp.documents import OpenDocument
from memlens.lsp.session import Session
from memlens.report import markdown
from memlens.syntax.units import Unit

PATIENCE_SECONDS = 5


async def evidence(
    session: Session,
    document: OpenDocument,
    unit: Unit,
    offset: int,
    patience: float | None,
) -> tuple[MembershipTest, Verdict] | str:
    """A unit's results, scored ahead of others if need be, or else why there are none."""
    if unit.is_too_short:
        return too_short(unit)
    if unit.skip_reason:
        return f"Skipped: this {unit.kind} {unit.skip_reason}."
    runtime = session.runtime

    def tokens() -> Sequence[Token] | None:
        return runtime.scheduler.tokens.get(unit.key) if runtime.scheduler else None

    if tokens() is None and not runtime.is_paused:
        document.look_at(offset)
        session.reconsider()
        with contextlib.suppress(TimeoutError):
            ready = session.until(lambda: tokens() or runtime.why_no_model)
            await asyncio.wait_for(ready, patience)
    verdict = next((v for v in session.verdicts(document.source.only(unit)) if v.unit), None)
    if runtime.test and verdict and verdict.score.tokens:
        return runtime.test.of(unit.kind), verdict
    return f"Not scored yet. {runtime.status()['message']}"


async def hover(session: Session, params: types.HoverParams) -> types.Hover | None:
    document, editor = await session.document(params.text_document.uri), session.editor
    if document is None:
        return None
    outline, position = document.outline, params.position
    offset = outline.lines.offset(position.line, position.character, editor.encoding)
    unit = outline.unit_at(offset)
    kind = types.MarkupKind.Markdown if editor.reads_markdown else types.MarkupKind.PlainText
    copied = "\n\n".join(
        markdown.copy_hover(verdict, verdict.copy, markdown=editor.reads_markdown)
        for verdict in (session.verdicts(document.source) if session.runtime.searchers else ())
        if verdict.copy and verdict.region.start <= offset <= verdict.region.end
    )
    has_no_model = session.runtime.why_no_model and not session.runtime.problem
    if unit is None or has_no_model:
        return types.Hover(types.MarkupContent(kind, copied)) if copied else None
    found = await evidence(session, document, unit, offset, 0.3 if copied else PATIENCE_SECONDS)
    if isinstance(found, str):
        words = markdown.escape if editor.reads_markdown else visible
        return types.Hover(types.MarkupContent(kind, copied or words(f"memlens: {found}")))
    (test, verdict), tokens = found, found[1].score.tokens
    token = next((token for token in tokens if unit.start + token.end > offset), tokens[-1])
    text = markdown.hover(test, verdict, token, markdown=editor.reads_markdown)
    where = to_proto.span(
        outline, unit.start + token.start, unit.start + token.end, editor.encoding
    )
    return types.Hover(types.MarkupContent(kind, f"{copied}\n\n{text}".lstrip()), where)


async def pull_diagnostics(
    session: Session, params: types.DocumentDiagnosticParams
) -> types.RelatedFullDocumentDiagnosticReport:
    document = await session.document(params.text_document.uri)
    if document is None:
        return types.RelatedFullDocumentDiagnosticReport([])
    session.publisher.hand_over(document)
    # A client that cannot be told to ask again gets its answer when the answer is whole.
    if not session.editor.refreshes_diagnostics:
        await session.until(lambda: session.is_settled(document))
    if session.documents.get(document.uri) is not document:  # it was closed meanwhile
        return types.RelatedFullDocumentDiagnosticReport([])
    diagnostics = session.diagnostics(document)
    session.publisher.record(document, diagnostics)
    return types.RelatedFullDocumentDiagnosticReport(diagnostics)


async def code_lenses(session: Session, params: types.CodeLensParams) -> list[types.CodeLens]:
    document = await session.document(params.text_document.uri)
    if document is None:
        return []
    await session.until(lambda: session.is_examined(document))
    verdicts = session.verdicts(document.source)
    return list(to_proto.lenses(document.uri, document.outline, verdicts, session.editor.encoding))


async def code_actions(session: Session, params: types.CodeActionParams) -> list[types.CodeAction]:
    document = await session.document(params.text_document.uri)
    if document is None:
        return []
    was_asked = params.context.trigger_kind != types.CodeActionTriggerKind.Automatic
    if was_asked:  # an editor repeats only its own requests when findings arrive
        await session.until(lambda: session.is_examined(document))
    uri, outline, encoding = document.uri, document.outline, session.editor.encoding
    lines = range(params.range.start.line, params.range.end.line + 1)
    actions: list[types.CodeAction] = []
    at_hand = [
        v
        for v in session.verdicts(document.source)
        if v.findings and outline.lines.line_of(v.region.name_span[0]) in lines
    ]
    for verdict in at_hand:
        actions += to_proto.actions(uri, outline, verdict, encoding, has_path=bool(document.path))
    # Offered unasked on every function, these would put a light bulb everywhere.
    for function in outline.functions:
        is_inside = function.start_line <= lines.start + 1 <= function.end_line
        if (was_asked and is_inside) or any(verdict.function is function for verdict in at_hand):
            actions += to_proto.second_opinions(uri, function)
    return actions


async def heat_map(session: Session, params: Any) -> dict[str, Any] | None:
    document, scheduler = await session.document(params.textDocument.uri), session.runtime.scheduler
    if document is None:
        return None
    tokens = to_proto.heat(
        document.outline, scheduler.tokens if scheduler else {}, session.editor.encoding
    )
    return {"version": document.version, "tokens": list(tokens)}
