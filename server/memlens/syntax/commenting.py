"""Where lines of comment can go without changing the program.

The syntax tree suggests places, and the text is then parsed again with the comments in it. All of a
file's comments are tried in one parse, so the work does not grow with their number.
Where a language has no grammar, its patterns stand in for the tree.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from tree_sitter import Node

from memlens.syntax import jsx
from memlens.syntax.languages import Language
from memlens.syntax.outline import Outline
from memlens.syntax.parsing import is_too_deep, parse_bytes
from memlens.syntax.patterned_program import PatternedProgram, line_starts

_COMMENT_NODE = re.compile(r" \((?:line_)?comment\)")
_STRING_NODE = re.compile(r"string|heredoc")
# Other nodes in which a line of comment would be text.
_TEXT_NODE = re.compile(r"comment|regex|jsx_element|uninterpreted")
# These work only on a file's or a cell's first lines.
_PINNED = re.compile(
    r"(?:(?:[^\n]*\n)?[ \t]*#[^\n]*coding[ \t]*[:=]|#!|%%|[ \t]*(?:#|/[/*])[^\n]*-\*-)[^\n]*",
    re.IGNORECASE,
)
# Go compiles the comment above this line as C.
_CGO_IMPORT = re.compile(r'^import "C"', re.MULTILINE)
# How far beyond some lines to look for the end of a literal or a macro.
_MAX_LINES_AWAY = 40


class Insertion(NamedTuple):
    """Whole lines to add to a text."""

    line: int  # from 1: the text goes before it, or after the last line if there is no such line
    text: str


class Enclosure(NamedTuple):
    """Comments to put before and after some lines."""

    first: int
    last: int
    head: Sequence[str]
    foot: Sequence[str]


class Placed(NamedTuple):
    """Where an enclosure's comments go."""

    head: Insertion
    foot: Insertion


def above(
    outline: Outline, line: int, comments: Sequence[str], *, reach: int = 0
) -> Insertion | None:
    """Put comments just above a line, if they would be comments there.

    In the midst of JSX's text they go above that text, if that is within `reach` lines.
    """
    return _Program(outline).above(line, comments, reach) if outline.language else None


def around(outline: Outline, enclosures: Sequence[Enclosure]) -> list[Placed | None]:
    """Put each enclosure's comments as near to its lines as is safe. None where nowhere is."""
    return _nested(_Program(outline).place(enclosures))


def keeps_program(outline: Outline, insertions: Iterable[Insertion]) -> bool:
    """Whether every inserted line is a comment, and the rest parses as it did."""
    return _Program(outline).is_kept_by(insertions)


def by_line(insertions: Iterable[Insertion]) -> dict[int, str]:
    """Join the texts that go before the same line, in the order given, and sort by line."""
    texts: dict[int, str] = defaultdict(str)
    for line, text in insertions:
        texts[line] += text
    return dict(sorted(texts.items()))


def _nested(places: list[Placed | None]) -> list[Placed | None]:
    """Lengthen each enclosure that would end inside a later one, since they may not cross."""
    found = [(number, placed) for number, placed in enumerate(places) if placed]
    later: list[Placed] = []
    found.sort(key=lambda item: item[1].head.line)
    for number, (head, foot) in reversed(found):
        while later and later[-1].head.line < foot.line:
            inner = later.pop()
            if inner.foot.line > foot.line:
                foot = inner.foot
        later.append(Placed(head, foot))
        places[number] = later[-1]
    return places


