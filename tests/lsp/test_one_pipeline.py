"""The command line and the server share one pipeline, and one table of rules."""

import json
from pathlib import Path

from lsprotocol import types

from tests.samples import FRESH_JAVASCRIPT, TINY, numbered
from tests.source.test_notebooks import notebook
from tests.support import audit, memlens, write

TOY = (str(Path(__file__).with_name("toy.py")),)
TEXT = FRESH_JAVASCRIPT + "// TODO: glaze\n"


def test_a_new_detector_reaches_every_report_the_gate_and_the_baseline(tmp_path, tiny_models):
    def run(*flags, status=0):
        return memlens("audit", "a.js", *TINY, *flags, program=TOY, status=status).stdout

    write(tmp_path, {"a.js": TEXT})
    assert "a.js:7: warning[todo] a note: left to glaze" in run("--fail-on=warning", status=1)
    assert "Somebody meant to glaze." in run("--format=html")
    (finding,) = json.loads(run("--format=json"))["findings"]
    expected = {"code": "todo", "status": "open", "path": "a.js", "start_line": 7, "end_line": 7}
    assert finding.items() >= expected.items()
    (sarif,) = json.loads(run("--format=sarif"))["runs"]
    (result,) = sarif["results"]
    assert sarif["tool"]["driver"]["rules"][result["ruleIndex"]]["name"] == "Todo"
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 7

    run("--update-baseline", "--reason=later")
    (finding,) = json.loads(run("--format=json", "--fail-on=note"))["findings"]
    assert (finding["status"], finding["reason"]) == ("accepted", "later")


async def test_a_new_detector_reaches_the_editor_even_without_a_model(start_bare, uri):
    editor = await start_bare({"model": "./absent"}, program=TOY)
    editor.open(uri, TEXT)
    (diagnostic,) = await editor.until(lambda: editor.diagnostics(uri))
    assert (diagnostic.code, diagnostic.range.start.line) == ("todo", 6)
    assert diagnostic.message == "a note: Somebody meant to glaze."

    document, context = types.TextDocumentIdentifier(uri), types.CodeActionContext([])
    params = types.CodeActionParams(document, diagnostic.range, context)
    accept, *_ = await editor.client.text_document_code_action_async(params)
    assert accept.title.startswith("Accept this todo finding")
    await editor.command(
        "memlens.accept", {"uri": uri, "line": 6, "code": "todo", "reason": "later"}
    )
    await editor.until(lambda: not editor.diagnostics(uri))


async def test_both_give_the_same_findings_and_counts(editor, tmp_path, known, memorized):
    files = {
        "a.js": known + FRESH_JAVASCRIPT + "function tiny() {}\n" + memorized["_.reduce"],
        "sub/b.js": "// memlens: ignore ours\n" + known,
        "c.py": numbered(1),
        "n.ipynb": notebook(("markdown", ""), ("code", "%%js\n" + memorized["_.map"])),
        "bad.c": "\0",
    }
    write(tmp_path, files)
    served, printed = await editor.command("memlens.auditWorkspace"), audit(tmp_path)
    summary = printed["summary"]
    still_open = [finding for finding in printed["findings"] if finding["status"] == "open"]
    assert len(still_open) == summary["flagged"] == 3 and summary["accepted"] == 1
    assert [
        (
            f["file"],
            f["cell"],
            f["range"]["start"]["line"] + 1,
            f["code"],
            f["severity"],
            f["message"],
        )
        for f in served["findings"]
    ] == [
        (
            Path(f["path"]).as_uri(),
            f.get("cell"),
            f["start_line"],
            f["code"],
            f["severity"],
            f["message"],
        )
        for f in still_open
    ]
    assert (served["scored"], served["flagged"]) == (summary["scored"], summary["flagged"])
    assert served["expectedByChance"] == summary["expected_by_chance"]
    assert len(served["skipped"]) == summary["skipped"] == 1
    assert served["workspace"]["verdict"] == printed["workspace"]["verdict"]
    assert served["headline"] in memlens("audit").stdout
