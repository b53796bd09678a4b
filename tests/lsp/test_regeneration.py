from lsprotocol import types

from tests import planted
from tests.planted import REWRITES


async def test_on_request_and_on_save_but_never_executing_in_an_untrusted_workspace(
    start_bare, tmp_path, reciting_models
):
    options = {"model": str(planted.adapter()), "execute": True, "trusted": False}
    editor, uri = await start_bare(options), (tmp_path / "a.js").as_uri()
    text = REWRITES["javascript"]

    def save(uri):
        params = types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(uri))
        editor.client.text_document_did_save(params)

    editor.open(uri, "")
    editor.change(uri, text)
    await editor.settled(uri)
    result = await editor.command("memlens.regenerate", {"uri": uri, "line": 1})
    assert (result["outcome"], result["original"]) == ("likely", text.rstrip())
    assert "grams += 86" in result["regenerated"]
    assert [diagnostic.code for diagnostic in editor.diagnostics(uri)] == ["functional"]

    editor.open(other := (tmp_path / "b.js").as_uri(), "")
    editor.change(other, text.replace("kilos", "mass"))
    save(other)
    editor.configure(regenerate_on_save="always")
    editor.change(uri, text.replace("kilos", "heft"))
    assert await editor.settled(uri) == []
    save(uri)
    await editor.until(lambda: editor.diagnostics(uri))
    # Saves are checked in turn, so the first would be done. By default, only a GPU checks one.
    assert bool(editor.diagnostics(other)) != editor.status["device"].startswith("cpu")

    editor.configure(regenerate_on_save="always", trusted=True)
    await editor.until(lambda: not editor.diagnostics(uri))
    await editor.command("memlens.regenerate", {"uri": uri, "line": 1})
    (diagnostic,) = editor.diagnostics(uri)
    assert "confirmed: it is equivalent on" in diagnostic.message
