"""The life of the loaded models: chosen, downloaded with consent, running, replaced or failed."""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any

from lsprotocol import types

from memlens.analysis import Analyzer
from memlens.errors import Interrupted, MemlensError
from memlens.lsp.documents import Documents
from memlens.lsp.editor import Editor
from memlens.lsp.scheduler import Scheduler
from memlens.lsp.tasks import in_thread, spawn
from memlens.membership.methods import DEFAULT
from memlens.model.catalog import Row
from memlens.model.client import Host
from memlens.model.frames import Urgency
from memlens.model.inventory import NotDownloaded
from memlens.model.resolve import describe_download
from memlens.model.tracer import ModelChanged
from memlens.settings import Settings
from memlens.verdicts import Judge

_DOWNLOAD = "Download"
_log = logging.getLogger(__name__)


class _Declined(MemlensError):
    """The user knows already, so no error is shown."""


class Runtime:
    def __init__(self, editor: Editor, documents: Documents, changed: Callable[[], None]) -> None:
        self.scheduler: Scheduler | None = None
        self.judge: Judge | None = None
        self._editor, self._documents, self._changed = editor, documents, changed
        self.settings: Settings | None = None
        self.analyzer: Analyzer | None = None
        self._task: asyncio.Task[None] | None = None
        self.may_ask = True  # off for a user who has declined, until they ask for something
        self._is_wanted = self._declined = self.is_paused = False
        self._host: Host | None = None
        self._activity = "Starting"
        self._failure: str | None = None  # the models cannot run
        self._misconfigured: str | None = None  # they can, and nothing can be judged
        self._told: set[str] = set()

    @property
    def problem(self) -> str | None:
        return self._misconfigured or self._failure

    def configure(self, load: Callable[[], Settings]) -> None:
        """Apply settings. Only another choice of models reloads them."""
        try:
            previous, self.settings = self.settings, load()
        except MemlensError as error:
            self.judge, self._misconfigured = None, str(error)
            self.tell_once(str(error), types.MessageType.Error)
            self._changed()
            return
        self._misconfigured = None
        if previous is None or previous.model_choice != self.settings.model_choice:
            self.restart()
        elif self.analyzer:
            self._make_judge(self.analyzer, self.settings)
        elif self._failure and not self._declined and previous.method != self.settings.method:
            self.restart()  # the failure may have been that method's
        self._apply_limits()
        self._changed()

    def pause(self, is_paused: bool) -> None:
        self.is_paused = is_paused
        self._apply_limits()
        self._changed()

    def _apply_limits(self) -> None:
        if (scheduler := self.scheduler) and self.settings and self._host:
            self._host.threads = self.settings.threads
            scheduler.analyzer.tracer.store.cap_gb = self.settings.cache_gb
            scheduler.is_paused = self.is_paused
            scheduler.unload_after = 60 * self.settings.unload_after
            scheduler.reconsider()

    def want(self) -> None:
        """Nothing is downloaded or loaded until there is code to score."""
        if not self._is_wanted:
            self._is_wanted = True
            self.restart()

    def retry(self) -> None:
        self._told.clear()
        self.may_ask = True
        if self._failure:
            self.restart()

    def restart(self) -> None:
        self.stop()
        self._failure, self._declined, self._activity = None, False, "Starting"
        if self._is_wanted and self.settings:
            self._task = spawn(self._run(self.settings))
        self._changed()

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = self.analyzer = self.scheduler = self.judge = None

    def status(self) -> dict[str, Any]:
        tracer = self.scheduler.analyzer.tracer if self.scheduler else None
        pair = self.scheduler.analyzer.pair if self.scheduler else None
        if self.problem:
            state, message = "failed", self.problem
        elif self.is_paused:
            state, message = "paused", "Paused"
        elif not self._is_wanted:
            state, message = "idle", "Waiting for code to score"
        elif not (self.scheduler and self.judge and tracer):
            state, message = "loading", self._activity
        elif self.scheduler.has_unloaded:
            state, message = "idle", "The models are unloaded until there is code to score"
        elif not tracer.is_loaded:
            state, message = "loading", "Loading the models"
        elif self.judge.stored is None:
            state, message = "uncalibrated", self.judge.uncalibrated_notice
        elif self.scheduler.is_busy:
            state, message = "busy", "Scoring"
        else:
            state, message = "ready", f"Flags {self.judge.fpr * 100:g}% of unseen functions"
        return {
            "state": state,
            "message": message,
            "declined": self._declined,
            "model": pair.target.title if pair else None,
            "device": tracer.mode if tracer else None,
        }

    async def _run(self, settings: Settings) -> None:
        try:
            with closing(Host(settings.threads, Urgency.WAITING)) as host:
                self._host = host
                analyzer = self.analyzer = await self._resolve(settings, host)
                if not self._misconfigured:
                    self._make_judge(analyzer, self.settings or settings)
                while True:  # a scheduler's results are one method's, and the models outlive it
                    method = self.judge.method if self.judge else DEFAULT
                    self.scheduler = Scheduler(
                        analyzer, method, host, self._documents, self._changed
                    )
                    self._apply_limits()
                    await self.scheduler.run()
        except ModelChanged:
            self.restart()
        except Exception as error:
            if not isinstance(error, MemlensError):
                _log.exception("Scoring failed")
            self._task = self.analyzer = self.scheduler = self.judge = None
            self._failure = str(error) or repr(error)
            self._declined = isinstance(error, _Declined)
            if not self._declined:
                self.tell_once(self._failure, types.MessageType.Error)
            self._changed()

    def _make_judge(self, analyzer: Analyzer, settings: Settings) -> None:
        try:
            self.judge = analyzer.judge(settings.fpr, settings.method)
        except MemlensError as error:
            self.judge, self._misconfigured = None, str(error)
            self.tell_once(str(error), types.MessageType.Error)
            return
        if self.scheduler and self.scheduler.method != self.judge.method:
            self.scheduler.retire()
            self.scheduler = None
        if self.judge.stored is None and not self._editor.is_ours:
            self.tell_once(self.judge.uncalibrated_notice, types.MessageType.Warning)

    async def _resolve(self, settings: Settings, host: Host) -> Analyzer:
        approved: list[Row] = []
        while True:
            try:
                return await self._resolve_within(approved, settings, host)
            except NotDownloaded as absent:
                what = " and ".join(map(describe_download, absent.rows))
                question = f"Download {what}? Your code stays on this machine."
                self._report("Waiting for permission to download", None)
                answer = None
                if self.may_ask:
                    answer = await self._editor.ask(question, [_DOWNLOAD, "Not now"], unable="")
                if answer == "":
                    self._editor.tell(f"Downloading {what}.")
                elif answer != _DOWNLOAD:
                    raise _Declined(f"{absent} Restart memlens to be asked again.") from None
                approved += absent.rows

    async def _resolve_within(
        self, approved: list[Row], settings: Settings, host: Host
    ) -> Analyzer:
        def consent(rows: list[Row]) -> None:
            if absent := [row for row in rows if row not in approved]:
                raise NotDownloaded(absent)

        if not approved:
            return await in_thread(lambda: Analyzer(settings, host, consent))
        loop, abandoned = asyncio.get_running_loop(), threading.Event()
        async with self._editor.activity("memlens") as show:

            def progress(activity: str, share: float | None) -> None:
                if abandoned.is_set():
                    raise Interrupted
                loop.call_soon_threadsafe(show, activity, share)
                loop.call_soon_threadsafe(self._report, activity, share)

            try:
                return await in_thread(lambda: Analyzer(settings, host, consent, progress))
            finally:
                abandoned.set()

    def _report(self, activity: str, share: float | None) -> None:
        self._activity = activity if share is None else f"{activity}: {share:.0%}"
        self._changed()

    def tell_once(self, message: str, kind: types.MessageType) -> None:
        if message not in self._told:
            self._told.add(message)
            self._editor.tell(message, kind)
