"""One editor's state, and the rule that what it is shown follows from that state alone."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from lsprotocol import types

from memlens.analysis.projects import Projects
from memlens.analysis.verdicts import Verdict
from memlens.config.settings import Settings
from memlens.findings import baseline
from memlens.index.searcher import Searcher
from memlens.lsp import to_proto
from memlens.lsp.audited import Audited
from memlens.lsp.documents import Documents, OpenDocument
from memlens.lsp.editor import Editor
from memlens.lsp.preferences import Preferences
from memlens.lsp.publisher import Publisher
from memlens.lsp.regenerations import Regenerations
from memlens.lsp.runtime import Runtime
from memlens.lsp.scheduler import Scheduler
from memlens.lsp.secrets import SecretSearches
from memlens.lsp.tasks import Soon, in_search_thread, spawn
from memlens.syntax.outline import Document

STATUS, FINDINGS, SCORED = "memlens/status", "memlens/findings", "memlens/scored"


class Session:
    def __init__(self, editor: Editor, preferences: Preferences) -> None:
        self.editor, self.preferences = editor, preferences
        self.documents = Documents()
        self.publisher = Publisher(editor)
        self.runtime = Runtime(editor, preferences, self.documents, self.refresh)
        self.regenerations = Regenerations(self.runtime, self.redraw)
        self._secrets = SecretSearches(self.runtime, self.redraw)
        self.send_findings = Soon(lambda: editor.notify(FINDINGS, self.audited.report()))
        self.audited = Audited(editor, self.documents, self.runtime, self.send_findings)
        self._scheduler: Scheduler | None = None
        self._projects: Projects | None = None
        self._searchers: set[Searcher] = set()
        self._examining: dict[OpenDocument, tuple[object, asyncio.Future[None]]] = {}
        self._status: dict[str, Any] = {}
        self._revision = 0  # goes up when results may have changed with no edit
        self._drawn: dict[OpenDocument, object] = {}
        self._refreshed = asyncio.Event()

    def reread_baselines(self) -> None:
        self.runtime.environment.baselines = baseline.Baselines()
        self.redraw()

    def redraw(self) -> None:
        self._redraw_all()
        self.refresh()

    def opened(self, document: OpenDocument) -> None:
        self.audited.update([document.file])
        if document.outline.language or (self.runtime.settings or Settings()).secrets:
            self.runtime.want()
        self.edited(document)

    def edited(self, document: OpenDocument) -> None:
        """Act once the document has come to rest."""
        if not self._is_open(document):
            return
        if (wait := document.due - time.monotonic()) > 0:
            if self.runtime.scheduler:
                self.runtime.scheduler.make_way()
            self.is_examined(document)  # what needs no model is quick, and need not wait
            due = document.due
            asyncio.get_running_loop().call_later(
                wait, lambda: self.edited(document) if document.due == due else None
            )
            return
        if not document.is_ready:
            spawn(self._edited_when_ready(document))
            return
        self.runtime.recover()
        self.reconsider()
        self.refresh()

    async def _edited_when_ready(self, document: OpenDocument) -> None:
        await document.ready()
        self.edited(document)

    def close(self, uris: list[str], notebook: str | None = None) -> None:
        documents = [document for uri in uris if (document := self.documents.get(uri))]
        files = {document.file for document in documents}
        for file in files:
            is_scored = not self.runtime.is_paused and all(map(self.is_settled, documents))
            self.audited.closing(file, is_scored=is_scored)
        for document in documents:
            self.documents.close(document.uri)
            self.publisher.forget(document)
            self._drawn.pop(document, None)
            self._examining.pop(document, None)
        if notebook:
            self.documents.forget_notebook(notebook)
        self.audited.check(files)
        self.audited.stirred.set()
        self.reconsider()
        self.refresh()

    def reconsider(self) -> None:
        if self.runtime.scheduler:
            self.runtime.scheduler.reconsider()

    def verdicts(self, document: Document) -> list[Verdict]:
        projects = self.runtime.projects
        return projects.of(document.path).verdicts(document) if projects else []

    def diagnostics(self, document: OpenDocument) -> list[types.Diagnostic]:
        verdicts = self.verdicts(document.source)
        return to_proto.diagnostics(document.outline, verdicts, self.editor.encoding)

    def is_examined(self, document: OpenDocument) -> bool:
        """Whether the detectors that need no model are done with it. If not, they start."""
        analysis = self.runtime.projects.of(document.path) if self.runtime.projects else None
        if self._is_open(document) and not document.is_ready:
            return False
        if self._is_left_alone(document):
            return True
        if self.runtime.indexes.are_about_to_open:
            return False
        if not (analysis and analysis.quick_detectors):
            return True
        state, work = self._examining.get(document, (None, None))
        # Restored names are searched for too.
        now = analysis, document.text, self._unrestored(document)
        if not work or (work.done() and state != now):
            work = in_search_thread(partial(analysis.examine, [document.source], with_models=False))
            work.add_done_callback(self._examined)
            self._examining[document] = now, work
        return work.done()

    def _is_open(self, document: OpenDocument) -> bool:
        return self.documents.get(document.uri) is document

    def _is_left_alone(self, document: OpenDocument) -> bool:
        """Whether no more work will start on it."""
        return self.runtime.is_paused or not self._is_open(document)

    def _unrestored(self, document: OpenDocument) -> int:
        scheduler = self.runtime.scheduler
        return len(scheduler.unrestored_in(document)) if scheduler else 0

    def _examined(self, work: asyncio.Future[None]) -> None:
        if not work.cancelled() and (error := work.exception()):
            self.runtime.search_failed(error)
        self.refresh()

    def is_settled(self, document: OpenDocument) -> bool:
        """Whether waiting would bring nothing more."""
        is_in_vain = self._is_left_alone(document) or self.runtime.why_no_model
        awaits_names = self._unrestored(document) and not is_in_vain
        return self._has_first_results(document) and not awaits_names

    def _has_first_results(self, document: OpenDocument) -> bool:
        """Whether all has come but what restored names may add."""
        if not self.is_examined(document):
            return False
        if self._is_left_alone(document):
            return True
        if self.runtime.indexes.activity:
            return False
        if self.runtime.why_no_model:
            return True
        if self.runtime.scheduler is None:
            has_secrets = (self.runtime.settings or Settings()).secrets
            return not (has_secrets or any(unit.is_scorable for unit in document.outline.units))
        return not (self.runtime.scheduler.waiting_in(document) or self._secrets.awaits(document))

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._refreshed.wait()

    async def document(self, uri: str) -> OpenDocument | None:
        """Give an open document, once it is ready."""
        document = self.documents.get(uri)
        if document is None:
            return None
        await document.ready()
        return document if self._is_open(document) else None

    def refresh(self) -> None:
        """Bring everything that the editor shows up to date."""
        scheduler, projects = self.runtime.scheduler, self.runtime.projects
        if scheduler is not self._scheduler:
            if self._scheduler is not None:
                self.audited.outdate()
            self._scheduler = scheduler
        if projects is not self._projects:
            searchers = self.runtime.searchers
            if searchers != self._searchers:
                self.audited.outdate()
            self._projects, self._searchers = projects, searchers
            self.audited.stirred.set()  # other files may be included now
            self._redraw_all()
        for document in self.documents:
            self._secrets.consider(document)
            is_due = (
                projects and projects.of(document.path).quick_detectors
            ) or document.is_at_rest
            if is_due and self.is_examined(document):
                self._draw(document)
        if (status := self.runtime.status() | {"revision": self._revision}) != self._status:
            self._status = status
            self.editor.notify(STATUS, status)
        self._refreshed.set()
        self._refreshed = asyncio.Event()

    def _draw(self, document: OpenDocument) -> None:
        runtime = self.runtime
        waiting = len(runtime.scheduler.waiting_in(document)) if runtime.scheduler else None
        state = (
            document.version,
            document.text,
            (waiting, self._unrestored(document)),
            runtime.problem,
            runtime.is_paused,
        )
        if self._drawn.get(document) != state:
            self._drawn[document] = state
            self.audited.update([document.file])
            self.publisher.show(
                document, self.diagnostics(document), final=self._has_first_results(document)
            )
            self.editor.notify(SCORED, {"uri": document.uri})

    def _redraw_all(self) -> None:
        self._revision += 1
        self._drawn.clear()
        self.audited.update(self.audited.keys)
        self.send_findings()
