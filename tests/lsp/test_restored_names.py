"""A renamed function gets its diagnostic after the first scores, and shows the expected names."""

from benchmarks.demo import renamed_function


async def test_a_renamed_function(start, uri, tmp_path_factory, monkeypatch):
    text = renamed_function(wholly=True)
    # Names that another test has cached would come at once, with the first scores.
    monkeypatch.setenv("MEMLENS_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    editor = await start()
    editor.open(uri, text)
    await editor.until(lambda: uri in editor.published)
    assert not editor.diagnostics(uri)
    (diagnostic,) = await editor.until(lambda: editor.diagnostics(uri))
    assert "under other names" in diagnostic.message
    assert "would call `items` `obj`" in (await editor.hover(uri, 0, 20)).contents.value
    editor.configure(restore_names="never")
    await editor.until(lambda: not editor.diagnostics(uri))
