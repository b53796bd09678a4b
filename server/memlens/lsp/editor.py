"""The client: what it can do, and the messages that go to it."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import Any, cast

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from memlens.base.progress import Progress, silent
from memlens.lsp.uris import path_of
from memlens.lsp.wording import for_an_editor, for_our_client
from memlens.source.lines import Encoding

_TOKEN_SECONDS = 2


def _notice(message: str) -> str:
    """VS Code would make a link of [a](b) in a function's name or a path."""
    return "memlens: " + message.replace("](", "] (")


class Editor:
    def __init__(self, server: LanguageServer, capabilities: types.ClientCapabilities) -> None:
        def has(path: str) -> Any:
            found: Any = capabilities
            for name in path.split("."):
                found = getattr(found, name, None)
            return found

        self._server = server
        chosen = server.workspace.position_encoding or "utf-16"
        self.encoding = cast(Encoding, getattr(chosen, "value", chosen))
        formats = has("text_document.hover.content_format")
        self.reads_markdown = not formats or types.MarkupKind.Markdown in formats
        self.refreshes_diagnostics = bool(has("workspace.diagnostics.refresh_support"))
        self._refreshes_lenses = bool(has("workspace.code_lens.refresh_support"))
        self._shows_progress = bool(has("window.work_done_progress"))
        self._asks = has("window.show_message") is not None
        self._has_settings = bool(has("workspace.configuration"))
        extras = capabilities.experimental
        self.is_ours = isinstance(extras, dict) and bool(extras.get("memlens"))

    @property
    def folders(self) -> list[Path]:
        workspace = self._server.workspace
        uris = list(workspace.folders) or [workspace.root_uri or ""]
        return [path for uri in uris if (path := path_of(uri))]

    def reworded(self, advice: str) -> str:
        return for_our_client(advice) if self.is_ours else for_an_editor(advice)

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self._server.window_show_message(types.ShowMessageParams(kind, _notice(message)))

    def notify(self, method: str, params: dict[str, Any]) -> None:
        """Our own messages go only to a client that asked for them."""
        if self.is_ours:
            self._server.protocol.notify(method, params)

    async def ask(
        self,
        question: str,
        choices: Sequence[str],
        *,
        unable: str | None,
        kind: types.MessageType = types.MessageType.Info,
    ) -> str | None:
        """Give the choice, or `unable` where the client has said that it cannot put questions.

        A question that is dismissed, or answered with an error, gives None.
        """
        if not self._asks:
            return unable
        actions = [types.MessageActionItem(choice) for choice in choices]
        params = types.ShowMessageRequestParams(kind, _notice(question), actions)
        try:
            answer = await self._server.window_show_message_request_async(params)
        except JsonRpcException:
            return None
        return answer.title if answer and answer.title in choices else None

    async def settings(self) -> Any:
        if self._has_settings:
            params = types.ConfigurationParams([types.ConfigurationItem(section="memlens")])
            with contextlib.suppress(JsonRpcException):
                return (await self._server.workspace_configuration_async(params))[0]
        return None

    def publish(self, uri: str, diagnostics: list[types.Diagnostic], version: int | None) -> None:
        params = types.PublishDiagnosticsParams(uri, diagnostics, version)
        self._server.text_document_publish_diagnostics(params)

    def refresh_diagnostics(self) -> None:
        if self.refreshes_diagnostics:
            self._server.workspace_diagnostic_refresh(None)

    def refresh_lenses(self) -> None:
        if self._refreshes_lenses:
            self._server.workspace_code_lens_refresh(None)

    @contextlib.asynccontextmanager
    async def activity(
        self,
        title: str,
        token: types.ProgressToken | None = None,
        cancel: Callable[[], object] | None = None,
    ) -> AsyncIterator[Progress]:
        """A progress indicator, under the client's token or a new one."""
        progress = self._server.work_done_progress
        token = await self._new_token() if token is None else token
        if token is None:
            yield silent
            return
        begin = types.WorkDoneProgressBegin(title, cancellable=cancel is not None, percentage=0)
        progress.begin(token, begin)
        if cancel:
            progress.tokens[token].add_done_callback(lambda _: cancel())

        def report(message: str, share: float | None) -> None:
            if token in progress.tokens:
                percentage = None if share is None else int(100 * share)
                progress.report(
                    token, types.WorkDoneProgressReport(message=message, percentage=percentage)
                )

        try:
            yield report
        finally:
            progress.tokens.pop(token, None)
            progress.end(token, types.WorkDoneProgressEnd())

    async def _new_token(self) -> str | None:
        if self._shows_progress:
            token = str(uuid.uuid4())
            with contextlib.suppress(JsonRpcException, TimeoutError):
                creating = self._server.work_done_progress.create_async(token)
                await asyncio.wait_for(creating, _TOKEN_SECONDS)
                return token
        return None
