import asyncio
import subprocess
import sys

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcInternalError

from benchmarks.speed.rig import hosts
from tests.lsp.conftest import traced
from tests.lsp.test_editing import TINY
from tests.samples import FRESH_JAVASCRIPT, numbered
from tests.support import survivors, write


@pytest.fixture
def light(random_models):
    """Settings for models that a new host loads at once: fp32 has no faster mode to try."""
    return random_models | {"precision": "fp32"}


def errors(editor):
    return [m.message for m in editor.client.messages if m.type == types.MessageType.Error]


async def test_only_a_change_of_model_reloads_it(own_host, editor, uri, tmp_path, tiny_models):
    editor.open(uri, FRESH_JAVASCRIPT)
    assert await editor.settled(uri) == []
    (host,) = hosts(own_host)
    loaded = host.memory_info().rss
    assert not any("libtorch" in mapping.path for mapping in editor.process.memory_maps())

    editor.configure(fpr=0.999)
    await editor.until(lambda: editor.diagnostics(uri))
    editor.configure(fpr=0.00001)
    await editor.until(lambda: editor.status["state"] == "failed" and not editor.diagnostics(uri))
    assert "smallest p-value" in errors(editor)[0]
    editor.configure()
    write(tmp_path, {"memlens.toml": "fpr = 0.999"})
    await editor.until(lambda: editor.diagnostics(uri))
    assert hosts(own_host) == [host] and editor.status["state"] != "loading"

    editor.configure(**TINY)
    await editor.until(lambda: editor.status["state"] == "uncalibrated")
    assert editor.status["model"] == "pythia-70m" and not editor.diagnostics(uri)
    assert "not calibrated" in (await editor.hover(uri, 1, 9)).contents.value
    await editor.until(lambda: host.memory_info().rss < loaded - 500e6)


async def test_two_windows_share_one_host_which_outlives_the_first(
    own_host, start_bare, uri, light
):
    first, second = await asyncio.gather(start_bare(light), start_bare(light))
    for number, window in enumerate((first, second), start=7_100):
        window.open(uri, numbered(number), "python")
    await asyncio.gather(first.settled(uri), second.settled(uri))
    (host,) = hosts(own_host)
    starter, other = (first, second) if host.ppid() == first.process.pid else (second, first)
    starter.process.kill()
    await asyncio.sleep(7)
    other.change(uri, numbered(7_102))
    await other.settled(uri)
    assert hosts(own_host) == [host]
    other.process.kill()
    assert not survivors([host])
    await other.until(lambda: other.client._server.returncode is not None)


async def test_a_pause_and_an_idle_unload_both_end_when_there_is_work(
    own_host, start_bare, uri, light
):
    editor = await start_bare(light)
    editor.open(uri, FRESH_JAVASCRIPT)
    await editor.settled(uri)
    await editor.command("memlens.pause")
    before = traced()
    editor.change(uri, FRESH_JAVASCRIPT.replace("35", "7103"))
    await asyncio.sleep(1.5)
    assert "Paused" in (await editor.hover(uri, 1, 9)).contents.value
    assert editor.status["state"] == "paused" and traced() == before

    running = hosts(own_host)
    editor.configure(**light, unload_after=0.001)
    await editor.until(lambda: not hosts(own_host))
    await editor.command("memlens.resume")
    await editor.until(lambda: editor.status["state"] == "idle" and traced() != before)
    assert running and "(target)" in (await editor.hover(uri, 1, 9)).contents.value


async def test_an_untrusted_workspace_cannot_choose_the_model(start, uri, tmp_path, known):
    write(tmp_path, {"memlens.toml": 'model = "./theirs"'})
    editor = await start({"trusted": False})
    editor.open(uri, known)
    assert await editor.until(lambda: editor.diagnostics(uri))


@pytest.mark.parametrize("is_an_error", [False, True])
async def test_nothing_is_downloaded_without_consent(
    start_bare, uri, tmp_path, monkeypatch, is_an_error
):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    window = types.WindowClientCapabilities(
        show_message=types.ShowMessageRequestClientCapabilities()
    )
    editor, questions = await start_bare(window=window), []
    editor.client.report_server_error = lambda *_: None

    @editor.client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)
    def dismiss(params):
        questions.append(params.message)
        if is_an_error:
            raise JsonRpcInternalError

    editor.open(uri, FRESH_JAVASCRIPT)
    await editor.until(lambda: editor.status.get("declined"))
    (question,) = questions
    assert "0.9 GB download, 1.3 to 2 GB of memory, Apache-2.0 licence" in question
    assert not (tmp_path / "hub").exists() and not errors(editor)


