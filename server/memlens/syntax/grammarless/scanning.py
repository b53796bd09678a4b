"""Reading a text by its language's row: its tokens' codes, its comments and its strings."""

import re
import zlib
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from memlens.syntax.grammarless.row import Row
from memlens.syntax.spellings import NAME, OPERATORS, SYNONYMS, string_value

# These stand above a code's 16 bits.
LITERAL = 1 << 16
VARIABLE = 1 << 17  # it has a sigil, so it is never a member
_NUMBER = r"\d\w*+(?:\.\d\w*+)?"
_SYNONYMS = {**SYNONYMS, "val": "const", "?->": "->"}


@cache
def token_pattern(row: Row) -> re.Pattern[str]:
    """Match what is passed over, and then one token. They are the first two groups."""
    blank = r"[ \t,]*+" if row.line_comment == ";" else r"[ \t,;]*+"
    gap = rf"{blank}(?:(?:{row.passed}|\n[ \t]*+(?:{row.imports})?|{row.comments}|\s){blank})*+"
    token = rf"[(){{}}\]]|{row.fixed}|{row.strings}|{row.word}|{_NUMBER}|{OPERATORS}|\S|\Z"
    return re.compile(f"({gap})({token})", re.MULTILINE)


@cache
def layout_pattern(row: Row) -> re.Pattern[str]:
    """Match a `comment`, `plain` code, or else a string or something else that is no code."""
    plain = rf"(?P<fixed>{row.fixed})|{row.strings}|(?P<plain>(?:{row.word}|{_NUMBER})[ \t]*+)"
    return re.compile(rf"{row.passed}|(?P<comment>{row.comments})|{plain}", re.MULTILINE)


def non_code(text: str, row: Row) -> Iterator[tuple[int, int, bool]]:
    """Give the span of each comment, string or passed text, and whether it is a comment."""
    for match in layout_pattern(row).finditer(text):
        if match.lastgroup not in ("plain", "fixed"):
            yield *match.span(), match.lastgroup == "comment"


@cache
def coder(row: Row) -> Callable[[str], int]:
    """Make the function that gives a token's code, with the bits LITERAL and VARIABLE."""
    keywords, holes = frozenset(row.keywords.split()), re.compile(row.holes)
    is_word, is_mark = re.compile(row.word).fullmatch, re.compile(rf"{OPERATORS}|\D").fullmatch
    is_fixed = re.compile(row.fixed).fullmatch

    @lru_cache(maxsize=1 << 14)
    def code(token: str) -> int:
        word = token.lower() if row.ignores_case else token
        if word in keywords or is_fixed(token):
            return _hash(_SYNONYMS.get(word, word))
        if is_word(token):
            name = word.strip(row.sigils)
            return _hash(name) | NAME | (VARIABLE if name != word else 0)
        if is_mark(token):
            return _hash(_SYNONYMS.get(word, word))
        if token[0].isdigit():
            return _hash(word) | LITERAL
        return _hash(string_value(holes.sub("", token))) | LITERAL

    return code


def _hash(spelling: str) -> int:
    return zlib.crc32(spelling.encode(errors="replace")) % NAME
