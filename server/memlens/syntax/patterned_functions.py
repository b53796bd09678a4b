"""The functions of a language that has no grammar.

Its row says how one starts. It ends where its braces close, where its indentation ends, or at the
row's own pattern. A wrong span loses no code: it changes how a finding is named, and how much of a
function a short match is thought to cover.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import accumulate

from memlens.syntax.definitions import Definition, spanning
from memlens.syntax.functions import Function, outermost
from memlens.syntax.grammarless import ROWS
from memlens.syntax.grammarless.row import Row
from memlens.syntax.grammarless.scanning import non_code
from memlens.syntax.ignores import ignores_by_comments
from memlens.syntax.languages import Language

# These lines belong to a function though they are indented no further than its first.
_CONTINUES = re.compile(
    r"[)\]{=|]|(?i:where|else|rescue|ensure|catch|after|begin|is|as|exception)\b(?! *+[:=])"
)
_CLOSES = re.compile(r"\}|(?i:end(?:function|task)?)\b")
# A body opens within this many characters of its function's start.
_MAX_SIGNATURE_CHARACTERS = 2_000
_BRACE = re.compile(r"[{}]")
_SIGNATURE_MARK = re.compile(r"[(){;]")


def patterned_functions(language: Language, text: str) -> list[Function]:
    """Find a text's functions, in order. No two share a line."""
    row = ROWS[language.name]
    layout, functions = _Layout(text, row), list[Function]()
    found = [*layout.definitions()]
    taken = 0
    for definition in outermost(found if row.has_braces else _with_clauses_joined(found, text)):
        start, label = definition.start, definition.label
        body = text[start : definition.end].rstrip()
        first = layout.line_of(start) + 1
        ignores = ignores_by_comments(text, layout.code, start, label[1], taken)
        signature = 0, definition.signature[1] - start
        name, last = text[slice(*label)], first + body.count("\n")
        functions.append(
            Function(name, language, body, start, label, first, last, ignores, signature)
        )
        taken = start + len(body)
    return functions


def _with_clauses_joined(definitions: list[Definition], text: str) -> list[Definition]:
    """A function's type and its clauses each start with its name, as in Haskell and Elixir."""
    joined: list[Definition] = []
    for new in definitions:
        old = joined[-1] if joined else None
        is_namesake = old and text[slice(*old.label)] == text[slice(*new.label)]
        if old and is_namesake and old.end <= new.start and not text[old.end : new.start].strip():
            joined[-1] = replace(old, end=new.end, code_size=old.code_size + new.code_size)
        else:
            joined.append(new)
    return joined


class _Layout:
    """A text's lines, their indentation and its braces. Lines count from 0."""

    def __init__(self, text: str, row: Row) -> None:
        self._text, self._row = text, row
        self.code, self._lines = _blanked(text, row)
        self._starts = [*accumulate((len(line) + 1 for line in self._lines), initial=0)]
        self._closings = _closings(self.code) if row.has_braces else {}
        self._ends = _indented_ends(self._lines)

    def line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def definitions(self) -> Iterator[Definition]:
        heads = [*_head_pattern(self._row).finditer(self.code)]
        starts = [*(head.start() for head in heads), len(self.code)]
        for head, following in zip(heads, starts[1:], strict=True):
            first = self.line_of(head.start())
            body, last = self._line_end(first), self._ends.get(first, first)
            if self._row.ending:
                last = self._last_by_pattern(head.end(), following)
            elif self._row.has_braces:
                brace = self._opening_brace(head, self._line_end(last))
                if brace is not None:
                    closing = self._closings.get(brace, brace)
                    body, last = brace + 1, max(last, self.line_of(closing))
            label = head.span(head.lastindex or 0)
            yield spanning(head.start(), self._line_end(max(first, last)), label, body)

    def _line_end(self, line: int) -> int:
        return self._starts[line + 1] - 1

    def _opening_brace(self, head: re.Match[str], limit: int) -> int | None:
        """Find the brace that opens a body. A declaration or a mere expression has none."""
        if head[0].endswith("{"):
            return head.end() - 1
        depth, limit = 0, min(limit, head.start() + _MAX_SIGNATURE_CHARACTERS)
        for mark in _SIGNATURE_MARK.finditer(self.code, head.start(), limit):
            if mark[0] in "()":
                depth += 1 if mark[0] == "(" else -1
            elif depth == 0:
                return mark.start() if mark[0] == "{" else None
        return None

    def _last_by_pattern(self, start: int, following: int) -> int:
        """Give the line of the row's ending, or else the last of code before the next function."""
        if ending := re.compile(self._row.ending, re.M).search(self._text, start, following):
            return self.line_of(ending.end() - 1)
        return self.line_of(start + len(self.code[start:following].rstrip()) - 1)


@cache
def _head_pattern(row: Row) -> re.Pattern[str]:
    return re.compile(rf"^[ \t]*+(?:{row.function})", re.MULTILINE)


def _blanked(text: str, row: Row) -> tuple[str, list[str]]:
    """Give the code and its lines. A string leaves quotes only on its first line and at its end.

    So the lines within one, which may start at the margin, do not seem to end a function.
    """
    pieces, done = list[str](), 0
    for start, end, is_comment in non_code(text, row):
        lines = [" " * len(line) for line in text[start:end].split("\n")]
        if not is_comment:
            lines[0] = '"' * len(lines[0])
            if len(lines) > 1 and lines[-1]:
                lines[-1] = lines[-1][1:] + "\0"
        pieces += text[done:start], "\n".join(lines)
        done = end
    code = "".join([*pieces, text[done:]]).replace("\ufeff", " ")
    return code, code.split("\n")


def _closings(code: str) -> dict[int, int]:
    """Give the offset of each opening brace's partner."""
    closings, open_braces = {}, list[int]()
    for brace in _BRACE.finditer(code):
        if brace[0] == "{":
            open_braces.append(brace.start())
        elif open_braces:
            closings[open_braces.pop()] = brace.start()
    return closings


def _indented_ends(lines: list[str]) -> dict[int, int]:
    """For each line of code, give the last line of what it opens."""
    ends: dict[int, int] = {}
    open_lines: list[int] = []
    depths: list[int] = []  # of those, in rising order
    previous = 0
    for number, line in enumerate(lines):
        words = line.lstrip()
        if not words or words[0] == "#":  # a directive for the preprocessor stands at the margin
            continue
        if words[0] != "\0":  # or else it ends a string
            depth = len(line[: -len(words)].expandtabs(4))
            level = bisect_left(depths, depth)
            has_level = level < len(depths) and depths[level] == depth
            is_continued = has_level and bool(_CONTINUES.match(words))
            is_closed = has_level and bool(_CLOSES.match(words))
            ends.update(dict.fromkeys(open_lines[level:], previous))
            if is_closed:
                ends[open_lines[level]] = number
            del open_lines[level + is_continued :], depths[level + is_continued :]
            if not is_continued:
                open_lines.append(number)
                depths.append(depth)
        previous = number
    return ends | dict.fromkeys(open_lines, previous)
