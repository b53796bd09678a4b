"""The functions of a text that is too large, too dense or too deep to score.

A short copy counts only if it covers a function, so the search for copies needs their places.
What is hard on the parser is blanked, and no character moves.
"""

import re
from dataclasses import replace
from itertools import islice

from memlens.base.errors import Unscorable
from memlens.source.decoding import MAX_SEARCHED_BYTES, check_size
from memlens.syntax.definitions import find_definitions
from memlens.syntax.functions import Function, find_functions
from memlens.syntax.languages import Language
from memlens.syntax.lexicons import blanked
from memlens.syntax.parsing import Parsed, is_too_deep, nodes_at_depth, parse_bytes
from memlens.syntax.units import MAX_LINE_LENGTH

# Words and punctuation marks in one text. A search of this many takes over a gigabyte of memory.
MAX_SEARCHED_WORDS = 2_000_000
_WORD = re.compile(r"\w+|\S")
# Levels of a syntax tree. A function that people wrote ends above this.
_KEPT_DEPTH = 100
# Turns each byte into a space, but for a line end.
_TO_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def check_searchable(text: str) -> None:
    """Raise Unscorable if a text is too large even to be searched for copies."""
    check_size(len(text.encode()), MAX_SEARCHED_BYTES)
    if len(text) > MAX_SEARCHED_WORDS and any(
        islice(_WORD.finditer(text), MAX_SEARCHED_WORDS, None)
    ):
        raise Unscorable(f"too large: over {MAX_SEARCHED_WORDS:,} words and punctuation marks")


def functions_past_limits(language: Language, code: str) -> list[Function]:
    """Find the functions that stand outside very long lines and very deep nests."""
    # With one byte for each character, blanking bytes moves nothing.
    text = _without_long_lines(language, code)
    data = bytearray(text.replace("\ufeff", " ").encode("ascii", "replace"))
    root = (tree := parse_bytes(language, bytes(data))).root_node
    if is_too_deep(root):
        for node in nodes_at_depth(root, _KEPT_DEPTH):
            span = slice(node.start_byte, node.end_byte)
            data[span] = data[span].translate(_TO_SPACES)
        root = (tree := parse_bytes(language, bytes(data))).root_node
        if is_too_deep(root):
            return []
    parsed = Parsed(language, data.decode(), bytes(data), tree)
    functions = find_functions(parsed, find_definitions(language, root))
    return [replace(function, text=code[function.start : function.end]) for function in functions]


def _without_long_lines(language: Language, code: str) -> str:
    """Blank each line that is very long even without its comments."""
    lines = code.split("\n")
    if max(map(len, lines)) <= MAX_LINE_LENGTH:
        return code
    uncommented = blanked(code, language.name).split("\n")
    return "\n".join(
        " " * len(line) if len(bare.strip()) > MAX_LINE_LENGTH else line
        for line, bare in zip(lines, uncommented, strict=True)
    )
