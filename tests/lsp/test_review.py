"""Settling findings wherever they stand, one at a time or by the group, with no model."""

import asyncio
import re
from ast import literal_eval

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from memlens.analysis.environment import Environment
from memlens.analysis.projects import Projects
from memlens.base.storage import data_dir
from memlens.config.settings import Settings
from memlens.lsp import to_proto
from memlens.lsp.wording import for_an_editor
from memlens.syntax.outline import Document, Outliner
from tests.copies.samples import GPL_HEADER, KILN, MIT, TIDES, add, indexed
from tests.copies.test_deciding import GLAZE
from tests.copies.test_jsx import SOURCE, studio
from tests.lsp.test_quick_fixes import applied
from tests.source.test_notebooks import notebook
from tests.support import audit, write

AUDIT = "memlens.auditWorkspace"
CITATION = "Copied from https://stackoverflow.com/a/1234567"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    kiln = {"kiln.js": KILN, "glaze.js": GLAZE, "LICENSE": MIT}
    tides = {"tides.py": GPL_HEADER + TIDES}
    return str(indexed(tmp_path_factory.mktemp("home"), kiln=kiln, tides=tides, racks=SOURCE))


async def titles(editor, uri, line):
    return [action.title for action in await editor.fixes(uri, line)]


async def test_each_line_of_a_copy_or_a_declaration_has_its_fixes_and_hover(start_bare, uri, index):
    editor = await start_bare({"model": "none", "index": index})
    own = "function tally(pots) {\n  const sum = pots.length * 3;\n  return sum;\n}\n"
    editor.open(uri, f"start();\n{KILN}\n// {CITATION}\n{own}")
    assert [diagnostic.code for diagnostic in await editor.settled(uri)] == ["copied", "declared"]
    assert await titles(editor, uri, 0) == []
    for code, lines in (("copied", range(1, 12)), ("declared", range(13, 18))):
        for line in lines:
            assert f"Accept this {code} finding, with a reason…" in await titles(editor, uri, line)
    for line in (13, 15):
        shown = (await editor.hover(uri, line, 4)).contents.value
        assert "declared to come from" in shown and "Licence: CC-BY-SA" in shown

    accept = next(fix for fix in await editor.fixes(uri, 15) if fix.title.startswith("Accept"))
    await editor.command(
        "memlens.accept", literal_eval(accept.command)["arguments"][0] | {"reason": "Ours"}
    )
    await editor.until(lambda: editor.lines(uri) == [1])
    assert "Accepted (Ours)" in (await editor.hover(uri, 15, 4)).contents.value
    assert not any("Accept" in title for title in await titles(editor, uri, 15))


async def test_findings_that_share_a_line_have_fixes_that_tell_them_apart(start_bare, uri, index):
    editor = await start_bare({"model": "none", "index": index})
    header = GPL_HEADER.replace("#", "//")
    editor.open(uri, f"{header}\nfunction other() {{\n  return 1;\n}}\n{KILN}")
    assert len(await editor.settled(uri)) == 2
    offered = await titles(editor, uri, 9)
    assert len(offered) == len(set(offered))
    dated = [title for title in offered if "until a date" in title]
    assert len(dated) == 2 and "(copied, line 7)" in dated[0] and "(declared" in dated[1]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("copied", studio()),
        ("declared", studio(f"      {{/* {CITATION} */}}\n").replace("shelf", "a")),
    ],
)
def test_the_ignore_fix_in_jsx_is_a_comment_in_braces_that_settles(tmp_path, index, code, text):
    settings = Settings(index=index if code == "copied" else "")
    analysis = Projects([tmp_path], Environment(lambda _: settings, pytest.fail)).first

    def checked(text):
        outline = Outliner("a.jsx").outline(text)
        (verdict,) = analysis.check(Document(tmp_path / "a.jsx", outline))
        return outline, verdict

    outline, verdict = checked(text)
    fixes = to_proto.actions("uri", outline, verdict, "utf-16", has_path=False)
    edited = applied(outline, next(fix for fix in fixes if fix.title.startswith("Ignore")))
    assert f"      {{/* memlens: ignore[{code}] */}}\n" in edited
    _, verdict = checked(edited.replace("] */}", "] Bought */}"))
    assert [finding.reason for finding in verdict.accepted] == ["Bought"] and not verdict.findings


def rows(report, which="findings"):
    return [
        {"uri": row["file"], **{k: row[k] for k in ("fingerprint", "code")}}
        for row in report[which]
    ]


