"""The life of the loaded models: chosen, downloaded with consent, running, replaced or failed."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import closing
from typing import Any

from lsprotocol import types

from memlens.analysis.pipeline import Pipeline
from memlens.analysis.profiles import open_models
from memlens.analysis.searched import NO_INDEX
from memlens.base.errors import Interrupted, MemlensError, NoRoom
from memlens.base.storage import file_stamp
from memlens.config.catalog import Row
from memlens.config.settings import NO_MODEL, Settings
from memlens.detectors.membership.significance import MembershipTest
from memlens.detectors.protocol import Resources
from memlens.index.searcher import Searcher, open_searcher
from memlens.index.store import catalog
from memlens.inference.client import LocalHost
from memlens.inference.messages import Urgency
from memlens.inference.tracer import ModelChanged, Tracer
from memlens.lsp.documents import Documents
from memlens.lsp.editor import Editor
from memlens.lsp.scheduler import Scheduler
from memlens.lsp.tasks import in_thread, spawn
from memlens.models.inventory import NotDownloaded
from memlens.models.resolve import describe_download

_DOWNLOAD = "Download"
_SHORTAGE_SECONDS = 5  # before an edit tries the models again
_log = logging.getLogger(__name__)


class _Declined(MemlensError):
    """The user knows already, so no error is shown."""


def _no_download(rows: list[Row]) -> None:
    raise MemlensError(
        f"The judge, {describe_download(rows[0])}, is not on this machine. "
        "Run `memlens audit --regenerate` with it once, to download it."
    )


class Runtime:
    def __init__(self, editor: Editor, documents: Documents, changed: Callable[[], None]) -> None:
        self.scheduler: Scheduler | None = None
        self.pipeline = Pipeline(Resources(Settings(), _no_download))
        self._editor, self._documents, self._changed = editor, documents, changed
        self.settings: Settings | None = None
        self.tracer: Tracer | None = None
        self._task: asyncio.Task[None] | None = None
        self.may_ask = True  # off for a user who has declined, until they ask for something
        self._is_wanted = self._declined = self.is_paused = False
        self._host: LocalHost | None = None
        self._activity = "Starting"
        self._failure: str | None = None  # the models cannot run
        self._ran_short: float | None = None  # when they last lacked memory
        self._is_short = False  # whether that is the failure
        self._misconfigured: str | None = None  # they can, and nothing can be judged
        self._library: tuple[object, Searcher | None] = None, None  # after what it was read from
        self.index_error: str | None = None  # why no copies are looked for
        self._results: dict[Hashable, Any] = {}
        self._assembled = asyncio.Event()
        self._told: set[str] = set()

    @property
    def test(self) -> MembershipTest | None:
        return self.pipeline.test

    @property
    def problem(self) -> str | None:
        return self._misconfigured or self._failure

    @property
    def why_no_model(self) -> str | None:
        """Say why waiting for the models would be in vain."""
        is_unwanted = self.settings and self.settings.model == NO_MODEL
        return self.problem or (f"The model is `{NO_MODEL}`." if is_unwanted else None)

    def configure(self, load: Callable[[], Settings]) -> None:
        """Apply settings. Only another choice of models reloads them."""
        try:
            previous, self.settings = self.settings, load()
        except MemlensError as error:
            self._refuse(error)
            self._changed()
            return
        self._misconfigured = None
        if previous is None or previous.model_choice != self.settings.model_choice:
            self.restart()
        elif self._failure and not self._declined and previous.method != self.settings.method:
            self.restart()  # the failure may have been that method's
        else:
            self._assemble()
        self._apply_limits()
        self._changed()

    def pause(self, is_paused: bool) -> None:
        self.is_paused = is_paused
        self._apply_limits()
        self._changed()

    def _apply_limits(self) -> None:
        if (scheduler := self.scheduler) and self.settings and self._host:
            self._host.threads = self.settings.threads
            scheduler.scorer.tracer.store.cap_gb = self.settings.cache_gb
            scheduler.is_paused = self.is_paused
            scheduler.unload_after = 60 * self.settings.unload_after
            scheduler.reconsider()

    def want(self) -> None:
        """Nothing is downloaded or loaded until there is code to score."""
        if not self._is_wanted:
            self._is_wanted = True
            if not (self.pipeline.copies or self.index_error or self._editor.is_ours):
                self.tell_once(NO_INDEX, types.MessageType.Info)
            self.restart()

    def recover(self) -> None:
        """Try again after a shortage of memory, which other programs may have ended."""
        if self._is_short and time.monotonic() > (self._ran_short or 0) + _SHORTAGE_SECONDS:
            self.restart()

    def retry(self) -> None:
        self._told.clear()
        self.may_ask, self._ran_short = True, None
        if self._failure:
            self.restart()

    def restart(self) -> None:
        self.stop()
        self._failure, self._declined, self._activity = None, False, "Starting"
        self._is_short = False
        if self._is_wanted and self.settings and self.settings.model != NO_MODEL:
            self._task = spawn(self._run(self.settings))
        self._changed()

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
        self._forget_models()

    def _forget_models(self) -> None:
        self._task = self.tracer = self.scheduler = None
        self._results = {key: v for key, v in self._results.items() if key is self._library[1]}
        self._assemble()

    def status(self) -> dict[str, Any]:
        tracer, library = self.tracer, self.pipeline.resources.library
        if problem := self.problem or self.index_error:
            state, message = "failed", problem
        elif self.is_paused:
            state, message = "paused", "Paused"
        elif self.why_no_model:
            state, message = "ready", "Looks for copies, with no model" if library else NO_INDEX
        elif not self._is_wanted:
            state, message = "idle", "Waiting for code to score"
        elif not (self.scheduler and self.test and tracer):
            state, message = "loading", self._activity
        elif self.scheduler.has_unloaded:
            state, message = "idle", "The models are unloaded until there is code to score"
        elif not tracer.is_loaded:
            state, message = "loading", "Loading the models"
        elif self.test.stored is None:
            state, message = "uncalibrated", self.test.uncalibrated_notice
        elif self.scheduler.is_busy:
            state, message = "busy", "Scoring"
        else:
            state, message = "ready", f"Flags {self.test.fpr * 100:g}% of unseen functions"
        return {
            "state": state,
            "message": message,
            "sources": len(library.sources) if library else 0,
            "declined": self._declined,
            "model": tracer.models.target.title if tracer else None,
            "device": tracer.mode if tracer else None,
        }

    async def _run(self, settings: Settings) -> None:
        try:
            with closing(LocalHost(settings.threads, Urgency.WAITING)) as host:
                self._host = host
                self.tracer = await self._resolve(settings, host)
                loop = asyncio.get_running_loop()
                self.tracer.on_notice = lambda text: loop.call_soon_threadsafe(self._warn, text)
                self._assemble()
                while True:  # a scheduler's results are one method's, and the models outlive it
                    while not (detector := self.pipeline.membership):
                        self._changed()
                        self._assembled.clear()
                        await self._assembled.wait()
                    self.scheduler = Scheduler(detector, host, self._documents, self._changed)
                    self._apply_limits()
                    await self.scheduler.run()
        except ModelChanged:
            self.restart()
        except Exception as error:
            if not isinstance(error, MemlensError):
                _log.exception("Scoring failed")
            self._forget_models()
            self._failure = str(error) or repr(error)
            self._declined = isinstance(error, _Declined)
            self._is_short = isinstance(error, NoRoom)
            # A shortage's message has new figures each time.
            if not (self._declined or (self._is_short and self._ran_short)):
                self.tell_once(self._failure, types.MessageType.Error)
            if self._is_short:
                self._ran_short = time.monotonic()
            self._changed()

    def _assemble(self) -> None:
        """Make the pipeline for the settings and models now at hand."""
        if self._misconfigured or not self.settings:
            return self._use(Resources(Settings(), _no_download))
        try:
            library = self._open_library(self.settings)
            self._use(
                Resources(self.settings, _no_download, self.tracer, False, library, self._results)
            )
        except MemlensError as error:
            self._refuse(error)

    def _open_library(self, settings: Settings) -> Searcher | None:
        """Open the index again only if it has changed. A damaged one does not stop the models."""
        state, library = self._library
        stamp = file_stamp(catalog.index_folder(settings) / catalog.FILENAME)
        if self.index_error or state != (settings.index, stamp):
            try:
                opened, self.index_error = open_searcher(settings), None
            except MemlensError as error:
                opened, self.index_error = None, str(error)
                self.tell_once(str(error), types.MessageType.Error)
            # A long `add` writes often, and only a finished source changes a result.
            if not (opened and library and opened.state == library.state):
                self._results.pop(library, None)
                library = opened
            self._library = (settings.index, stamp), library
        return library

    def _use(self, resources: Resources) -> None:
        self.pipeline = Pipeline(resources)
        self._assembled.set()
        detector = self.pipeline.membership
        if self.scheduler and detector and self.scheduler.scores is not detector.scores.raw:
            self.scheduler.retire()
            self.scheduler = None
        if self.test and self.test.stored is None and not self._editor.is_ours:
            self.tell_once(self.test.uncalibrated_notice, types.MessageType.Warning)

    def _refuse(self, error: MemlensError) -> None:
        self._misconfigured = str(error)
        self.tell_once(str(error), types.MessageType.Error)
        self._assemble()

    async def _resolve(self, settings: Settings, host: LocalHost) -> Tracer:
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
        self, approved: list[Row], settings: Settings, host: LocalHost
    ) -> Tracer:
        def consent(rows: list[Row]) -> None:
            if absent := [row for row in rows if row not in approved]:
                raise NotDownloaded(absent)

        if not approved:
            return await in_thread(lambda: open_models(settings, host, consent))
        loop, abandoned = asyncio.get_running_loop(), threading.Event()
        async with self._editor.activity("memlens") as show:

            def progress(activity: str, share: float | None) -> None:
                if abandoned.is_set():
                    raise Interrupted
                loop.call_soon_threadsafe(show, activity, share)
                loop.call_soon_threadsafe(self._report, activity, share)

            try:
                return await in_thread(lambda: open_models(settings, host, consent, progress))
            finally:
                abandoned.set()

    def _report(self, activity: str, share: float | None) -> None:
        self._activity = activity if share is None else f"{activity}: {share:.0%}"
        self._changed()

    def _warn(self, message: str) -> None:
        self.tell_once(message, types.MessageType.Warning)

    def tell_once(self, message: str, kind: types.MessageType) -> None:
        if message not in self._told:
            self._told.add(message)
            self._editor.tell(message, kind)
