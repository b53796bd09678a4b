"""Adding comments to a file's bytes. The bytes that were there are copied, and never encoded."""

import ast
import codecs
import re
import warnings
from collections.abc import Sequence

from memlens.base.errors import MemlensError
from memlens.source.decoding import decode
from memlens.syntax.comment_text import in_ascii
from memlens.syntax.commenting import Insertion, by_line, keeps_program
from memlens.syntax.outline import Outline

# UTF-32's mark starts with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
# A carriage return alone does not end a comment in these, nor in many that have no grammar.
_LINE_FEED_LANGUAGES = {"go", "rust", "ruby"}


def with_comments(data: bytes, outline: Outline, insertions: Sequence[Insertion]) -> bytes:
    """Add comments to the bytes that an outline was read from, or raise why that is not safe.

    Each comment ends as the line above it does.
    """
    assert outline.language
    if decode(data) != outline.text:
        raise MemlensError("it changed meanwhile; run this again")
    mark = next((mark for mark in _BYTE_ORDER_MARKS if data.startswith(mark)), b"")
    encoding = _BYTE_ORDER_MARKS[mark] if mark else _unmarked_encoding(data)
    line_ends = _line_ends(data, encoding)
    if len(line_ends) != outline.text.count("\n"):
        raise MemlensError("its line ends cannot be told from its text; save it as UTF-8")
    starts = [len(mark), *(end for end, _ in line_ends), len(data)]
    newlines = [newline for _, newline in line_ends] or ["\n"]
    edited, copied = bytearray(), 0
    for line, text in by_line(insertions).items():
        newline = newlines[min(max(line - 2, 0), len(newlines) - 1)]
        needs_line_feed = outline.language.name in _LINE_FEED_LANGUAGES or outline.lacks_grammar
        if newline == "\r" and needs_line_feed:
            raise MemlensError(f"a lone carriage return ends no line in {outline.language.title}")
        if encoding == "ascii":
            text = in_ascii(text)
        edited += data[copied : starts[line - 1]] + text.replace("\n", newline).encode(encoding)
        copied = starts[line - 1]
    result = bytes(edited) + data[copied:]
    is_kept = keeps_program(outline, insertions)
    if is_kept and outline.language.name == "python" and (tree := _python_tree(data)):
        is_kept = _python_tree(result) == tree
    if not is_kept:
        raise MemlensError("comments there would change the program")
    return result


def _unmarked_encoding(data: bytes) -> str:
    """Name what can be added to a file with no byte-order mark: every code page has ASCII."""
    if b"\0\n" in data or b"\n\0" in data:
        raise MemlensError("it may be UTF-16 without a byte-order mark; save it as UTF-8")
    try:
        data.decode()
    except UnicodeDecodeError:
        return "ascii"
    return "utf-8"


def _line_ends(data: bytes, encoding: str) -> list[tuple[int, str]]:
    """Give the offset after each line end, and its characters."""
    feed, carriage = "\n".encode(encoding), "\r".encode(encoding)
    # Whole code units are skipped, since half of one UTF-16 character may look like a line end.
    line = re.compile(
        b"(?:.{%d})*?(%b|%b|%b)" % (len(feed), carriage + feed, carriage, feed), re.DOTALL
    )
    ends, offset = [], 0
    while match := line.match(data, offset):
        offset = match.end()
        ends.append((offset, match[1].decode(encoding)))
    return ends


def _python_tree(data: bytes) -> str | None:
    """Python's parser also obeys a coding line. It runs nothing."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.dump(ast.parse(data))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
