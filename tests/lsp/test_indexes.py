"""Indexes that are slow to open, or far away."""

import asyncio
import secrets
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from pygls.exceptions import JsonRpcException

from memlens.analysis.environment import Environment
from memlens.analysis.projects import Projects
from memlens.config.settings import Settings
from memlens.detectors.declared import linked
from memlens.syntax.outline import Document, Outliner
from tests.copies.samples import KILN, TIDES, add, indexed
from tests.served.servers import served
from tests.support import memlens, write

FORMAT_1 = Path(__file__).parents[1] / "formats/index-1"
HURRIED = (
    "-c",
    "from memlens.lsp import indexes, watcher; from memlens.__main__ import run; "
    "indexes._SERVER_POLL_SECONDS = watcher._POLL_SECONDS = 0.1; indexes._BRIEF_SECONDS = 1; run()",
)


def told(editor, words):
    return [shown.message for shown in editor.client.messages if words in shown.message]


async def test_a_served_index_is_followed_through_a_new_source_and_an_outage(
    start_bare, uri, tmp_path_factory, monkeypatch
):
    monkeypatch.setenv("MEMLENS_INDEX_TOKEN", secrets.token_hex(16))
    index = indexed(home := tmp_path_factory.mktemp("home"), tides={"tides.py": TIDES})
    with served(index) as server:
        editor = await start_bare({"model": "none", "index": server.url}, program=HURRIED)
        editor.open(uri, KILN)
        assert await editor.settled(uri) == [] and editor.status["sources"] == 1
        write(home, {"kiln/kiln.js": KILN})
        add(index, home / "kiln")
        await editor.until(lambda: editor.diagnostics(uri))
    editor.change(uri, "start();\n" + KILN)
    await editor.until(lambda: editor.status["state"] == "failed")
    with pytest.raises(JsonRpcException, match=server.url):
        await editor.command("memlens.auditWorkspace")
    await asyncio.sleep(0.3)
    with served(index, port=int(server.url.rpartition(":")[2])):
        await editor.until(lambda: editor.lines(uri) == [1] and editor.status["state"] == "ready")
        assert len(told(editor, server.url)) == 1


async def test_the_editor_is_answered_and_told_during_an_upgrade(
    start_bare, tmp_path, tmp_path_factory
):
    index = shutil.copytree(FORMAT_1, tmp_path_factory.mktemp("home") / "index")
    uri = (tmp_path / "sea.py").as_uri()
    with FileLock(index / "writer.lock"):  # which makes the upgrade last
        editor = await start_bare({"model": "none", "index": str(index)}, program=HURRIED)
        editor.open(uri, TIDES, "python")
        await editor.until(lambda: told(editor, "Copies are looked for once"))
        assert await editor.hover(uri, 1, 6) is None and editor.status["state"] == "loading"
    await editor.until(lambda: editor.diagnostics(uri) and editor.status["state"] == "ready")


def test_an_audit_shows_the_progress_of_an_upgrade(tmp_path, tmp_path_factory):
    index = shutil.copytree(FORMAT_1, tmp_path_factory.mktemp("home") / "index")
    write(tmp_path, {"sea.py": TIDES})
    assert (
        "Upgrading the index, once" in memlens("audit", "--model=none", f"--index={index}").stderr
    )


def test_findings_are_drawn_without_reading_the_index(tmp_path, tmp_path_factory, monkeypatch):
    """The editor draws them on its event loop, and makes its projects anew at each setting."""
    index = indexed(tmp_path_factory.mktemp("home"), tides={"tides.py": TIDES})
    environment = Environment(lambda _: Settings(index=str(index)), pytest.fail)
    text = f"// Adapted from https://github.com/clay/pots\n{KILN}"
    document = Document(tmp_path / "a.js", Outliner("a.js").outline(text))
    verdicts = Projects([tmp_path], environment).first.check(document)
    monkeypatch.setattr(linked, "with_linked_file", lambda *_: pytest.fail("It read the index"))
    again = Projects([tmp_path], environment).first.verdicts(document)
    assert len(again) == len(verdicts) == 1
