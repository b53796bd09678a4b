"""What tells whether added lines are mere comments: a syntax tree, or else a row's patterns."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate

from tree_sitter import Node

from memlens.syntax.grammarless import ROWS
from memlens.syntax.grammarless.scanning import non_code
from memlens.syntax.languages import Language
from memlens.syntax.parsing import is_too_deep, parse_bytes

_COMMENT_NODE = re.compile(r" \((?:line_)?comment\)")
_STRING_NODE = re.compile(r"string|heredoc")
# Other nodes in which a line of comment would be text.
_TEXT_NODE = re.compile(r"comment|regex|jsx_element|uninterpreted")


class ParsedProgram:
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


class PatternedProgram:
    """The same for a language that has no grammar, by where its strings and comments are."""

    def __init__(self, language: Language, code: str) -> None:
        self._row, self._code = ROWS[language.name], code
        self._starts, self._spans = line_starts(code), [*non_code(code, self._row)]
        # A line end before the text lets a pattern forbid its very start.
        verbatim = re.finditer(self._row.verbatim, f"\n{code}", re.MULTILINE)
        self._closed = (
            [(start, end) for start, end, _ in self._spans],
            [(match.start() - 1, match.end() - 1) for match in verbatim],
        )

    def is_within_text(self, line: int) -> bool:
        """Whether the line end before this line is in a string, or wherever no comment may go."""
        line_end = self._starts[line - 1] - 1
        if line == len(self._starts):  # after a last line, which gets its end with the comment
            return self._ends_continued(len(self._code))
        for spans in self._closed:
            at = bisect_right(spans, line_end, key=lambda span: span[0])
            if at and line_end < spans[at - 1][1]:
                return True
        return self._ends_continued(line_end)

    def _ends_continued(self, line_end: int) -> bool:
        """Whether a line ends in a mark that joins it to the next, which is no string's end."""
        at = bisect_right(self._spans, line_end - 1, key=lambda span: span[0])
        if not at or self._spans[at - 1][1:] != (line_end, False):
            return False
        return self._code.startswith(("\\", "`\n", "_", "&", "..."), self._spans[at - 1][0])

    def is_kept_by(self, texts: Mapping[int, str]) -> bool:
        if any(map(self.is_within_text, texts)):
            return False
        edited, copied, size = list[str](), 0, 0
        added = set[tuple[int, int, bool]]()
        for line, text in texts.items():
            edited += self._code[copied : self._starts[line - 1]], text
            size, copied = size + len(edited[-2]), self._starts[line - 1]
            lines = re.finditer(r"\S[^\n]*", text)
            added.update((size + own.start(), size + own.end(), True) for own in lines)
            size += len(text)
        code = "".join([*edited, self._code[copied:]])
        spans = [*non_code(code, self._row)]
        others = [code[span[0] : span[1]] for span in spans if span not in added]
        return added.issubset(spans) and others == [self._code[a:b] for a, b, _ in self._spans]


def line_starts(code: str | bytes) -> list[int]:
    """Give each line's offset, and then that of the text's end."""
    lines = code.split("\n") if isinstance(code, str) else code.split(b"\n")
    starts = accumulate((len(line) + 1 for line in lines), initial=0)
    return [min(start, len(code)) for start in starts]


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
