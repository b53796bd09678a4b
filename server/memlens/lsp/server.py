"""The protocol's methods, joined to a session, and the life of the server's process."""

import asyncio
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NoReturn

import psutil
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from memlens.analysis.profiles import list_profiles
from memlens.base.errors import MemlensError
from memlens.base.stdio import claim_standard_streams
from memlens.base.version import __version__
from memlens.config.settings import Settings
from memlens.index.searcher import place_of_index, together
from memlens.lsp import commands, fixes, reads, sync
from memlens.lsp.auditor import Auditor
from memlens.lsp.editor import Editor
from memlens.lsp.preferences import Preferences
from memlens.lsp.session import Session
from memlens.lsp.tasks import in_thread, spawn
from memlens.lsp.watcher import Watcher
from memlens.lsp.workspace_audit import follow_workspace

_SESSION_METHODS: dict[str, Callable[[Session, Any], Any]] = {
    types.TEXT_DOCUMENT_DID_OPEN: sync.did_open,
    types.TEXT_DOCUMENT_DID_CHANGE: sync.did_change,
    types.TEXT_DOCUMENT_DID_SAVE: sync.did_save,
    types.NOTEBOOK_DOCUMENT_DID_SAVE: sync.did_save_notebook,
    types.TEXT_DOCUMENT_DID_CLOSE: sync.did_close,
    types.NOTEBOOK_DOCUMENT_DID_OPEN: sync.did_open_notebook,
    types.NOTEBOOK_DOCUMENT_DID_CHANGE: sync.did_change_notebook,
    types.NOTEBOOK_DOCUMENT_DID_CLOSE: sync.did_close_notebook,
    types.TEXT_DOCUMENT_HOVER: reads.hover,
    types.TEXT_DOCUMENT_DIAGNOSTIC: reads.pull_diagnostics,
    types.TEXT_DOCUMENT_CODE_LENS: reads.code_lenses,
    types.TEXT_DOCUMENT_CODE_ACTION: fixes.code_actions,
    "memlens/heatMap": reads.heat_map,
}
_OPTIONS = {
    types.TEXT_DOCUMENT_DIAGNOSTIC: types.DiagnosticOptions(False, False, identifier="memlens"),
    types.TEXT_DOCUMENT_CODE_ACTION: types.CodeActionOptions([types.CodeActionKind.QuickFix]),
}
_NOTEBOOKS = types.NotebookDocumentSyncOptions(
    [types.NotebookDocumentFilterWithNotebook("*")], save=True
)
_PARENT_SECONDS = 1


class _Server(LanguageServer):
    def __init__(self, flags: dict[str, Any]) -> None:
        super().__init__(
            "memlens",
            __version__,
            text_document_sync_kind=types.TextDocumentSyncKind.Full,
            notebook_document_sync=_NOTEBOOKS,
        )
        self.was_shut_down = False
        self._flags = flags
        self.feature(types.INITIALIZE)(lambda params: self._initialize(params))

    def _initialize(self, params: types.InitializeParams) -> None:
        editor = self._editor = Editor(self, params.capabilities)
        session = Session(editor, Preferences(self._flags, params.initialization_options))
        watcher, auditor = Watcher(session), Auditor(session)
        dispatcher = commands.Commands(session, auditor)

        def start(_params: Any) -> None:
            session.runtime.configure()
            spawn(watcher.run())
            spawn(auditor.keep_current())
            spawn(follow_workspace(session))

        def shut_down(_params: Any) -> None:
            self.was_shut_down = True
            session.runtime.stop()

        for method, handler in _SESSION_METHODS.items():
            self._take_over(method, handler, session)
        self._take_over(types.INITIALIZED, start)
        self._take_over(types.WORKSPACE_EXECUTE_COMMAND, dispatcher.execute)
        self._take_over(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, watcher.files_changed)
        self._take_over(types.WORKSPACE_DID_CHANGE_CONFIGURATION, _settings_changed, session)
        self._take_over("memlens/models", _models)
        self._take_over("memlens/index", _index, session)
        self.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)(
            lambda _: session.runtime.configure()
        )
        self.feature(types.SHUTDOWN)(shut_down)
        for name in commands.NAMES:
            self.protocol.fm.commands[name] = dispatcher.execute  # lists it in the capabilities
        if params.process_id and psutil.pid_exists(params.process_id):
            spawn(_exit_with(psutil.Process(params.process_id)))

    def _take_over(self, method: str, handler: Callable[..., Any], *first: object) -> None:
        """pygls's own handlers split lines at form feeds, and cannot cancel a command."""

        async def slow(params: Any) -> Any:
            try:
                return await handler(*first, params)
            except MemlensError as error:
                message = self._editor.reworded(str(error))
                raise JsonRpcException(message, types.LSPErrorCodes.RequestFailed) from None

        def quick(params: Any) -> Any:
            return handler(*first, params)

        self.protocol.fm.builtin_features.pop(method, None)
        register = self.feature(method, _OPTIONS.get(method))
        register(slow if inspect.iscoroutinefunction(handler) else quick)

    def report_server_error(self, error: Exception, source: Any) -> None:
        """A failed request has been answered with its error, and needs no pop-up as well."""
        if (
            not isinstance(error, JsonRpcException)
            or error.code != types.LSPErrorCodes.RequestFailed
        ):
            super().report_server_error(error, source)


def _settings_changed(session: Session, params: types.DidChangeConfigurationParams) -> None:
    def apply(settings: Any) -> None:
        session.preferences.update(settings)
        session.runtime.configure()

    async def fetch() -> None:
        apply(await session.editor.settings())

    if params.settings is None:
        spawn(fetch())
    else:
        apply(params.settings)


async def _models(_params: Any) -> list[dict[str, Any]]:
    return [
        {
            "name": profile.row.name,
            "references": profile.row.references,
            "cutoff": profile.row.cutoff,
            "licence": profile.row.licence,
            "downloadGb": profile.row.download_gb,
            "memoryGb": profile.row.memory_gb,
            "halfWidthGb": profile.row.half_width_gb,
            "downloaded": profile.downloaded,
            "calibration": profile.calibration,
            "detection": profile.detection and asdict(profile.detection),
            "totalDownloadGb": profile.download_gb,
            "totalMemory": profile.memory,
            "speed": profile.speed,
        }
        for profile in await in_thread(list_profiles)
    ]


async def _index(session: Session, _params: Any) -> dict[str, Any]:
    session.runtime.configure()
    await session.runtime.indexes.catch_up()  # with what was added since the watcher last looked
    searcher, settings = together(*session.runtime.searchers), session.runtime.settings
    fields = "name", "version", "location", "files", "lines"
    return {
        "folder": place_of_index(settings or Settings()),
        "sources": [
            {name: getattr(about, name) for name in fields}
            for about in (searcher.sources if searcher else ())
        ],
    }


async def _exit_with(editor: psutil.Process) -> NoReturn:
    """A killed editor's pipe can stay open in a process that it started."""
    try:
        while editor.is_running() and editor.status() != psutil.STATUS_ZOMBIE:
            await asyncio.sleep(_PARENT_SECONDS)
    except psutil.NoSuchProcess:
        pass
    os._exit(1)


def run(flags: dict[str, Any]) -> NoReturn:
    server = _Server(flags)
    sys.setswitchinterval(0.0005)  # or a hover would wait 5 ms at each turn, behind an audit
    server.start_io(*claim_standard_streams(buffered=True))
    # A thread may be deep in a download. The model host sees its client go.
    os._exit(0 if server.was_shut_down else 1)
