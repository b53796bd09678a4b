"""Code as tokens that survive reformatting, and as shapes that survive renaming too.

Comments, docstrings, imports, `;` and `,` are no tokens. Patterns find the rest, because a parser
is several times slower, and reads a pasted fragment differently from the file that it came from.

Indexes and baselines store these codes, so a change here needs a new version of both formats.
"""

import re
import zlib
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from memlens.syntax.grammarless import ROWS
from memlens.syntax.grammarless.row import Row
from memlens.syntax.grammarless.scanning import LITERAL, VARIABLE, coder, token_pattern
from memlens.syntax.lexicons import lexicon
from memlens.syntax.spellings import NAME as NAME
from memlens.syntax.spellings import OPERATORS, QUOTED, SYNONYMS, string_value

Codes = NDArray[np.uint16]

# Those of the ten languages that have a grammar: only words that are seldom a variable in another.
_KEYWORDS = frozenset(
    """abstract and as async await bool boolean break case catch chan char class const continue def
    default defer delete do double elif else elsif ensure enum except extends extern false False
    finally float for foreach function go goto if impl implements in instanceof int interface is
    lambda long loop module mut namespace new nil None not null NULL nullptr or override pass
    private protected pub public raise readonly rescue return self Self short sizeof static struct
    super switch template then this throw throws trait true True try typedef typename typeof
    undefined unless unsafe unsigned until virtual void when while with yield""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Tokens:
    codes: Codes
    starts: NDArray[np.int64]  # offsets in the text
    ends: NDArray[np.int64]
    lines: NDArray[np.int64]  # on which they start, from 1
    is_literal: NDArray[np.bool_]
    words: list[str]  # as they are written
    language: str


def tokenize(text: str, language: str) -> Tokens:
    text = "\n" + text.replace("\ufeff", " ", 1)
    row = ROWS.get(language)
    pairs = (token_pattern(row) if row else _pattern(language)).findall(text)
    while pairs and not pairs[-1][1]:
        pairs.pop()
    gaps, words = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    sizes = np.fromiter(map(len, words), np.int64, len(words))
    ends = np.cumsum(np.fromiter(map(len, gaps), np.int64, len(words)) + sizes)
    characters = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    lines = np.searchsorted(np.flatnonzero(characters == ord("\n")), starts := ends - sizes)
    if row:
        codes, is_literal = _codes_by_row(words, row)
    else:
        codes = np.fromiter(map(_code, words), np.uint16, len(words))
        before = codes[:-1]
        codes[1:][(before == _DOT) | (before == _ARROW) | (before == _SCOPE)] &= NAME - 1
        first, last = characters[starts], characters[ends - 1]
        is_literal = (
            (first - ord("0") < 10) | (last == ord('"')) | (last == ord("'")) | (last == ord("`"))
        )
    return Tokens(codes, starts - 1, ends - 1, lines, is_literal, words, language)


def _codes_by_row(words: list[str], row: Row) -> tuple[Codes, NDArray[np.bool_]]:
    """Give each word's code, and whether it is a literal."""
    code = coder(row)
    marked = np.fromiter(map(code, words), np.uint32, len(words))
    codes = marked.astype(np.uint16)
    for mark in row.member_marks.split():
        codes[1:][(marked[:-1] == code(mark)) & (marked[1:] < VARIABLE)] &= NAME - 1
    return codes, marked & LITERAL > 0


def shapes(codes: Codes) -> Codes:
    """Make all plain names equal. Members, literals and keywords keep their codes."""
    return np.minimum(codes, NAME)


def shape_string(codes: Codes) -> str:
    """Write each shape as one character, which is how sequences are aligned."""
    return shapes(codes).astype("<u2", copy=False).tobytes().decode("utf-16-le")


@cache
def _pattern(language: str) -> re.Pattern[str]:
    """Match what is passed over, and then one token. No part of it backtracks far."""
    own, blank = lexicon(language), r"[ \t,;]*+"
    gap = rf"{blank}(?:(?:\n[ \t]*+(?:{own.ignored})?|{own.comment}|\s){blank})*+"
    word = r"[\w$]++(?![\"'#@])"  # most tokens; what follows may make it a string's prefix
    token = rf"[(){{}}\[\]]|\d\w*+\.\d\w*+|{word}|{own.string}|[\w$]++|{OPERATORS}|\S|\Z"
    return re.compile(f"({gap})({token})", re.MULTILINE)


@lru_cache(maxsize=1 << 15)
def _code(word: str) -> int:
    word = SYNONYMS.get(word, word)
    is_name = word.replace("$", "_").isidentifier() and word not in _KEYWORDS
    if not is_name and QUOTED.fullmatch(word):
        word = string_value(word)
    return zlib.crc32(word.encode(errors="replace")) % NAME | NAME * is_name


_DOT, _ARROW, _SCOPE = map(_code, (".", "->", "::"))
