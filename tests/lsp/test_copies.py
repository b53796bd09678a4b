from ast import literal_eval

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from memlens.base.storage import data_dir
from tests.copies.samples import KILN, MIT, add, indexed, renamed
from tests.copies.test_deciding import GLAZE
from tests.copies.test_rewrites import BREW, PORT
from tests.support import audit, commit, git, write


async def test_a_paste_gets_a_diagnostic_a_hover_and_its_source(start_bare, uri, tmp_path_factory):
    index = indexed(tmp_path_factory.mktemp("home"), kiln={"[a](b).js": KILN, "LICENSE": MIT})
    hover = types.HoverClientCapabilities(content_format=[types.MarkupKind.Markdown])
    editor = await start_bare(
        {"model": "none", "index": str(index)},
        text_document=types.TextDocumentClientCapabilities(hover=hover),
    )
    editor.open(uri, "start();\n")
    assert await editor.settled(uri) == []
    editor.change(uri, "start();\n" + renamed("kiln.js"))
    (diagnostic,) = await editor.settled(uri)
    assert (diagnostic.code, diagnostic.range.start.line) == ("copied", 1)
    assert "kiln" in diagnostic.message and "MIT" in diagnostic.message
    shown = (await editor.hover(uri, 3, 8)).contents.value
    assert "The Harbour Project" in shown and "[a](b)" not in shown
    assert await editor.hover(uri, 0, 2) is None
    source = await editor.command("memlens.source", {"uri": uri, "line": 3})
    assert source["text"] == KILN.strip() and source["source"]["licence"] == "MIT"
    assert not editor.process.children()


async def test_a_port_s_comparison_marks_what_is_shared(start_bare, tmp_path, tmp_path_factory):
    index = indexed(tmp_path_factory.mktemp("sources"), brewery={"brew.py": BREW})
    editor = await start_bare({"model": "none", "index": str(index)})
    editor.open(uri := (tmp_path / "brew.go").as_uri(), "package brew\n" + PORT)
    (diagnostic,) = await editor.settled(uri)
    assert "a port of brewery" in diagnostic.message
    source = await editor.command("memlens.source", {"uri": uri, "line": 3})

    def marked(part):
        lines, ranges = source[part].split("\n"), source["shared"][part]
        ends = ((one["start"], one["end"]) for one in ranges)
        return [lines[a["line"]][a["character"] : b["character"]] for a, b in ends]

    assert "AddRiceHulls" in marked("original") and "add_rice_hulls" in marked("text")
    assert source["language"] == "python" and "return" not in marked("text")


async def test_a_new_index_is_noticed_and_the_audit_is_the_command_line_s(
    start_bare, uri, tmp_path, tmp_path_factory
):
    write(tmp_path, {"app.js": KILN, "other.js": renamed("kiln.js")})
    editor = await start_bare({"model": "none"})
    editor.open(uri, KILN)
    assert await editor.settled(uri) == [] and editor.status["sources"] == 0
    write(source := tmp_path_factory.mktemp("kiln"), {"kiln.js": KILN})
    add(data_dir() / "index", source)
    await editor.until(lambda: editor.diagnostics(uri))
    await editor.command("memlens.auditWorkspace")
    await editor.until(lambda: editor.findings and editor.findings.state == "done")
    assert editor.findings.copies == audit("--model", "none")["summary"]["copies"] == 2


def places(editor, which="findings"):
    rows = getattr(editor.findings, which) if editor.findings else ()
    return sorted("/".join(row.uri.split("/")[-2:]) for row in rows)


async def test_the_audit_follows_the_disk_with_no_word_from_the_client(
    start_bare, tmp_path, tmp_path_factory
):
    index = indexed(tmp_path_factory.mktemp("home"), kiln={"kiln.js": KILN, "LICENSE": MIT})
    commit(tmp_path, {"old/a.js": KILN, "old/b.js": "start();\n"})
    editor = await start_bare({"model": "none", "index": str(index)})
    await editor.command("memlens.auditWorkspace")
    (tmp_path / "old").rename(tmp_path / "new")
    await editor.until(lambda: places(editor) == ["new/a.js"])
    write(tmp_path, {"new/b.js": KILN, "new/c.js": KILN, "new/a.js": ""})
    await editor.until(lambda: places(editor) == ["new/b.js", "new/c.js"])
    assert editor.diagnostics((tmp_path / "new/c.js").as_uri())[0].message.startswith("kilnCurve: ")
    git(tmp_path, "stash", "--include-untracked")
    await editor.until(lambda: places(editor) == ["old/a.js"] and not editor.findings.changedFiles)
    await editor.command("memlens.clearAudit")
    await editor.until(lambda: editor.findings.state == "none")


