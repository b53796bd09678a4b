import asyncio
import os
import sys
import time

import psutil
import pytest
import pytest_lsp
from lsprotocol import types

from memlens.base.storage import cache_dir

PATIENCE = int(os.environ.get("MEMLENS_TEST_PATIENCE", 180))


class Driver:
    """An editor, speaking to a real server process."""

    def __init__(self, client):
        self.client = client
        self.status, self.findings, self.progress = {}, None, []
        self.versions, self.published, self.states = {}, {}, []

        @client.feature("memlens/status")
        def status(params):
            self.status = params._asdict()
            self.states.append(params.state)

        @client.feature("memlens/findings")
        def findings(params):
            self.findings = params

        @client.feature("memlens/scored")
        def scored(params):
            pass

        def diagnostics(params):
            self.published[params.uri] = params

        client.protocol.fm.features[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = diagnostics
        client.protocol.fm.features[types.PROGRESS] = self.progress.append

    @property
    def process(self):
        return psutil.Process(self.client._server.pid)

    def open(self, uri, text, language="javascript"):
        self.versions[uri] = 1
        self.published.pop(uri, None)
        item = types.TextDocumentItem(uri, language, 1, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def change(self, uri, text):
        self.versions[uri] += 1
        document = types.VersionedTextDocumentIdentifier(self.versions[uri], uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def close(self, uri):
        params = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri))
        self.client.text_document_did_close(params)

    def configure(self, **settings):
        params = types.DidChangeConfigurationParams({"memlens": settings})
        self.client.workspace_did_change_configuration(params)

    def diagnostics(self, uri):
        return list(self.published[uri].diagnostics) if uri in self.published else []

    def lines(self, uri):
        return [diagnostic.range.start.line for diagnostic in self.diagnostics(uri)]

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, (self.status, self.published, self.client.messages)
            await asyncio.sleep(0.02)
        return result

    async def settled(self, uri):
        """Diagnostics once the server has nothing left to do for the newest version."""
        await self.until(
            lambda: uri in self.published and self.published[uri].version == self.versions[uri]
        )
        await asyncio.sleep(0.2)
        await self.until(lambda: self.status.get("state") in ("ready", "uncalibrated"))
        return self.diagnostics(uri)

    async def hover(self, uri, line, column):
        params = types.HoverParams(types.TextDocumentIdentifier(uri), types.Position(line, column))
        return await self.client.text_document_hover_async(params)

    async def fixes(self, uri, line):
        place = types.Position(line, 2)
        document, context = types.TextDocumentIdentifier(uri), types.CodeActionContext([])
        params = types.CodeActionParams(document, types.Range(place, place), context)
        return await self.client.text_document_code_action_async(params)

    def command(self, name, *arguments, token=None):
        params = types.ExecuteCommandParams(name, list(arguments), token)
        return self.client.workspace_execute_command_async(params)


def traced():
    """Every forward pass writes a new file into the cache, even for a text that it has."""
    return {(path, path.stat().st_ino) for path in cache_dir().glob("traces/*/[!.]*")}


@pytest.fixture
def start(start_bare, default_models):
    return start_bare


@pytest.fixture
async def start_bare(tmp_path):
    drivers = []

    async def start_server(
        options=None,
        *,
        folders=(tmp_path,),
        process_id=None,
        program=("-m", "memlens"),
        **capabilities,
    ):
        config = pytest_lsp.ClientServerConfig([sys.executable, "-P", *program, "serve"])
        driver = Driver(await config.start())
        drivers.append(driver)
        params = types.InitializeParams(
            types.ClientCapabilities(**{"experimental": {"memlens": True}} | capabilities),
            process_id=process_id,
            initialization_options=options,
            workspace_folders=[types.WorkspaceFolder(f.as_uri(), f.name) for f in folders],
        )
        await driver.client.initialize_session(params)
        return driver

    yield start_server
    for driver in drivers:
        if driver.client._server.returncode is None:
            await driver.client.shutdown_session()
            assert driver.client._server.returncode == 0
        await driver.client.stop()


@pytest.fixture
async def editor(start):
    return await start()


@pytest.fixture
async def fp32_editor(start):
    """It finds in the cache whatever the command line has replayed, which is in fp32."""
    return await start({"precision": "fp32"})


@pytest.fixture
def uri(tmp_path):
    return (tmp_path / "app.js").as_uri()


@pytest.fixture
def known(memorized):
    """A memorized function of ten lines."""
    return memorized["_.max"]
