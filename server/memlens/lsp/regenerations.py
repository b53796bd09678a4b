"""Regeneration in the editor: on request, or for the functions that a save changed."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar

from lsprotocol import types

from memlens.errors import Interrupted, MemlensError
from memlens.functional.records import Regeneration
from memlens.lsp.documents import Document
from memlens.lsp.runtime import Runtime
from memlens.lsp.scheduler import Priority, Scheduler
from memlens.lsp.tasks import in_thread, spawn
from memlens.model.catalog import Row
from memlens.model.resolve import Model, describe_download
from memlens.model.trace import Trace
from memlens.model.writing import Prompt, Written
from memlens.progress import Progress, silent
from memlens.regeneration import Regenerator
from memlens.syntax.functions import Function

T = TypeVar("T")


class _Queued:
    """A check runs in its own thread, and takes the model only for its turns at it."""

    def __init__(self, scheduler: Scheduler, priority: Priority) -> None:
        self._scheduler, self._priority = scheduler, priority
        self._writer, self._loop = scheduler.analyzer.writer, asyncio.get_running_loop()

    def write(self, model: Model, prompts: Sequence[Prompt], progress: Progress) -> list[Written]:
        return self._turn(lambda: self._writer.write(model, prompts, silent)) if prompts else []

    def read(self, model: Model, texts: Sequence[str]) -> list[Trace]:
        return self._turn(lambda: self._writer.read(model, texts)) if texts else []

    def _turn(self, work: Callable[[], T]) -> T:
        errand = self._scheduler.in_background(work, self._priority)
        return asyncio.run_coroutine_threadsafe(errand, self._loop).result()


def _no_download(rows: list[Row]) -> None:
    raise MemlensError(
        f"The judge, {describe_download(rows[0])}, is not on this machine. "
        "Run `memlens audit --regenerate` with it once, to download it."
    )


class Regenerations:
    def __init__(self, runtime: Runtime, changed: Callable[[], None]) -> None:
        self._runtime, self._changed = runtime, changed
        self._results: dict[object, dict[str, Regeneration]] = {}
        self._one_save_at_a_time = asyncio.Lock()

    @property
    def results(self) -> dict[str, Regeneration]:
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
        scheduler, settings, results = self._runtime.scheduler, self._runtime.settings, self.results
        if not scheduler or not settings:
            raise MemlensError(self._runtime.status()["message"])
        pair, models = scheduler.analyzer.pair, _Queued(scheduler, priority)
        jobs = [(function, source) for function in functions]
        try:
            checked = await in_thread(
                lambda: Regenerator(pair, models, settings, _no_download).check(jobs)
            )
        except Interrupted:
            raise MemlensError("The model changed, so regeneration stopped.") from None
        results.update(zip((function.digest for function in functions), checked, strict=True))
        self._changed()
        return checked

    def saved(self, document: Document) -> None:
        if (changed := document.save()) and self._runs_on_save:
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
            functions = [f for f in outline.functions if f.digest in changed - self.results.keys()]
            try:
                await self.check(functions, outline.text, Priority.SAVE)
            except MemlensError as error:
                if scheduler and self._runtime.scheduler is scheduler:
                    self._runtime.tell_once(str(error), types.MessageType.Error)
