"""Regeneration in the editor: on request, or for the functions that a save changed."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from lsprotocol import types

from memlens.errors import Interrupted, MemlensError
from memlens.functional.execution.programs import surroundings
from memlens.functional.prompts import Subject, subject_of
from memlens.functional.records import Regeneration
from memlens.lsp.documents import Document
from memlens.lsp.runtime import Runtime
from memlens.lsp.scheduler import Priority, Scheduler
from memlens.lsp.tasks import spawn
from memlens.model.catalog import Row
from memlens.model.resolve import Model, describe_download
from memlens.model.trace import Trace
from memlens.model.writing import Prompt, Written
from memlens.progress import Progress, silent
from memlens.regeneration import Regenerator
from memlens.syntax.functions import Function

T = TypeVar("T")
_Known = dict[str, tuple[Regeneration, list[str]]]

# A check waits for the scheduler, so it must not hold one of the threads that the scheduler uses.
_threads = ThreadPoolExecutor(thread_name_prefix="regeneration")


class _Queued:
    """A check runs in its own thread, and takes the model only for its turns at it."""

    def __init__(self, scheduler: Scheduler, priority: Priority) -> None:
        self._scheduler, self._priority = scheduler, priority
        self._writer, self._loop = scheduler.analyzer.writer, asyncio.get_running_loop()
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


def _no_download(rows: list[Row]) -> None:
    raise MemlensError(
        f"The judge, {describe_download(rows[0])}, is not on this machine. "
        "Run `memlens audit --regenerate` with it once, to download it."
    )


def _ran_with(result: Regeneration, function: Function, source: str) -> list[str]:
    was_run = any(attempt.execution for attempt in result.attempts)
    subject = subject_of(function, source) if was_run else None
    return surroundings(subject) if isinstance(subject, Subject) else []


class Regenerations:
    def __init__(self, runtime: Runtime, changed: Callable[[], None]) -> None:
        self._runtime, self._changed = runtime, changed
        self._results: dict[object, _Known] = {}
        self._one_save_at_a_time = asyncio.Lock()

    def get(self, function: Function, source: str) -> Regeneration | None:
        """None also where it was run with constants or helpers that have changed since."""
        result, ran_with = self._known.get(function.digest, (None, []))
        return result if result and ran_with == _ran_with(result, function, source) else None

    @property
    def _known(self) -> _Known:
        """By a function's digest, for the models and settings now in use."""
        scheduler, settings = self._runtime.scheduler, self._runtime.settings
        if not scheduler or not settings:
            return {}
        key = (
            scheduler.analyzer.pair.identities,
            settings.execute,
            settings.judge,
            settings.judge_url,
        )
        return self._results.setdefault(key, {})

    async def check(
        self, functions: Sequence[Function], source: str, priority: Priority
    ) -> list[Regeneration]:
        scheduler, settings, results = self._runtime.scheduler, self._runtime.settings, self._known
        if not scheduler or not settings:
            raise MemlensError(self._runtime.status()["message"])
        pair, models = scheduler.analyzer.pair, _Queued(scheduler, priority)
        jobs = [(function, source) for function in functions]
        try:
            checked = await asyncio.get_running_loop().run_in_executor(
                _threads, lambda: Regenerator(pair, models, settings, _no_download).check(jobs)
            )
        except Interrupted:
            raise MemlensError("The model or method changed, so regeneration stopped.") from None
        finally:
            models.cancel()
        for function, result in zip(functions, checked, strict=True):
            results[function.digest] = result, _ran_with(result, function, source)
        self._changed()
        return checked

    def saved(self, document: Document) -> None:
        changed = document.save()
        if self._runs_on_save:
            spawn(self._check_saved(document, changed))

    @property
    def _runs_on_save(self) -> bool:
        scheduler, settings = self._runtime.scheduler, self._runtime.settings
        if not scheduler or not settings or settings.regenerate_on_save == "never":
            return False
        is_on_gpu = not (scheduler.analyzer.tracer.mode or "cpu").startswith("cpu")
        return is_on_gpu or settings.regenerate_on_save == "always"

    async def _check_saved(self, document: Document, changed: set[str]) -> None:
        async with self._one_save_at_a_time:
            outline, scheduler = document.outline, self._runtime.scheduler  # later edits drop out
            due = changed | self._known.keys()
            functions = [
                f for f in outline.functions if f.digest in due and not self.get(f, outline.text)
            ]
            if not functions:
                return
            try:
                await self.check(functions, outline.text, Priority.SAVE)
            except MemlensError as error:
                if scheduler and self._runtime.scheduler is scheduler:
                    self._runtime.tell_once(str(error), types.MessageType.Error)
