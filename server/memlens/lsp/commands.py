"""workspace/executeCommand"""

from dataclasses import replace
from functools import partial
from typing import Any

from lsprotocol import types

from memlens.analysis.leads import Ages
from memlens.analysis.searched import NO_INDEX
from memlens.base.errors import Interrupted, MemlensError
from memlens.detectors.membership.detector import too_short
from memlens.detectors.membership.significance import MembershipTest
from memlens.findings.regeneration import conclusion, evidence_lines
from memlens.findings.rules import CAVEAT
from memlens.lsp import acceptances, deciding, to_proto
from memlens.lsp.addresses import addressed, named, open_document
from memlens.lsp.auditor import Auditor
from memlens.lsp.documents import OpenDocument
from memlens.lsp.reads import PATIENCE_SECONDS, evidence
from memlens.lsp.runtime import PAUSED
from memlens.lsp.scheduler import Priority, Scheduler
from memlens.lsp.session import Session
from memlens.lsp.tasks import in_thread
from memlens.report import renaming
from memlens.report.markdown import explanation, under_other_names
from memlens.source.secrets import masked
from memlens.syntax.functions import Function
from memlens.syntax.outline import still_holds

NAMES = [
    to_proto.AUDIT,
    to_proto.CLEAR,
    to_proto.ACCEPT,
    to_proto.UNACCEPT,
    to_proto.PRUNE,
    to_proto.RESTORE,
    to_proto.EXPLAIN,
    to_proto.REGENERATE,
    to_proto.SENSITIVITY,
    to_proto.SOURCE,
    to_proto.RELOAD,
    to_proto.PAUSE,
    to_proto.RESUME,
]


