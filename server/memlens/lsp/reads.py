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
from memlens.findings.copies import Copy
from memlens.findings.declarations import Declaration
from memlens.lsp import to_proto
from memlens.lsp.documents import OpenDocument
from memlens.lsp.fixes import touches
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
    runtime, text = session.runtime, document.text

    def tokens() -> Sequence[Token] | None:
        return runtime.scheduler.tokens.get(unit.key) if runtime.scheduler else None

    def is_in_vain() -> bool:
        is_gone = document.text != text or session.documents.get(document.uri) is not document
        return bool(is_gone or runtime.why_no_model or runtime.is_paused)

    def is_ready() -> bool:
        """A hover does not wait for restored names."""
        awaits_names = (
            patience is None and runtime.scheduler and runtime.scheduler.detector.unrestored([unit])
        )
        return tokens() is not None and not awaits_names

    if not is_ready() and not runtime.is_paused:
        document.look_at(offset)
        session.reconsider()
        with contextlib.suppress(TimeoutError):
            ready = session.until(lambda: is_ready() or is_in_vain())
            await asyncio.wait_for(ready, patience)
    verdict = next((v for v in session.verdicts(document.source.only(unit)) if v.unit), None)
    if runtime.test and verdict and verdict.score.tokens:
        return runtime.test.of(unit.kind), verdict
    return f"Not scored yet. {runtime.why_no_model or runtime.status()['message']}"


async def hover(session: Session, params: types.HoverParams) -> types.Hover | None:
    document, editor = await session.document(params.text_document.uri), session.editor
    if document is None:
        return None
    outline, position = document.outline, params.position
    offset = outline.lines.offset(position.line, position.character, editor.encoding)
    unit = outline.unit_at(offset)
    kind = types.MarkupKind.Markdown if editor.reads_markdown else types.MarkupKind.PlainText
    copied = "\n\n".join(
        markdown.copy_hover(verdict, origin, markdown=editor.reads_markdown)
        for verdict in session.verdicts(document.source)
        if (origin := _origin(verdict)) and touches(verdict, position.line + 1, position.line + 1)
    )
    if unit is None or session.runtime.has_no_model:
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


def _origin(verdict: Verdict) -> Copy | Declaration | None:
    """An attribution's comments are a declaration with no finding, and its copy has the hover."""
    if verdict.copy or not (verdict.findings or verdict.accepted):
        return verdict.copy
    return verdict.evidence_of(Declaration)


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


async def heat_map(session: Session, params: Any) -> dict[str, Any] | None:
    document, scheduler = await session.document(params.textDocument.uri), session.runtime.scheduler
    if document is None:
        return None
    tokens = to_proto.heat(
        document.outline, scheduler.tokens if scheduler else {}, session.editor.encoding
    )
    return {"version": document.version, "tokens": list(tokens)}
