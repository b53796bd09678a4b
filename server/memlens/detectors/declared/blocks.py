"""A comment's words, without its marks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from memlens.syntax.comments import Comment

# A longer line is taken in pieces, which bounds the work of every pattern on it.
_MAX_LINE_CHARACTERS = 1_000
_OPENING_MARKS = re.compile(r"""\s*+(?:[rRuU]?(?:\"\"\"|''')|=begin|=end|[/*#]++[!<]?)?""")
_CLOSING_MARKS = ("*/", '"""', "'''")
_ENCLOSED = re.compile(r"""/\*.*?(?:\*/|\Z)|(\"\"\"|''').*?(?:\1|\Z)|(?://|#)[^\n]*""", re.DOTALL)
# Its reason is the project's private remark, and no part of a notice on the same line.
_IGNORE_DIRECTIVE = re.compile(r"memlens:[ \t]*ignore(?![\w-]).*")
_HAS_WORDS = re.compile(r"\w")


@dataclass(frozen=True)
class Line:
    """The words on one line of a comment."""

    number: int
    words: str
    opening: int  # the line on which its comment opens. Another comment can go above that.


@dataclass(frozen=True)
class Block:
    """Comment lines with no blank line of the file between them."""

    lines: tuple[Line, ...]

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        """Make one block of several, each a paragraph or more."""
        lines = [*blocks[0].lines]
        for block in blocks[1:]:
            lines += replace(lines[-1], words=""), *block.lines
        return cls(tuple(lines))

    @cached_property
    def text(self) -> str:
        return "\n".join(line.words for line in self.lines)

    @cached_property
    def paragraphs(self) -> list[list[Line]]:
        runs = groupby(self.lines, key=lambda line: bool(line.words))
        return [list(lines) for has_words, lines in runs if has_words]

    def line_with(self, words: str) -> Line:
        """Find the first line that has these words, or else the first that has any."""
        having = (line for line in self.lines if words in " ".join(line.words.split()))
        return next(having, self.paragraphs[0][0])


def blocks_of(comment: Comment) -> Iterator[Block]:
    lines: list[Line] = []
    number, done = comment.line, 0
    pieces = [*_ENCLOSED.finditer(comment.text)]
    spans = [piece.span() for piece in pieces]
    if "=begin" in comment.text or not spans:
        spans = [(0, len(comment.text))]
    for start, end in spans:
        breaks = comment.text.count("\n", done, start)
        if breaks > 1:
            yield from _if_it_has_words(lines)
            lines = []
        opening = number + breaks
        for number, line in enumerate(comment.text[start:end].split("\n"), start=opening):
            lines += (Line(number, words, opening) for words in _words(line))
        done = end
    yield from _if_it_has_words(lines)


def _if_it_has_words(lines: list[Line]) -> Iterator[Block]:
    if any(line.words for line in lines):
        yield Block(tuple(lines))


def _words(line: str) -> list[str]:
    if "memlens:" in line:
        line = _IGNORE_DIRECTIVE.sub("", line).rstrip(" \t/#*-")
    line = line.rstrip()
    for mark in _CLOSING_MARKS:
        line = line.removesuffix(mark)
    words = _OPENING_MARKS.sub("", line, count=1).strip(" \t*|#")
    if not _HAS_WORDS.search(words):
        return [""]
    starts = range(0, len(words), _MAX_LINE_CHARACTERS)
    return [words[start : start + _MAX_LINE_CHARACTERS] for start in starts]
