import asyncio

from lsprotocol import types

from tests.lsp.conftest import traced
from tests.samples import FRESH_JAVASCRIPT, lengthy, numbered
from tests.source.test_notebooks import notebook
from tests.support import audit, write

AUDIT = "memlens.auditWorkspace"


def report_changes(editor, paths):
    events = [types.FileEvent(path.as_uri(), types.FileChangeType.Changed) for path in paths]
    editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams(events))


async def test_it_covers_every_root_and_unsaved_text_wins(start, tmp_path, known, memorized):
    book = notebook(("markdown", ""), ("code", "%%js\n" + known))
    files = {"one/a.js": memorized["_.reduce"], "twö 2/b.js": known, "one/c.js": FRESH_JAVASCRIPT}
    write(tmp_path, files | {"one/n.ipynb": book, "one/bad.js": "\0"})
    editor = await start(folders=[tmp_path / "one", tmp_path / "twö 2"])
    respelt = f"file://{tmp_path}/tw%c3%b6 2/%62.js"
    editor.open(respelt, FRESH_JAVASCRIPT)
    editor.open("untitled:One", known)
    report = await editor.command(AUDIT)

    findings = report["findings"]
    names = {finding["uri"].rpartition("/")[2] for finding in findings}
    assert names == {"a.js", "n.ipynb", "untitled:One"}
    assert [f["score"] for f in findings] == sorted((f["score"] for f in findings), reverse=True)
    assert report["headline"] == "3 of 5 scored functions flagged; 0.05 expected by chance."
    assert "binary" in report["skipped"][0]["reason"]
    assert editor.lines((tmp_path / "one/a.js").as_uri()) == [0]
    assert editor.diagnostics((tmp_path / "one/n.ipynb").as_uri())[0].message.startswith("Cell 2")

    editor.close(respelt)  # without saving, so the audit goes back to what is on disk
    await editor.until(lambda: editor.diagnostics((tmp_path / "twö 2/b.js").as_uri()))


async def test_no_finding_outlives_its_code(editor, tmp_path, known):
    names = ["edited.js", "deleted.js", "folder/renamed.js", "kept.js"]
    write(tmp_path, dict.fromkeys(names, known))
    edited, deleted, renamed, kept = ((tmp_path / name).as_uri() for name in names)
    await editor.command(AUDIT)
    assert all(editor.diagnostics(uri) for uri in (edited, deleted, renamed, kept))

    editor.open(kept, known)
    editor.change(kept, "\n" + known)
    write(tmp_path, {"kept.js": "\n" + known, "edited.js": FRESH_JAVASCRIPT})
    editor.close(kept)
    editor.open(renamed, known)
    editor.change(renamed, "// never saved\n" + known)
    await editor.until(lambda: editor.lines(renamed) == [1])
    editor.close(renamed)
    await editor.until(lambda: editor.lines(renamed) == [0])
    (tmp_path / "deleted.js").unlink()
    (tmp_path / "folder").rename(tmp_path / "other")
    await editor.until(lambda: not any(map(editor.diagnostics, (edited, deleted, renamed))))
    await editor.until(lambda: editor.lines(kept) == [1])


async def test_it_follows_a_change_of_branch(editor, tmp_path, known):
    names = [f"file{number}.js" for number in range(500)]
    paths = [tmp_path / name for name in names]
    write(tmp_path, dict.fromkeys(names, known))
    editor.open(paths[0].as_uri(), known)
    assert (await editor.command(AUDIT))["flagged"] == 500

    other = dict.fromkeys(names, FRESH_JAVASCRIPT)
    write(tmp_path, other)
    report_changes(editor, paths)
    editor.change(paths[0].as_uri(), other[names[0]])
    await editor.settled(paths[0].as_uri())
    await editor.until(lambda: not (editor.findings.findings or editor.findings.changedFiles))
    assert editor.findings.scored == 500
    assert not any(editor.diagnostics(path.as_uri()) for path in paths)
    before = traced()

    write(tmp_path, dict.fromkeys(names, known))
    report_changes(editor, paths)
    await editor.until(lambda: len(editor.findings.findings) == 499)
    assert all(editor.diagnostics(path.as_uri()) for path in paths[1:]) and traced() == before


async def test_it_yields_to_the_editor_shows_time_left_and_can_be_cancelled(
    editor, tmp_path, uri, known
):
    write(tmp_path, {"big.py": "\n".join(map(numbered, range(1_000, 3_000)))})
    running = asyncio.ensure_future(editor.command(AUDIT, token="audit"))
    await editor.until(lambda: any("left" in p.value.get("message", "") for p in editor.progress))
    editor.open(uri, known.replace("result.value", "result.value || 1"))
    await editor.until(lambda: editor.diagnostics(uri))
    assert not running.done()

    editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams("audit"))
    report = await running
    assert report["state"] == "cancelled" and 0 < report["scored"] < 2_000
    assert editor.progress[-1].value["kind"] == "end"
    await editor.until(lambda: editor.status["state"] == "ready")


async def test_a_function_that_it_left_early_is_scored_in_full_once_it_is_open(
    fp32_editor, tmp_path
):
    editor = fp32_editor
    write(tmp_path, texts := {f"{number}.py": lengthy(number) for number in range(4)})
    quick, full = (audit(*options)["functions"] for options in ((), ("--full-scores",)))
    stopped, whole = next((a, b) for a, b in zip(quick, full, strict=True) if a != b)
    editor.configure(precision="fp32", restore_names="never")
    assert (await editor.command(AUDIT))["scored"] == 4
    uri = (tmp_path / stopped["path"]).as_uri()
    editor.open(uri, texts[stopped["path"]], "python")
    await editor.settled(uri)
    shown = (await editor.hover(uri, 0, 6)).contents.value
    assert whole["summary"].rstrip(".") in shown and "partial" not in shown


async def test_it_reads_on_when_full_scores_are_asked_for(fp32_editor, tmp_path):
    editor = fp32_editor
    write(tmp_path, {f"{number}.py": lengthy(number) for number in range(4)})
    for options in ((), ("--full-scores",)):
        audit(*options)  # puts the recorded traces in the cache
    assert "ordinary opening" in (await editor.command(AUDIT))["coverage"]["message"]
    editor.configure(full_scores=True, precision="fp32")
    await editor.until(lambda: "Not examined" not in editor.findings.coverage.message)
    assert editor.findings.scored == 4
