"""Changes that leave a function's behaviour alone."""

import re
from collections.abc import Callable
from dataclasses import replace
from textwrap import dedent

from memlens.syntax.masks.lexemes import Kind, lexemes
from memlens.syntax.renaming import new_names, renamed
from memlens.syntax.scopes import local_variables
from memlens.syntax.snippets import Snippet, parse_snippet

_INDENT = re.compile(r"^[ \t]+(?=\S)", re.MULTILINE)
_GONE = "\0"


def reindented(snippet: Snippet) -> Snippet:
    """At the left margin, in steps of four spaces, or of two if it had four."""
    text = dedent(snippet.text.expandtabs(8))
    step = min((len(indent) for indent in _INDENT.findall(text) if len(indent) > 1), default=4)
    other = 2 if step == 4 else 4
    return replace(snippet, text=_INDENT.sub(lambda m: " " * (len(m[0]) * other // step), text))


def without_comments(snippet: Snippet) -> Snippet:
    """Python's docstrings go too."""
    text = snippet.text
    for lexeme in sorted(lexemes(parse_snippet(snippet)), key=lambda lexeme: -lexeme.start):
        is_alone = not text[: lexeme.start].rpartition("\n")[2].strip()
        is_docstring = (
            snippet.language.name == "python" and is_alone and lexeme.text.endswith('"""')
        )
        if lexeme.kind == Kind.COMMENT or is_docstring:
            text = text[: lexeme.start] + _GONE + text[lexeme.start + len(lexeme.text.rstrip()) :]
    text = re.sub(rf"(?m)^[ \t]*{_GONE}[ \t]*\n|[ \t]*{_GONE}", "", text)
    return replace(snippet, text=text)


def with_other_names(snippet: Snippet) -> Snippet:
    variables = local_variables(snippet)
    names = new_names(variables, snippet.text, seed=0)
    return replace(snippet, text=renamed(snippet.text, variables, names))


DISGUISES: dict[str, Callable[[Snippet], Snippet]] = {
    "Re-indented": reindented,
    "Without comments": without_comments,
}
