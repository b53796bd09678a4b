"""Regeneration in the editor: on request, or for the functions that a save changed."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from memlens.base.errors import Interrupted, MemlensError
from memlens.base.progress import Progress, silent
from memlens.findings.regeneration import Regeneration
from memlens.inference.messages import Prompt, Written
from memlens.inference.trace import Trace
from memlens.inference.writing import Writer
from memlens.lsp.documents import OpenDocument
from memlens.lsp.runtime import Runtime
from memlens.lsp.scheduler import Priority, Scheduler
from memlens.lsp.tasks import spawn
from memlens.models.resolve import Model
from memlens.syntax.functions import Function
from memlens.syntax.outline import Document

T = TypeVar("T")

# A check waits for the scheduler, so it must not hold one of the threads that the scheduler uses.
_threads = ThreadPoolExecutor(thread_name_prefix="regeneration")


class _Queued:
    """A check runs in its own thread, and takes the model only for its turns at it."""

    def __init__(self, scheduler: Scheduler, priority: Priority) -> None:
        self._scheduler, self._priority = scheduler, priority
        self._writer, self._loop = Writer(scheduler.scorer.tracer), asyncio.get_running_loop()
        self._pending: Future[Any] | None = None
        self._is_cancelled = False

    def write(self, model: Model, prompts: Sequence[Prompt], progress: Progress) -> list[Written]:
        return self._turn(lambda: self._writer.write(model, prompts, silent)) if prompts else []

    def read(self, model: Model, texts: Sequence[str]) -> list[Trace]:
        return self._turn(lambda: self._writer.read(model, texts)) if texts else []

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._pending:
            self._pending.cancel()

    def _turn(self, work: Callable[[], T]) -> T:
        if self._is_cancelled:
            raise Interrupted
        errand = self._scheduler.in_background(work, self._priority)
        self._pending = turn = asyncio.run_coroutine_threadsafe(errand, self._loop)
        return turn.result()


class Regenerations:
    def __init__(self, runtime: Runtime, changed: Callable[[], None]) -> None:
        self._runtime, self._changed = runtime, changed
        self._one_save_at_a_time = asyncio.Lock()

    async def check(
        self, document: Document, functions: Sequence[Function], priority: Priority
    ) -> list[Regeneration]:
        scheduler, models = self._runtime.scheduler, self._runtime.models
        if not scheduler or not models:
            raise MemlensError(self._runtime.status()["message"])
        writer, jobs = _Queued(scheduler, priority), [(document, f) for f in functions]
        try:
            loop = asyncio.get_running_loop()
            check = models.regeneration.check
            checked = await loop.run_in_executor(_threads, check, jobs, writer, silent)
        except Interrupted:
            raise MemlensError("The model or method changed, so regeneration stopped.") from None
        finally:
            writer.cancel()
        self._changed()
        return checked

    def saved(self, document: OpenDocument) -> None:
        changed = document.save()
        if self._runs_on_save:
            spawn(self._check_saved(document, changed))

    @property
    def _runs_on_save(self) -> bool:
        scheduler, settings = self._runtime.scheduler, self._runtime.settings
        if not scheduler or not settings or settings.regenerate_on_save == "never":
            return False
        is_on_gpu = not (scheduler.scorer.tracer.mode or "cpu").startswith("cpu")
        return is_on_gpu or settings.regenerate_on_save == "always"

    async def _check_saved(self, document: OpenDocument, changed: set[str]) -> None:
        async with self._one_save_at_a_time:
            source, scheduler = document.source, self._runtime.scheduler  # later edits drop out
            if not self._runtime.models:
                return
            detector = self._runtime.models.regeneration
            due = (
                f
                for f in source.outline.functions
                if f.digest in changed or detector.was_checked(f)
            )
            try:
                if functions := [f for f in due if not detector.result(source, f)]:
                    await self.check(source, functions, Priority.SAVE)
            except MemlensError as error:
                if scheduler and self._runtime.scheduler is scheduler:
                    self._runtime.tell_error(error)
