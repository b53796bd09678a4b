import asyncio

from lsprotocol import types

from tests import planted
from tests.planted import REWRITES


async def test_on_request_and_on_save_but_never_executing_in_an_untrusted_workspace(
    start, tmp_path
):
    options = {"model": str(planted.adapter()), "execute": True, "trusted": False}
    editor, uri = await start(options), (tmp_path / "a.js").as_uri()
    text = REWRITES["javascript"]

    def save():
        params = types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(uri))
        editor.client.text_document_did_save(params)

    editor.open(uri, "")
    editor.change(uri, text)
    await editor.settled(uri)
    result = await editor.command("memlens.regenerate", {"uri": uri, "line": 1})
    assert (result["outcome"], result["original"]) == ("likely", text.rstrip())
    assert "grams += 86" in result["regenerated"]
    assert [diagnostic.code for diagnostic in editor.diagnostics(uri)] == ["functional"]

    editor.change(uri, text.replace("kilos", "mass"))
    await editor.settled(uri)
    if editor.status["device"].startswith("cpu"):  # by default, only a GPU checks on save
        editor.states.clear()
        save()
        await asyncio.sleep(1)
        assert (
            "busy" not in editor.states
        )  # which a check announces as it starts, long before it ends
        assert not editor.diagnostics(uri)

    editor.configure(regenerate_on_save="always", trusted=True)
    editor.change(uri, text.replace("kilos", "heft"))
    save()
    (diagnostic,) = await editor.until(lambda: editor.diagnostics(uri))
    assert "busy" in editor.states
    assert "confirmed: it is equivalent on" in diagnostic.message
