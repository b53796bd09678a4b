"""Offsets to lines and columns, and back."""

import re
from bisect import bisect_right
from typing import Literal

Encoding = Literal["utf-8", "utf-16", "utf-32"]


def _width(text: str, encoding: Encoding) -> int:
    if encoding == "utf-32" or text.isascii():
        return len(text)
    return len(text.encode()) if encoding == "utf-8" else len(text.encode("utf-16-le")) // 2


class LineIndex:
    """Only LF ends a line: `str.splitlines` would also break at a form feed or U+2028.

    Offsets count characters. Lines and columns count from 0.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def span(self, first: int, last: int) -> tuple[int, int]:
        """Give the offsets that bound these lines, without the last one's line end."""
        end = self._text.find("\n", self._starts[last])
        return self._starts[first], len(self._text) if end < 0 else end

    def position(self, offset: int, encoding: Encoding) -> tuple[int, int]:
        line = self.line_of(offset)
        return line, _width(self._text[self._starts[line] : offset], encoding)

    def offset(self, line: int, column: int, encoding: Encoding) -> int:
        """The character that holds this column; a position past the end is clamped."""
        if line >= len(self._starts):
            return len(self._text)
        offset = self._starts[line]
        while offset < len(self._text) and self._text[offset] != "\n":
            column -= _width(self._text[offset], encoding)
            if column < 0:
                break
            offset += 1
        return offset