async def test_a_notebook_s_row_and_a_group_are_settled_without_opening_a_file(
    start_bare, tmp_path, index
):
    book = notebook(("markdown", "# Tides"), ("code", TIDES))
    write(tmp_path, {"n.ipynb": book, "a.js": KILN, "b.js": GLAZE, "c.jsx": studio()})
    editor = await start_bare({"model": "none", "index": index})
    listed = rows(await editor.command(AUDIT))

    def still_open():
        findings = audit("--model=none", f"--index={index}")["findings"]
        return sorted(f["path"] for f in findings if f["status"] == "open")

    (cell,) = (row for row in listed if row["uri"].endswith(".ipynb"))
    for terms in ({}, {"all": "file"}, {"all": "source"}):
        result = await editor.command("memlens.accept", cell | terms | {"reason": "Bought"})
        assert result["decided"] == 1 and still_open() == ["a.js", "b.js", "c.jsx"]
        await editor.command("memlens.restore", result)

    with pytest.raises(JsonRpcException, match="only with a reason"):
        await editor.command("memlens.accept", {"findings": listed, "reason": "-"})
    write(tmp_path, {"a.js": KILN.replace("return {", "return void {")})  # nobody has reviewed this
    result = await editor.command("memlens.accept", {"findings": listed, "reason": "Bought"})
    assert result["decided"] == 3 and still_open() == ["a.js"]
    assert (await editor.command("memlens.unaccept", {"findings": listed}))["removed"] == 3
    assert len(still_open()) == 4
    for bad, words in (("a.js", "is a list"), ([cell | {"fingerprint": "0"}], "have changed")):
        with pytest.raises(JsonRpcException, match=words):
            await editor.command("memlens.accept", {"findings": bad, "reason": "Bought"})


async def test_an_open_notebook_is_settled_from_a_cell_and_from_its_row(
    start_bare, tmp_path, index
):
    write(tmp_path, {"n.ipynb": notebook(("code", TIDES))})
    editor = await start_bare({"model": "none", "index": index})
    book, cell = (tmp_path / "n.ipynb").as_uri(), f"vscode-notebook-cell:{tmp_path}/n.ipynb#a"
    cells = [types.NotebookCell(types.NotebookCellKind.Code, cell)]
    editor.client.notebook_document_did_open(
        types.DidOpenNotebookDocumentParams(
            types.NotebookDocument(book, "jupyter-notebook", 1, cells),
            [types.TextDocumentItem(cell, "python", 1, TIDES)],
        )
    )
    (row,) = rows(await editor.command(AUDIT))
    accept = next(fix for fix in await editor.fixes(cell, 6) if fix.title.startswith("Accept"))
    for address in (row, literal_eval(accept.command)["arguments"][0]):
        await editor.until(lambda: editor.diagnostics(cell))
        result = await editor.command("memlens.accept", address | {"reason": "Bought"})
        await editor.until(lambda: not editor.diagnostics(cell))
        await editor.command("memlens.restore", result)


async def test_the_audit_runs_again_for_a_new_source_but_not_during_a_pause(
    start_bare, tmp_path, tmp_path_factory
):
    write(tmp_path, {"a.js": KILN})
    write(source := tmp_path_factory.mktemp("kiln"), {"kiln.js": KILN})
    editor = await start_bare({"model": "none"})
    assert (await editor.command(AUDIT))["copies"] == 0
    await editor.command("memlens.pause")
    add(data_dir() / "index", source)
    await editor.command("memlens.reload")
    await editor.until(lambda: editor.findings.restarted)
    await asyncio.sleep(0.5)
    assert (editor.findings.state, editor.findings.copies) == ("running", 0)
    await editor.command("memlens.resume")
    await editor.until(lambda: editor.findings.state == "done")
    assert editor.findings.copies == 1 and not editor.findings.restarted


async def test_a_command_that_cannot_be_done_gives_the_true_reason(start_bare, uri, tmp_path):
    editor = await start_bare({"model": "none"})
    editor.open(uri, KILN)
    await editor.settled(uri)
    assert editor.status["choice"] == "none" and "The model is off" in editor.status["message"]
    assert await titles(editor, uri, 1) == []
    notes = (tmp_path / "notes.txt").as_uri()
    for command, where, words in (
        ("explain", uri, "^The model is off"),
        ("regenerate", uri, "^The model is off"),
        ("sensitivity", uri, "^The model is off"),
        ("source", uri, "There is no index.*Add to the Index"),
        ("explain", notes, "^notes.txt is not open as code"),
    ):
        with pytest.raises(JsonRpcException) as refusal:
            await editor.command(f"memlens.{command}", {"uri": where, "line": 1})
        assert re.search(words, refusal.value.message)


@pytest.mark.parametrize(
    ("advice", "reworded"),
    [
        (
            "Free some, or use --device cpu.",
            'Free some, or use the setting memlens.device = "cpu".',
        ),
        ("Or give a folder to --model.", "Or give a folder to the setting memlens.model."),
        (
            "2 are similar. --similar lists them.",
            "2 are similar. The setting memlens.similar lists them.",
        ),
        ("Run `memlens calibrate --method pac`.", "Run `memlens calibrate --method pac`."),
        ("a--model/b is not --model-like", "a--model/b is not --model-like"),
    ],
)
def test_advice_names_settings_and_not_flags(advice, reworded):
    assert for_an_editor(advice) == reworded
