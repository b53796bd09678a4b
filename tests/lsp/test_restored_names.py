"""A renamed function gets its diagnostic after the first scores, and shows the expected names."""

from benchmarks.demo import renamed_function


async def test_a_renamed_function(default_models, editor, uri):
    editor.open(uri, renamed_function(wholly=True))
    await editor.until(lambda: uri in editor.published)
    assert not editor.diagnostics(uri)
    (diagnostic,) = await editor.until(lambda: editor.diagnostics(uri))
    assert "under other names" in diagnostic.message
    assert "would call `items` `obj`" in (await editor.hover(uri, 0, 20)).contents.value
    editor.configure(restore_names="never")
    await editor.until(lambda: not editor.diagnostics(uri))
