"""A file's comments and docstrings, found without a parser."""

import re
from functools import cache
from typing import NamedTuple

from memlens.syntax.grammarless import ROWS
from memlens.syntax.grammarless.scanning import layout_pattern
from memlens.syntax.lexicons import lexicon, plain_code

_DOCSTRING = r"""^[ \t]*[rRuU]?(?:\"\"\"[\s\S]*?(?:\"\"\"|\Z)|'''[\s\S]*?(?:'''|\Z))"""
_OTHER_COMMENTS = {"python": _DOCSTRING, "ruby": r"^=begin\b[\s\S]*?(?:^=end|\Z)"}


class Comment(NamedTuple):
    """One comment, or several with only blank space between, with their marks."""

    line: int  # its first, from 1
    text: str


def comments_in(text: str, language: str) -> tuple[list[Comment], str]:
    """Give the comments, and the text without them, whose lines keep their numbers."""
    spans: list[list[int]] = []
    for match in _pattern(language).finditer(text):
        if not match["comment"] or match[0] == "\\":
            continue
        if spans and not text[spans[-1][1] : match.start()].strip():
            spans[-1][1] = match.end()
        else:
            spans.append([*match.span()])
    comments, code = list[Comment](), list[str]()
    done, line = 0, 1
    for start, end in spans:
        line += text.count("\n", done, start)
        comments.append(Comment(line, text[start:end]))
        code += text[done:start], "\n" * (breaks := text.count("\n", start, end))
        done, line = end, line + breaks
    return comments, "".join([*code, text[done:]])


@cache
def _pattern(language: str) -> re.Pattern[str]:
    if language in ROWS:
        return layout_pattern(ROWS[language])
    rules = lexicon(language)
    comment = "|".join(filter(None, (_OTHER_COMMENTS.get(language), rules.comment)))
    # The look ahead spares most characters the trial of every alternative.
    opening = r"""(?=[#/=\\]|[\w$@]{0,2}#*["'`]|^[ \t]*[rRuU]?["'])"""
    pattern = f"{plain_code(language)}|{opening}(?:(?P<comment>{comment})|{rules.string})"
    return re.compile(pattern, re.MULTILINE)