async def test_the_audit_keeps_text_that_was_never_saved_and_drops_a_deleted_file(
    start_bare, tmp_path, tmp_path_factory
):
    index = indexed(tmp_path_factory.mktemp("home"), kiln={"kiln.js": KILN, "LICENSE": MIT})
    write(tmp_path, {"src/deleted.js": KILN})
    editor = await start_bare({"model": "none", "index": str(index)})
    deleted, new, saved = (tmp_path / f"src/{name}.js" for name in ("deleted", "new", "saved"))
    for uri in (deleted.as_uri(), new.as_uri(), saved.as_uri(), "untitled:One"):
        editor.open(uri, KILN)
    assert (await editor.command("memlens.auditWorkspace"))["copies"] == 4

    write(tmp_path, {"src/saved.js": KILN})
    identifier = types.TextDocumentIdentifier(saved.as_uri())
    editor.client.text_document_did_save(types.DidSaveTextDocumentParams(identifier))
    await editor.hover(saved.as_uri(), 0, 0)  # the server has now heard of the save
    saved.unlink()
    deleted.unlink()
    write(tmp_path, {"src/later.js": KILN})
    await editor.until(lambda: "src/later.js" in places(editor))
    assert places(editor) == ["src/later.js", "src/new.js", "untitled:One"]
    assert (await editor.command("memlens.auditWorkspace"))["copies"] == 3

    editor.close(new.as_uri())
    editor.close("untitled:One")
    await editor.until(lambda: places(editor) == ["src/later.js"])


async def test_an_acceptance_is_listed_taken_back_pruned_and_restored(
    start_bare, uri, tmp_path, tmp_path_factory
):
    index = indexed(tmp_path_factory.mktemp("home"), kiln={"kiln.js": KILN, "LICENSE": MIT})
    write(tmp_path, {"app.js": KILN})
    editor = await start_bare({"model": "none", "index": str(index)})
    editor.open(uri, KILN)
    await editor.command("memlens.auditWorkspace")
    given = {"uri": uri, "line": 1, "code": "copied", "reason": "Ours"}
    entry = await editor.command("memlens.accept", given)
    await editor.until(lambda: places(editor, "accepted") and not places(editor))
    stored = (tmp_path / ".memlens-baseline.json").read_text()
    removal = await editor.command("memlens.unaccept", entry | {"uri": uri})
    await editor.until(lambda: places(editor) and editor.diagnostics(uri))
    await editor.command("memlens.restore", removal)
    assert (await editor.command("memlens.prune"))["removed"] == 0
    write(tmp_path, {"app.js": ""})
    removal = await editor.command("memlens.prune")
    assert removal["removed"] == 1
    await editor.command("memlens.restore", removal)
    assert (tmp_path / ".memlens-baseline.json").read_text() == stored


async def test_requests_without_parameters_are_answered(start_bare):
    editor = await start_bare({"model": "none"})
    default, *_ = await editor.client.protocol.send_request_async("memlens/models")
    assert default["detection"]["overall"] > 0.1 and default["totalDownloadGb"] == 1.6


async def test_quick_fixes_asked_for_straight_after_a_paste_include_its_own(
    start_bare, uri, tmp_path_factory
):
    index = indexed(tmp_path_factory.mktemp("home"), kiln={"kiln.js": KILN, "LICENSE": MIT})
    editor = await start_bare({"model": "none", "index": str(index)})
    editor.open(uri, "start();\n")
    await editor.settled(uri)
    editor.change(uri, KILN)
    start = types.Position(0, 4)
    actions = await editor.client.text_document_code_action_async(
        types.CodeActionParams(
            types.TextDocumentIdentifier(uri),
            types.Range(start, start),
            types.CodeActionContext([]),
        )
    )
    assert actions[0].title == "Attribute to kiln (MIT)"


async def test_files_that_no_model_scores_have_the_command_line_s_copies(
    start_bare, tmp_path, tmp_path_factory
):
    index = indexed(tmp_path_factory.mktemp("home"), kiln={"kiln.js": KILN, "LICENSE": MIT})
    files = {
        "src/generated.js": f"// @generated\n{KILN}",
        "src/long.js": f'{KILN}logo = "{"QUJD" * 3_000}";\n',
        "src/nul.js": f"// \0\n{KILN}",
        "node_modules/a.js": KILN,
    }
    commit(tmp_path, files)
    findings = audit("--model", "none", "--index", index)["findings"]
    expected = {f["path"]: f["fingerprint"] for f in findings}
    assert expected.keys() == files.keys()
    editor = await start_bare({"model": "none", "index": str(index)})
    for name, text in files.items():
        editor.open(uri := (tmp_path / name).as_uri(), text)
        assert [diagnostic.code for diagnostic in await editor.settled(uri)] == ["copied"]
        assert await editor.hover(uri, 3, 8)
        editor.close(uri)
    report = await editor.command("memlens.auditWorkspace")
    found = {"/".join(f["uri"].split("/")[-2:]): f["fingerprint"] for f in report["findings"]}
    assert found == expected and report["skipped"] == []


