import json

import pytest
from lsprotocol import types

from tests.lsp.conftest import traced
from tests.samples import FRESH_JAVASCRIPT, FRESH_PYTHON, numbered
from tests.support import audit, write

TINY = {"model": "pythia-70m", "reference": ["pythia-160m"]}


def span(line, start, end):
    return types.Range(types.Position(line, start), types.Position(line, end))


async def test_a_memorized_function_is_flagged_until_it_is_replaced(start, uri, known):
    editor = await start(experimental=None)
    editor.open(uri, known)
    (diagnostic,) = await editor.until(lambda: editor.diagnostics(uri))
    assert (diagnostic.source, diagnostic.code) == ("memlens", "membership")
    assert diagnostic.range == span(0, 2, 7)
    assert diagnostic.code_description.href.endswith("findings.md")
    hover = (await editor.hover(uri, 0, 25)).contents.value
    assert all(part in hover for part in ("pythia-410m (target)", "pythia-160m (reference)"))
    assert "Weight" in hover and "may have memorized this function: about 1 in" in hover

    editor.change(uri, FRESH_JAVASCRIPT)
    await editor.until(lambda: not editor.diagnostics(uri))
    while "Not scored yet" in (hover := (await editor.hover(uri, 1, 9)).contents.value):
        pass
    assert "Not flagged" in hover and not editor.diagnostics(uri)


@pytest.mark.parametrize(
    ("encoding", "x", "width"), [("utf-8", 16, 4), ("utf-16", 13, 2), ("utf-32", 12, 1)]
)
async def test_hover_finds_the_same_token_in_every_encoding(start, encoding, x, width):
    editor = await start(general=types.GeneralClientCapabilities(position_encodings=[encoding]))
    editor.open("untitled:One", FRESH_PYTHON, "python")
    await editor.until(lambda: "untitled:One" in editor.published)
    hover = await editor.hover("untitled:One", 1, x)
    assert '`" x"`' in hover.contents.value and hover.range == span(1, x - 1, x + 1)
    emoji = await editor.hover("untitled:One", 1, x - 4)
    assert '`"😋"`' in emoji.contents.value and emoji.range == span(1, x - 3 - width, x - 3)


async def test_findings_follow_awkward_edits(editor, uri, known, memorized):
    above = '\f\n  var s = "\u2028";\r\n'
    editor.open(uri, above + known)
    await editor.until(lambda: editor.lines(uri) == [2])
    editor.change(uri, above + "  function half(a) {\n    if (a {\n\n" + known)
    await editor.until(lambda: editor.lines(uri) == [5])
    editor.close(uri)
    await editor.until(lambda: not editor.diagnostics(uri))
    editor.open(uri, memorized["_.reduce"])  # the same version number, and other text
    await editor.until(lambda: [d.range for d in editor.diagnostics(uri)] == [span(0, 2, 10)])


async def test_hover_always_answers(editor, uri):
    editor.open(uri, "")
    editor.open("untitled:Two", "function f() {}")
    editor.open("untitled:Three", FRESH_JAVASCRIPT.rstrip())
    await editor.until(lambda: "untitled:Three" in editor.published)
    assert await editor.hover(uri, 0, 0) is await editor.hover("untitled:Unopened", 3, 3) is None
    assert "Too short" in (await editor.hover("untitled:Two", 0, 15)).contents.value
    assert '`"}"`' in (await editor.hover("untitled:Three", 99, 0)).contents.value


async def test_an_edit_scores_one_function_of_fifty_and_a_move_scores_none(
    start_bare, tmp_path, random_models, empty_cache
):
    editor, uri = await start_bare(random_models), (tmp_path / "a.py").as_uri()
    functions = [numbered(number) for number in range(50)]
    editor.open(uri, "\n".join(functions), "python")
    await editor.settled(uri)
    opened = traced()
    assert len(opened) == 50 * 2  # the target and the reference

    for digits in ("1", "12", "123"):  # only the last keystroke of a burst is scored
        functions[20] = numbered(20).replace("* 23", f"* 23{digits}")
        editor.change(uri, "\n".join(functions))
    await editor.settled(uri)
    edited = traced()
    assert len(edited - opened) == 1 * 2

    editor.change(uri, "\n".join([*functions[5:], *functions[:5]]))
    await editor.settled(uri)
    assert traced() == edited