async def test_an_edit_ends_a_failure_for_lack_of_memory(
    own_host, start_bare, uri, tmp_path, monkeypatch, light, empty_cache
):
    shortage = (
        "import os, psutil\n"
        "real = psutil.virtual_memory\n"
        "psutil.virtual_memory = lambda: (\n"
        f"    real()._replace(available=0) if os.path.exists('{tmp_path}/full') else real()\n"
        ")\n"
    )
    write(tmp_path, {"short/sitecustomize.py": shortage, "full": ""})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "short"))
    editor = await start_bare(light | {"device": "cpu"})
    editor.open(uri, FRESH_JAVASCRIPT)
    await editor.until(lambda: editor.status.get("state") == "failed")
    (tmp_path / "full").unlink()
    for lines in range(30):
        if editor.status["state"] == "failed":
            editor.change(uri, FRESH_JAVASCRIPT + "\n" * lines)
            await asyncio.sleep(0.5)
    await editor.settled(uri)
    assert "(target)" in (await editor.hover(uri, 1, 9)).contents.value
    assert ["GB is free" in message for message in errors(editor)] == [True]


async def test_a_library_that_prints_cannot_break_the_stream(
    start_bare, uri, tmp_path, monkeypatch, light
):
    noise = (
        "import os, sys\n"
        "def shout(event, arguments):\n"
        "    if event == 'import' and arguments[0] in ('torch', 'huggingface_hub'):\n"
        "        os.write(1, b'Content-Length: 7\\r\\n\\r\\nnoise')\n"
        "sys.addaudithook(shout)\n"
    )
    write(tmp_path, {"noisy/sitecustomize.py": noise})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "noisy"))
    editor = await start_bare(light)
    editor.open(uri, FRESH_JAVASCRIPT)
    await editor.settled(uri)
    assert "random-0 (target)" in (await editor.hover(uri, 1, 9)).contents.value


async def test_a_host_that_keeps_dying_is_reported_once(
    start, uri, tmp_path, monkeypatch, empty_cache
):
    write(tmp_path, {"broken/torch.py": "import os; os._exit(9)"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "broken"))
    editor = await start()
    editor.open(uri, FRESH_JAVASCRIPT)
    await editor.until(lambda: editor.status.get("state") == "failed")
    editor.change(uri, FRESH_JAVASCRIPT + "\n")
    assert "3 times in a row" in (await editor.hover(uri, 1, 9)).contents.value
    assert len(errors(editor)) == 1 and not editor.process.children()


@pytest.mark.parametrize("victim", ["editor", "server"])
async def test_no_process_outlives_a_kill_during_inference(own_host, start, tiny_models, victim):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent:
        editor = await start(TINY | {"precision": "fp32"}, process_id=parent.pid)
        editor.open("untitled:One", "\n".join(map(numbered, range(4_000, 6_000))), "python")
        await editor.until(lambda: editor.status.get("state") == "uncalibrated")
        processes = [editor.process, *editor.process.children()]
        (parent if victim == "editor" else editor.process).kill()
        assert len(processes) == 2 and not survivors(processes)
        parent.kill()
    await editor.until(lambda: editor.client._server.returncode is not None)


async def test_an_unfinished_line_in_a_long_file_holds_up_no_other(start_bare, tmp_path):
    editor = await start_bare({"model": "none"})
    long, short = ((tmp_path / name).as_uri() for name in ("long.py", "short.py"))
    functions = [*map(numbered, range(3_000))]
    editor.open(long, "".join(functions), "python")
    editor.open(short, functions[0], "python")
    await editor.until(lambda: editor.published.keys() == {long, short})
    editor.change(long, "".join([*functions[:1_500], "def unfinished(a, [\n", *functions[1_500:]]))
    slow, quick = (asyncio.create_task(editor.hover(uri, 1, 9)) for uri in (long, short))
    await quick
    assert not slow.done()
    await slow
    await editor.until(lambda: editor.published[long].version == 2)
