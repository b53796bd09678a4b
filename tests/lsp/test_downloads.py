"""A model's download from a hub on loopback: its progress, pause, cancellation and retry."""

import asyncio
import hashlib
import json
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from memlens.base.storage import config_dir
from tests.lsp.conftest import traced
from tests.samples import FRESH_JAVASCRIPT
from tests.support import serving, write

COMMIT = "a" * 40
CATALOG = """
[models.target]
id = "loop/target"
references = ["reference"]
download_gb = 0.3
[models.reference]
id = "loop/reference"
download_gb = 0.1
"""
WINDOW = types.WindowClientCapabilities(
    work_done_progress=True, show_message=types.ShowMessageRequestClientCapabilities()
)


@pytest.fixture
def hub(random_models, tmp_path_factory, monkeypatch):
    """It sends half of a model's weights, and the rest once `gate` is set."""
    folders = {"target": random_models["model"], "reference": random_models["reference"][0]}
    state = SimpleNamespace(gate=threading.Event(), is_down=False, asked=[])
    state.cache = tmp_path_factory.mktemp("hub")

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            state.asked.append(self.path)
            name = self.path.partition("loop/")[2].replace("?", "/").split("/")[0]
            files = {file.name: file.read_bytes() for file in Path(folders[name]).iterdir()}
            siblings = [{"rfilename": own, "size": len(data)} for own, data in files.items()]
            about = {"id": f"loop/{name}", "sha": COMMIT, "siblings": siblings}
            body = files.get(self.path.rpartition("/")[2]) or json.dumps(about).encode()
            self.send_response(429 if state.is_down else 200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            return body

        def do_GET(self):
            body = self.do_HEAD()
            with suppress(ConnectionError):
                self.wfile.write(body[: len(body) // 2])
                if self.path.endswith(".safetensors"):
                    state.gate.wait()
                self.wfile.write(body[len(body) // 2 :])

        def log_message(self, *_):
            pass

    write(config_dir(), {"models.toml": CATALOG})
    with serving(Hub) as url:
        variables = {"HF_ENDPOINT": url, "NO_PROXY": "127.0.0.1", "HF_HUB_CACHE": str(state.cache)}
        for name, value in (variables | {"HF_HUB_OFFLINE": "0"}).items():
            monkeypatch.setenv(name, value)
        yield state
        state.gate.set()


async def started(start_bare, uri, **options):
    """Give an editor, and its questions. Its user agrees to download, and else waits to be told."""
    editor, questions = await start_bare({"model": "target"} | options, window=WINDOW), []

    @editor.client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)
    async def answer(params):
        questions.append(params)
        await editor.until(lambda: editor.may_answer or params.actions[0].title == "Download")
        return params.actions[0]

    editor.may_answer = False
    editor.open(uri, FRESH_JAVASCRIPT)
    return editor, questions


def halfway(editor):
    return next((p for p in editor.progress if 20 < p.value.get("percentage", 0) < 70), None)


def weights(hub):
    return [*hub.cache.glob("*/snapshots/*/model.safetensors")]


async def test_a_download_shows_its_progress_and_can_be_cancelled(start_bare, uri, hub):
    editor, questions = await started(start_bare, uri)
    report = await editor.until(lambda: halfway(editor))
    assert questions[0].message.startswith("memlens: Download 0.4 GB in all: loop/target")
    assert "MB), model 1 of 2, 0.4 GB in all: " in report.value["message"]
    assert editor.progress[0].value["cancellable"]
    editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(report.token))
    await editor.until(lambda: editor.status["declined"])
    hub.gate.set()
    await editor.until(lambda: not [*hub.cache.glob("*/blobs/*.incomplete")])
    assert not weights(hub) and len(questions) == 1 and editor.progress[-1].value["kind"] == "end"
    assert not any("reference" in path for path in hub.asked)


async def test_a_pause_holds_from_the_start_through_a_retried_download_to_a_comparison(
    start_bare, uri, hub
):
    hub.is_down = True
    editor, questions = await started(start_bare, uri, paused=True, precision="fp32")
    await editor.until(lambda: uri in editor.published)
    await asyncio.sleep(0.5)
    assert editor.status["state"] == "paused" and not (questions or editor.process.children())

    await editor.command("memlens.resume")
    await editor.until(lambda: len(questions) == 2)
    assert "limiting requests" in questions[1].message
    assert [action.title for action in questions[1].actions] == ["Retry", "Choose Model"]
    hub.is_down, editor.may_answer = False, True
    await editor.until(lambda: halfway(editor))

    await editor.command("memlens.pause")
    hub.gate.set()
    await editor.until(lambda: editor.progress[-1].value["message"].startswith("Paused"))
    asked = len(hub.asked)
    await asyncio.sleep(0.5)
    assert not weights(hub) and len(hub.asked) == asked
    await editor.command("memlens.resume")
    await editor.until(lambda: editor.status["state"] == "uncalibrated")
    assert len(weights(hub)) == 2 and len(questions) == 2
    assert sum(path.endswith(".safetensors") for path in hub.asked) == 4  # a HEAD and a GET each

    await editor.settled(uri)
    await editor.command("memlens.pause")
    before = traced()
    editor.change(uri, FRESH_JAVASCRIPT.replace("35", "7104"))
    for command in ("regenerate", "sensitivity", "explain"):
        with pytest.raises(JsonRpcException, match="Paused"):
            await editor.command(f"memlens.{command}", {"uri": uri, "line": 1, "wait": True})
    assert traced() == before

    await editor.command("memlens.resume")
    editor.may_answer = False
    editor.configure(device="mps" if sys.platform == "linux" else "cuda")
    await editor.until(lambda: len(questions) == 3)
    assert 'the setting memlens.device = "cpu"' in questions[2].message
    assert questions[2].actions[0].title == "Use the CPU" and "--" not in editor.status["message"]
    editor.client.feature("memlens/remedy")(lambda params: questions.append(params.remedy))
    editor.may_answer = True
    await editor.until(lambda: questions[-1] == "useCpu")