async def test_the_quick_fixes(editor, uri, known, tmp_path):
    editor.open(uri, known)
    await editor.until(lambda: editor.diagnostics(uri))
    document = types.TextDocumentIdentifier(uri)
    (lens,) = await editor.client.text_document_code_lens_async(types.CodeLensParams(document))
    assert "about 1 in" in lens.command.title
    explained = await editor.command(lens.command.command, *lens.command.arguments)
    assert "| line | token | pythia-410m | pythia-160m |" in explained["markdown"]

    params = types.CodeActionParams(document, span(0, 3, 3), types.CodeActionContext([]))
    accept, until, ignore, *_ = await editor.client.text_document_code_action_async(params)
    assert accept.title.startswith("Accept this membership finding")
    assert until.title.startswith("Accept it until")
    (edit,) = ignore.edit.changes[uri]
    editor.change(uri, edit.new_text + known)
    await editor.until(lambda: not editor.diagnostics(uri))
    editor.change(uri, known)
    await editor.until(lambda: editor.diagnostics(uri))

    await editor.command("memlens.accept", lens.command.arguments[0] | {"reason": "[a](b) <i>"})
    await editor.until(lambda: not editor.diagnostics(uri))
    assert r"Accepted (\[a\](b) \<i\>)" in (await editor.hover(uri, 0, 3)).contents.value
    write(tmp_path, {"moved.js": known})
    assert audit("moved.js")["summary"]["accepted"] == 1

    write(tmp_path, {".memlens-baseline.json": json.dumps({"format": 1, "accepted": []})})
    assert await editor.until(lambda: editor.diagnostics(uri))


async def test_the_heat_map_leaves_pruned_tokens_out(editor, uri, known):
    editor.open(uri, known)
    await editor.until(lambda: editor.diagnostics(uri))
    request = editor.client.protocol.send_request_async
    heat = await request("memlens/heatMap", {"textDocument": {"uri": uri}})
    spans = [token.range for token in heat.tokens]
    texts = [known.split("\n")[s.start.line][s.start.character : s.end.character] for s in spans]
    assert all(any(map(str.isalnum, text)) and text == text.strip() for text in texts)
    assert {0, 3} <= {token.level for token in heat.tokens}


@pytest.mark.parametrize("refreshes", [False, True])
async def test_a_client_that_pulls_is_not_pushed_to(start, uri, known, refreshes):
    diagnostics = types.DiagnosticWorkspaceClientCapabilities(refresh_support=refreshes)
    editor = await start(workspace=types.WorkspaceClientCapabilities(diagnostics=diagnostics))
    editor.open(uri, known)
    params = types.DocumentDiagnosticParams(types.TextDocumentIdentifier(uri))
    report = await editor.client.text_document_diagnostic_async(params)
    if not report.items:
        await editor.until(lambda: editor.client.diagnostic_refresh_count)
        report = await editor.client.text_document_diagnostic_async(params)
    assert len(report.items) == 1 and not editor.diagnostics(uri)


async def test_findings_follow_a_notebook_cell(editor, tmp_path, known):
    book, first, second = (tmp_path / "n.ipynb").as_uri(), "cell:n#1", "cell:n#2"
    cells = {uri: types.NotebookCell(types.NotebookCellKind.Code, uri) for uri in (first, second)}

    def change(**parts):
        event = types.NotebookDocumentChangeEvent(cells=types.NotebookDocumentCellChanges(**parts))
        identifier = types.VersionedNotebookDocumentIdentifier(2, book)
        editor.client.notebook_document_did_change(
            types.DidChangeNotebookDocumentParams(identifier, event)
        )

    def restructure(start, count, uris, **sync):
        array = types.NotebookCellArrayChange(start, count, [cells[uri] for uri in uris])
        change(structure=types.NotebookDocumentCellChangeStructure(array, **sync))

    def reopen_as(language):
        item = types.TextDocumentItem(second, language, 1, known)
        restructure(
            0, 1, [second], did_open=[item], did_close=[types.TextDocumentIdentifier(second)]
        )

    items = [
        types.TextDocumentItem(first, "python", 1, "%time x = 1\n"),
        types.TextDocumentItem(second, "javascript", 1, known),
    ]
    document = types.NotebookDocument(book, "jupyter-notebook", 1, list(cells.values()))
    editor.client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(document, items))
    await editor.until(lambda: editor.lines(second) == [0])
    assert (await editor.command("memlens.auditWorkspace"))["findings"][0]["cell"] == 2

    restructure(0, 2, [second, first])
    await editor.until(lambda: editor.findings.findings[0].cell == 1)
    typed = types.TextDocumentContentChangePartial(span(0, 0, 0), "// a note\n")
    identifier = types.VersionedTextDocumentIdentifier(2, second)
    change(text_content=[types.NotebookDocumentCellContentChanges(identifier, [typed])])
    await editor.until(lambda: editor.lines(second) == [1])
    reopen_as("cobol")
    await editor.until(lambda: not editor.diagnostics(second))
    reopen_as("javascript")
    await editor.until(lambda: editor.lines(second) == [0])
    assert not editor.diagnostics(first)