class _Program:
    """A text to try comments on."""

    def __init__(self, outline: Outline) -> None:
        assert outline.language
        self._outline, self._language = outline, outline.language
        self._lines = outline.text.split("\n")
        kind = _ParsedProgram if self._language.grammar else PatternedProgram
        self._code, self._offsets = kind(self._language, outline.code), line_starts(outline.text)
        pinned = _PINNED.match(outline.text)
        if self._language.name == "go":
            pinned = _CGO_IMPORT.search(outline.text)
        self._pinned_until = pinned.end() if pinned else -1

    def above(self, line: int, comments: Sequence[str], reach: int) -> Insertion | None:
        code = self._code
        if isinstance(code, _ParsedProgram):
            highest = max(line - reach, 1)
            while line > highest and code.place_in_jsx(line) == "text":
                line -= 1
            if code.place_in_jsx(line) == "children":
                indent = self._indent(line)
                return Insertion(line, "".join(f"{indent}{{/* {own} */}}\n" for own in comments))
        return self.first_safe(self.suggestions([line], line, comments))

    def place(self, enclosures: Sequence[Enclosure]) -> list[Placed | None]:
        """Try the nearest places for all at once, and halve the list where that fails."""
        nearest = [
            _both(next(self._heads(enclosure), None), next(self._feet(enclosure), None))
            for enclosure in enclosures
        ]
        if not any(nearest) or self.is_kept_by(chain.from_iterable(filter(None, nearest))):
            return nearest
        if len(enclosures) > 1:
            half = len(enclosures) // 2
            return self.place(enclosures[:half]) + self.place(enclosures[half:])
        (only,) = enclosures
        return [_both(self.first_safe(self._heads(only)), self.first_safe(self._feet(only)))]

    def first_safe(self, insertions: Iterable[Insertion]) -> Insertion | None:
        return next((insertion for insertion in insertions if self.is_kept_by([insertion])), None)

    def suggestions(
        self, lines: Iterable[int], indented_like: int, comments: Sequence[str]
    ) -> Iterator[Insertion]:
        """Give an insertion for each of these lines before which a comment looks safe."""
        indent = self._indent(indented_like)
        text = "\n".join(f"{indent}{self._language.comment} {comment}" for comment in comments)
        for line in filter(self._looks_safe, islice(lines, _MAX_LINES_AWAY)):
            yield Insertion(line, f"{text}\n" if line <= len(self._lines) else f"\n{text}")

    def is_kept_by(self, insertions: Iterable[Insertion]) -> bool:
        return self._code.is_kept_by(by_line(insertions))

    def _indent(self, line: int) -> str:
        text = self._lines[line - 1]
        return text.removesuffix(text.lstrip(" \t"))

    def _heads(self, enclosure: Enclosure) -> Iterator[Insertion]:
        """A function keeps its comments and decorators next to it, so the head goes above them."""
        preamble = self._language.comment, "/*", "*", "@", "#["
        first = top = enclosure.first
        while top > 1:
            previous = self._lines[top - 2]
            if not previous.lstrip().startswith(preamble) or "SPDX-" in previous:
                break
            top -= 1
        return self.suggestions(
            chain(range(top, first), range(first, 0, -1)), first, enclosure.head
        )

    def _feet(self, enclosure: Enclosure) -> Iterator[Insertion]:
        lines = range(enclosure.last + 1, len(self._lines) + 2)
        return self.suggestions(lines, enclosure.first, enclosure.foot)

    def _looks_safe(self, line: int) -> bool:
        offset, scripts = self._offsets[line - 1], self._outline.scripts
        if offset <= self._pinned_until:
            return False
        if scripts is not None and not any(start < offset <= end for start, end in scripts):
            return False
        if line > 1 and self._lines[line - 2].rstrip().endswith(("\\", "??/")):
            return False
        return not self._code.is_within_text(line)


class _ParsedProgram:
    """Code and its syntax tree. Lines count from 1."""

    def __init__(self, language: Language, code: str) -> None:
        self._language, self._code = language, code.encode()
        self._root = parse_bytes(language, self._code).root_node
        self._shape = None if is_too_deep(self._root) else _shape(self._root)
        self._starts = line_starts(self._code)

    def is_within_text(self, line: int) -> bool:
        """Whether the line starts inside a literal or a comment."""
        byte = self._starts[line - 1]
        node = self._root.descendant_for_byte_range(max(byte - 1, 0), byte + 1)
        return bool(node and node.start_byte < byte and _is_in_literal(node))

    def place_in_jsx(self, line: int) -> jsx.Position | None:
        return jsx.position_of(self._root, self._code, self._starts[line - 1])

    def is_kept_by(self, texts: Mapping[int, str]) -> bool:
        """Whether these, each before its line, are comments, and the rest parses as it did."""
        if self._shape is None:
            return False
        edited, copied = bytearray(), 0
        comments = []
        for line, text in texts.items():
            offset = self._starts[line - 1]
            edited += self._code[copied:offset]
            copied = offset
            for comment in re.finditer(rb"\S[^\n]*", text.encode()):
                comments.append((len(edited) + comment.start(), len(edited) + comment.end()))
            edited += text.encode()
        root = parse_bytes(self._language, bytes(edited) + self._code[copied:]).root_node
        return all(_is_comment(root, *span) for span in comments) and _shape(root) == self._shape


def _both(head: Insertion | None, foot: Insertion | None) -> Placed | None:
    return Placed(head, foot) if head and foot else None


def _is_in_literal(node: Node) -> bool:
    """Grammars take a comment in a string's interpolation, but not every compiler does."""
    ancestor: Node | None = node
    while ancestor and not _STRING_NODE.search(ancestor.type):
        ancestor = ancestor.parent
    return bool(ancestor or _TEXT_NODE.search(node.type))


def _is_comment(root: Node, start: int, end: int) -> bool:
    node = root.descendant_for_byte_range(start, end)
    return bool(node and "comment" in node.type and node.byte_range == (start, end))


def _shape(root: Node) -> str:
    return _COMMENT_NODE.sub("", str(root))