class Commands:
    def __init__(self, session: Session, auditor: Auditor) -> None:
        self._session, self._auditor, self._edits = session, auditor, acceptances.Edits()

    async def execute(self, params: types.ExecuteCommandParams) -> Any:
        first = params.arguments[0] if params.arguments else None
        argument = first if isinstance(first, dict) else {}
        if params.command in (to_proto.ACCEPT, to_proto.PRUNE, to_proto.SOURCE):
            await self._session.until(lambda: not self._session.runtime.indexes.activity)
        match params.command:
            case to_proto.AUDIT:
                return await self._auditor.run(params.work_done_token)
            case to_proto.ACCEPT:
                return await deciding.accept(self._session, self._edits, argument)
            case to_proto.CLEAR:
                return await self._auditor.clear()
            case to_proto.UNACCEPT:
                return acceptances.unaccept(self._session, self._edits, argument)
            case to_proto.PRUNE:
                return await acceptances.prune(self._session, self._edits)
            case to_proto.RESTORE:
                return acceptances.restore(self._session, self._edits, argument)
            case to_proto.EXPLAIN:
                return await self._explain(argument)
            case to_proto.REGENERATE:
                return await self._regenerate(argument)
            case to_proto.SENSITIVITY:
                return await self._sensitivity(argument)
            case to_proto.SOURCE:
                return await self._source(argument)
            case to_proto.RELOAD:
                self._session.runtime.retry()
                self._session.runtime.configure()
                self._session.reread_baselines()
                await self._session.runtime.indexes.catch_up()
                return None
            case to_proto.PAUSE | to_proto.RESUME:
                self._session.runtime.pause(params.command == to_proto.PAUSE)
                return None
        raise MemlensError(f"{params.command} is not one of {', '.join(NAMES)}.")

    async def _explain(self, argument: dict[str, Any]) -> dict[str, Any]:
        document = self._for_a_model(argument)
        units = sorted(document.outline.units, key=lambda unit: unit.is_too_short)
        unit = addressed(argument, units)
        patience = None if argument.get("wait") else PATIENCE_SECONDS
        found = await evidence(self._session, document, unit, unit.start, patience)
        if isinstance(found, str):
            raise MemlensError(found)
        test, verdict = found
        if not self._session.editor.is_ours:
            self._session.editor.tell(f"{verdict.summary} {CAVEAT}")
        path = document.path
        # Git knows the lines of the saved file.
        if path and not document.notebook and still_holds(path, [document.outline]):
            (age,) = await in_thread(partial(Ages(test.models.target.cutoff).of, [verdict.place]))
            verdict = replace(verdict, evidence=(*verdict.evidence, age))
        return named(unit) | {"markdown": explanation(test, verdict)}

    async def _sensitivity(self, argument: dict[str, Any]) -> dict[str, Any]:
        (_, function), session = self._function(argument), self._session
        if not function.is_scorable:
            reason = function.skip_reason
            raise MemlensError(f"This function {reason}." if reason else too_short(function))
        async with session.editor.activity("memlens renaming"):
            scheduler, test = await self._running_models()
            work = partial(scheduler.scorer.rename, function.snippet, test)
            try:
                levels = await scheduler.in_background(work, Priority.REQUEST)
            except Interrupted:
                raise MemlensError("The model or method changed, so renaming stopped.") from None
        if len(levels) < 2:
            raise MemlensError(renaming.NO_NAMES)
        if not session.editor.is_ours:
            steps = ", ".join(f"{row[1]} with {row[0]}" for row in renaming.rows(levels))
            session.editor.tell(
                f"Score by names changed: {steps}. {renaming.reading(test, levels)}"
            )
        return named(function) | {"markdown": under_other_names(test, function.name, levels)}

    async def _regenerate(self, argument: dict[str, Any]) -> dict[str, Any]:
        (document, function), session = self._function(argument), self._session
        source, runtime = document.source, session.runtime
        result = None
        if argument.get("wait") and runtime.models:  # a page that follows wants no new work
            result = runtime.models.regeneration.result(source, function)
        if result is None:
            async with session.editor.activity("memlens regeneration"):
                await self._running_models()
                (result,) = await session.regenerations.check(source, [function], Priority.REQUEST)
        title = runtime.status()["model"] or "The model"
        summary = conclusion(title, result)
        if result.best is None:
            raise MemlensError(summary)
        if not session.editor.is_ours:
            session.editor.tell(f"{summary}\n{result.best.text}")
        return {
            **named(function),
            "comment": function.language.comment,
            "model": title,
            "outcome": result.best.outcome,
            "summary": " ".join([summary, *evidence_lines(result.best)]),
            "original": masked(function.text),
            "regenerated": result.best.text,
        }

    async def _source(self, argument: dict[str, Any]) -> dict[str, Any]:
        document, session = open_document(self._session, argument), self._session
        await session.until(lambda: session.is_examined(document))
        copies = [(v.region, v.copy) for v in session.verdicts(document.source) if v.copy]
        try:
            region = addressed(argument, [region for region, _ in copies])
        except MemlensError:
            raise MemlensError(self._why_no_copy(document)) from None
        copy = next(copy for own, copy in copies if own is region)
        summary, text = " ".join(copy.details()), masked(copy.text, region.text)
        if not session.editor.is_ours:
            session.editor.tell(f"{summary}\n{text}")
        return {
            **named(region),
            "title": str(copy.source),
            "summary": summary,
            "original": masked(region.text, copy.text),
            "text": text,
            "source": copy.fields["source"],
            **({} if copy.kind == "copy" else to_proto.shared_marks(region, copy)),
        }

    def _why_no_copy(self, document: OpenDocument) -> str:
        runtime = self._session.runtime
        if not runtime.require_projects().of(document.path).searcher:
            return runtime.index_error or NO_INDEX
        return PAUSED if runtime.is_paused else "These lines are no copy of an indexed source."

    async def _running_models(self) -> tuple[Scheduler, MembershipTest]:
        runtime = self._session.runtime
        await self._session.until(
            lambda: (
                (runtime.scheduler and runtime.test) or runtime.why_no_model or runtime.is_paused
            )
        )
        if runtime.is_paused or not (runtime.scheduler and runtime.test):
            raise MemlensError(runtime.why_no_model or PAUSED)
        return runtime.scheduler, runtime.test

    def _for_a_model(self, argument: dict[str, Any]) -> OpenDocument:
        """Give the addressed document, or say why no model will read it."""
        document = open_document(self._session, argument)
        if reason := self._session.runtime.why_no_model:
            raise MemlensError(reason)
        if problem := document.outline.problem:
            raise MemlensError(f"This file is not scored: {problem}.")
        return document

    def _function(self, argument: dict[str, Any]) -> tuple[OpenDocument, Function]:
        document = self._for_a_model(argument)
        return document, addressed(argument, document.outline.functions)
