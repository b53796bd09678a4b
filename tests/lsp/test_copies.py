from lsprotocol import types

from memlens.base.storage import data_dir
from tests.copies.samples import KILN, MIT, add, indexed, renamed
from tests.support import audit, write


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
