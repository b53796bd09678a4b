"""A file's comments and docstrings, found without a parser."""

import re
from functools import cache
from typing import NamedTuple

from memlens.syntax.grammarless import ROWS
from memlens.syntax.grammarless.marks import with_marks_of_c
from memlens.syntax.grammarless.row import Row
from memlens.syntax.grammarless.scanning import layout_pattern
from memlens.syntax.lexicons import lexicon, plain_code

_DOCSTRING = r"""^[ \t]*[rRuU]?(?:\"\"\"[\s\S]*?(?:\"\"\"|\Z)|'''[\s\S]*?(?:'''|\Z))"""
_OTHER_COMMENTS = {"python": _DOCSTRING, "ruby": r"^=begin\b[\s\S]*?(?:^=end|\Z)"}


class Comment(NamedTuple):
    """One comment, or several with only blank space between, with their marks.

    In a language that has no grammar, those are rewritten as the marks of C.
    """

    line: int  # its first, from 1
    text: str


def comments_in(text: str, language: str) -> tuple[list[Comment], str]:
    """Give the comments, and the text without them, whose lines keep their numbers."""
    row, runs = ROWS.get(language), list[list[tuple[int, int]]]()
    for match in _pattern(language).finditer(text):
        if not match["comment"] or match[0] == "\\":
            continue
        if runs and not text[runs[-1][-1][1] : match.start()].strip():
            runs[-1].append(match.span())
        else:
            runs.append([match.span()])
    comments, code = list[Comment](), list[str]()
    done, line = 0, 1
    for run in runs:
        start, end = run[0][0], run[-1][1]
        line += text.count("\n", done, start)
        comments.append(Comment(line, _rewritten(text, run, row) if row else text[start:end]))
        code += text[done:start], "\n" * (breaks := text.count("\n", start, end))
        done, line = end, line + breaks
    return comments, "".join([*code, text[done:]])


def _rewritten(text: str, spans: list[tuple[int, int]], row: Row) -> str:
    pieces, done = list[str](), spans[0][0]
    for start, end in spans:
        pieces += text[done:start], with_marks_of_c(text[start:end], row)
        done = end
    return "".join(pieces)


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
