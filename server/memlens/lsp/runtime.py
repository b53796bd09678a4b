"""The life of the loaded models: chosen, downloaded with consent, running, replaced or failed."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from lsprotocol import types

from memlens.analysis.environment import Environment
from memlens.analysis.models import Models
from memlens.analysis.profiles import open_models
from memlens.analysis.projects import Projects
from memlens.analysis.searched import NO_INDEX
from memlens.base.errors import MemlensError, NoRoom
from memlens.config.catalog import Row
from memlens.config.settings import NO_MODEL, Settings
from memlens.detectors.membership.significance import MembershipTest
from memlens.index.searcher import Searcher, together
from memlens.index.served.errors import ServerFailure
from memlens.inference.client import LocalHost
from memlens.inference.messages import Urgency
from memlens.inference.tracer import ModelChanged, Tracer
from memlens.lsp.documents import Documents
from memlens.lsp.downloads import Declined, Downloads
from memlens.lsp.editor import Editor
from memlens.lsp.failures import offer_remedies
from memlens.lsp.indexes import Indexes
from memlens.lsp.preferences import Preferences
from memlens.lsp.scheduler import Scheduler
from memlens.lsp.tasks import in_thread, spawn
from memlens.models.inventory import NotDownloaded, refuse
from memlens.models.resolve import describe_download

PAUSED = "Paused. Resume memlens to go on."
_MODEL_IS_OFF = (
    f'The model is off, since the setting memlens.model is "{NO_MODEL}". '
    "Choose a model to see what it has memorized."
)
_SHORTAGE_SECONDS = 5  # before an edit tries the models again
_log = logging.getLogger(__name__)


def _no_download(rows: list[Row]) -> None:
    raise MemlensError(
        f"The judge, {describe_download(rows[0])}, is not on this machine. "
        "Run `memlens audit --regenerate` with it once, to download it."
    )


class Runtime:
    """Keeps the workspace's projects in step with the settings and the models."""

    def __init__(
        self,
        editor: Editor,
        preferences: Preferences,
        documents: Documents,
        changed: Callable[[], None],
    ) -> None:
        self.scheduler: Scheduler | None = None
        self._editor, self._documents, self._changed = editor, documents, changed
        self._preferences = preferences
        self.settings: Settings | None = None
        self.indexes = Indexes(editor, self.configure, changed)
        self.environment = Environment(
            self._settings_of,
            _no_download,
            on_error=self.tell_error,
            index_of=self.indexes.index_of,
        )
        self.projects: Projects | None = None  # None until the settings are valid
        self.tracer: Tracer | None = None
        self._task: asyncio.Task[None] | None = None
        # Off for a user who has declined, until they ask for something.
        self._may_ask = preferences.ask_to_download
        self._wants_models = self._is_wanted = self._declined = False
        self._resumed = asyncio.Event()
        if not preferences.starts_paused:
            self._resumed.set()
        self._downloads = Downloads(editor, self._report, lambda: self.is_paused)
        self._host: LocalHost | None = None
        self._activity = "Starting"
        self._failure: str | None = None  # the models cannot run
        self._ran_short: float | None = None  # when they last lacked memory
        self._is_short = False  # whether that is the failure
        self._misconfigured: str | None = None  # they can, and nothing can be judged
        self._assembled = asyncio.Event()
        self._told: set[str] = set()

    def require_projects(self) -> Projects:
        if self.projects is None:
            raise MemlensError(self.problem)
        return self.projects

    @property
    def is_paused(self) -> bool:
        return not self._resumed.is_set()

    @property
    def models(self) -> Models | None:
        return self.projects.models if self.projects else None

    @property
    def test(self) -> MembershipTest | None:
        return self.models.test if self.models else None

    @property
    def searchers(self) -> set[Searcher]:
        analyses = self.projects.analyses if self.projects else ()
        return {analysis.searcher for analysis in analyses if analysis.searcher}

    @property
    def index_error(self) -> str | None:
        """Say why a project is not searched for copies."""
        return next(iter(self.projects.errors), None) if self.projects else None

    def _settings_of(self, folder: Path) -> Settings:
        return self._preferences.load(folder if self._editor.folders else None)

    @property
    def problem(self) -> str | None:
        return self._misconfigured or self._failure

    @property
    def why_no_model(self) -> str | None:
        """Say why waiting for the models would be in vain."""
        if self.problem or not self.projects or self._wants_models:
            return self.problem
        return self.projects.missing_model or _MODEL_IS_OFF

    @property
    def has_no_model(self) -> bool:
        """Whether that is by choice or for lack of the extra, and no failure."""
        return bool(self.why_no_model and not self.problem)

    def configure(self) -> None:
        """Apply settings. Only another choice of models reloads them."""
        try:
            projects = Projects(self._editor.folders, self.environment)
            wants_models = projects.wants_models
        except MemlensError as error:
            self._refuse(error)
            self._changed()
            return
        previous, self.settings = self.settings, projects.settings
        self._misconfigured, self._wants_models = None, wants_models
        if previous is None or previous.model_choice != self.settings.model_choice:
            self.restart()
        elif self._failure and not self._declined and previous.method != self.settings.method:
            self.restart()  # the failure may have been that method's
        else:
            self._assemble()
        self._tell_if_no_index()
        self._apply_limits()
        self._changed()

    def pause(self, is_paused: bool) -> None:
        if is_paused:
            self._resumed.clear()
        else:
            self._resumed.set()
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
            self._tell_if_no_index()
            self.restart()

    def _tell_if_no_index(self) -> None:
        has_one = self.searchers or self.index_error or self.indexes.activity
        if self._is_wanted and not (has_one or self._editor.is_ours):
            self.tell_once(NO_INDEX, types.MessageType.Info)

    def recover(self) -> None:
        """Try again after a shortage of memory, which other programs may have ended."""
        if self._is_short and time.monotonic() > (self._ran_short or 0) + _SHORTAGE_SECONDS:
            self.restart()

    def retry(self) -> None:
        self._told.clear()
        self._may_ask, self._ran_short = True, None
        if self._failure:
            self.restart()

    def restart(self) -> None:
        self.stop()
        self._failure, self._declined, self._activity = None, False, "Starting"
        self._is_short = False
        if self._is_wanted and self.settings and self._wants_models:
            self._task = spawn(self._run(self.settings))
        self._changed()

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
        self._forget_models()

    def _forget_models(self) -> None:
        self._task = self.tracer = self.scheduler = None
        self.environment.model_results.clear()
        self._assemble()

    def status(self) -> dict[str, Any]:
        tracer, searcher = self.tracer, together(*self.searchers)
        if problem := self.problem or self.index_error:
            state, message = "failed", problem
        elif self.is_paused:
            state, message = "paused", PAUSED
        elif opening := self.indexes.activity:
            state, message = "loading", opening
        elif self.why_no_model:
            state, message = "ready", "Looks for copies, with no model" if searcher else NO_INDEX
            if self.projects and self.projects.missing_model:
                message = f"{message.rstrip('.')}. {self.projects.missing_model}"
            elif not searcher:
                message = f"The model is off. {message}"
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
            "message": self._editor.reworded(message),
            "paused": self.is_paused,
            "choice": self.settings.model if self.settings else None,
            "sources": len(searcher.sources) if searcher else 0,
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
                    while not (models := self.models):
                        self._changed()
                        self._assembled.clear()
                        await self._assembled.wait()
                    self.scheduler = Scheduler(
                        models.membership, host, self._documents, self._changed
                    )
                    self._apply_limits()
                    await self.scheduler.run()
        except ModelChanged:
            self.restart()
        except Exception as error:
            if not isinstance(error, MemlensError):
                _log.exception("Scoring failed")
            self._forget_models()
            self._failure = str(error) or repr(error)
            self._declined = isinstance(error, Declined)
            self._is_short = isinstance(error, NoRoom)
            # A shortage's message has new figures each time.
            if not (self._declined or (self._is_short and self._ran_short)):
                spawn(self._offer_remedies(self._failure))
            if self._is_short:
                self._ran_short = time.monotonic()
            self._changed()

    def _assemble(self) -> None:
        """Make the projects for the settings and models now at hand."""
        self.projects = None
        self.indexes.forget_uses()
        if self._misconfigured or not self.settings:
            return
        try:
            self.projects = Projects(self._editor.folders, self.environment, tracer=self.tracer)
        except MemlensError as error:
            self._refuse(error)
        self._assembled.set()
        if self.scheduler and self.models and not self.scheduler.serves(self.models.membership):
            self.scheduler.retire()
            self.scheduler = None
        elif self.scheduler and self.models:
            self.scheduler.detector = self.models.membership
        if self.test and self.test.stored is None and not self._editor.is_ours:
            self.tell_once(self.test.uncalibrated_notice, types.MessageType.Warning)

    def _refuse(self, error: MemlensError) -> None:
        self._misconfigured, self.projects = str(error), None
        self.tell_error(error)

    async def _resolve(self, settings: Settings, host: LocalHost) -> Tracer:
        fetched: list[Row] = []
        while True:
            await self._resumed.wait()
            try:
                return await in_thread(lambda: open_models(settings, host, refuse))
            except NotDownloaded as absent:
                if any(row in fetched for row in absent.rows):
                    raise
                if await self._downloads.fetch(absent, may_ask=self._may_ask):
                    fetched += absent.rows

    async def _offer_remedies(self, failure: str) -> None:
        if failure not in self._told:
            self._told.add(failure)
            if await offer_remedies(self._editor, failure):
                self.retry()

    def _report(self, activity: str, share: float | None) -> None:
        self._activity = activity if share is None else f"{activity}: {share:.0%}"
        self._changed()

    def _warn(self, message: str) -> None:
        self.tell_once(message, types.MessageType.Warning)

    def search_failed(self, error: BaseException) -> None:
        if isinstance(error, ServerFailure):
            self.indexes.note_failure(error)  # its projects then tell the user
        else:
            self.tell_error(error)

    def tell_error(self, error: BaseException) -> None:
        self.tell_once(str(error) or repr(error), types.MessageType.Error)

    def tell_once(self, message: str, kind: types.MessageType) -> None:
        if message not in self._told:
            self._told.add(message)
            self._editor.tell(self._editor.reworded(message), kind)
