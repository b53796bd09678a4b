import pytest
from markdown_it import MarkdownIt

from memlens.lsp.uris import canonical, file_key
from memlens.report.markdown import code, escape


@pytest.mark.parametrize("key", [canonical, file_key])
def test_spellings_of_one_file_are_one_document(key):
    assert key("file:///c%3A/a%20%C3%A9.py") == key("file:///C:/a é.py") != key("file:///C:/b.py")


@pytest.mark.parametrize(
    "text",
    [
        "<script>x</script>",
        "`a``",
        "[a](command:b)",
        "![a](b)",
        "*a* _b_ &amp; \\",
        "<|endoftext|>",
    ],
)
def test_users_text_stays_text_in_markdown(text):
    for rendered, kind in ((escape(text), "text"), (code(text), "code_inline")):
        (inline,) = MarkdownIt().parseInline(rendered)
        assert [(child.type, child.content) for child in inline.children] == [(kind, text)]