async def test_a_missing_or_damaged_index_is_an_error_until_it_is_whole(
    start_bare, uri, tmp_path_factory
):
    home = tmp_path_factory.mktemp("home")
    editor = await start_bare({"model": "none", "index": str(home / "index")})
    editor.open(uri, KILN)
    await editor.until(lambda: editor.status.get("state") == "failed")
    with pytest.raises(JsonRpcException, match="has no index"):
        await editor.command("memlens.auditWorkspace")
    index = indexed(home, kiln={"kiln.js": KILN, "LICENSE": MIT})
    await editor.until(lambda: editor.diagnostics(uri) and editor.status["state"] == "ready")
    (home / "junk").write_bytes(b"not a database" * 99)
    (home / "junk").replace(index / "catalog.sqlite")
    await editor.until(lambda: editor.status["state"] == "failed")
    assert "damaged" in editor.status["message"]


@pytest.fixture
def pottery(tmp_path_factory):
    """The index of a source with two files."""
    files = {"kiln.js": KILN, "glaze.js": GLAZE, "LICENSE": MIT}
    return indexed(tmp_path_factory.mktemp("home"), kiln=files)


def listed(editor, which, field):
    rows = getattr(editor.findings, which) if editor.findings else ()
    return [getattr(row, field, None) for row in rows]


async def test_each_decision_is_a_quick_fix_and_can_be_undone(start_bare, uri, tmp_path, pottery):
    write(tmp_path, {"app.js": KILN, "twin.js": KILN})
    editor = await start_bare({"model": "none", "index": str(pottery)})
    editor.open(uri, KILN)
    await editor.command("memlens.auditWorkspace")
    start = types.Position(0, 4)
    actions = await editor.client.text_document_code_action_async(
        types.CodeActionParams(
            types.TextDocumentIdentifier(uri),
            types.Range(start, start),
            types.CodeActionContext([]),
        )
    )
    # The test's client takes an action for a command, and gives its command as a string.
    commands = {action.title: literal_eval(action.command) for action in actions if action.command}
    fixes = {title: c["arguments"][0] | {"reason": "Ours"} for title, c in commands.items()}
    with pytest.raises(JsonRpcException, match="memlens accept` with --until"):
        await editor.command("memlens.accept", fixes["Accept it until a date…"])
    dismissal = fixes["Mark it as not a copy…"]
    assert (await editor.command("memlens.accept", dismissal))["twins"] == ["twin.js:1"]
    await editor.until(lambda: listed(editor, "accepted", "decision") == ["not_a_copy"] * 2)

    correction = {"notACopy": False, "source": "pkg:npm/oven@1", "licence": "GPL-3.0-only"}
    result = await editor.command("memlens.accept", dismissal | correction)
    await editor.until(lambda: listed(editor, "findings", "severity") == ["warning"] * 2)
    assert "oven 1 (GPL-3.0-only)" in editor.diagnostics(uri)[0].message
    await editor.command("memlens.restore", result)
    await editor.until(lambda: listed(editor, "accepted", "decision") == ["not_a_copy"] * 2)

    await editor.command("memlens.accept", dismissal | {"until": "2001-02-03"})
    await editor.until(lambda: listed(editor, "findings", "expired") == [True] * 2)
    with pytest.raises(JsonRpcException, match="not a date"):
        await editor.command("memlens.accept", dismissal | {"until": "soon"})


async def test_all_of_a_file_s_or_a_source_s_findings_are_accepted(
    start_bare, uri, tmp_path, pottery
):
    write(tmp_path, {"app.js": KILN, "closed.js": GLAZE})
    editor = await start_bare({"model": "none", "index": str(pottery)})
    editor.open(uri, KILN)
    given = {"uri": uri, "line": 1, "code": "copied", "reason": "Bought"}
    for extent, count in (("file", 1), ("source", 2)):
        result = await editor.command("memlens.accept", given | {"all": extent})
        report = audit("--model", "none", "--index", pottery)
        assert result["decided"] == report["summary"]["accepted"] == count
        await editor.command("memlens.restore", result)


async def test_a_notice_file_is_followed(start_bare, uri, tmp_path, pottery):
    editor = await start_bare({"model": "none", "index": str(pottery)})
    editor.open(uri, KILN)
    assert await editor.settled(uri)
    write(tmp_path, {"NOTICE": "kiln (MIT)"})
    await editor.until(lambda: not editor.diagnostics(uri))
    write(tmp_path, {"NOTICE": ""})
    await editor.until(lambda: editor.diagnostics(uri))
