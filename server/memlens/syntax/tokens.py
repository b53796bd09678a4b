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

from memlens.syntax.lexicons import lexicon

Codes = NDArray[np.uint16]

# A code is a hash of the spelling, with this bit set for a name that a copier is free to change.
NAME = 0x8000

# Only words that are seldom a variable in another language, so that one list serves all ten.
_KEYWORDS = frozenset(
    """abstract and as async await bool boolean break case catch chan char class const continue def
    default defer delete do double elif else elsif ensure enum except extends extern false False
    finally float for foreach function go goto if impl implements in instanceof int interface is
    lambda long loop module mut namespace new nil None not null NULL nullptr or override pass
    private protected pub public raise readonly rescue return self Self short sizeof static struct
    super switch template then this throw throws trait true True try typedef typename typeof
    undefined unless unsafe unsigned until virtual void when while with yield""".split()  # noqa: SIM905
)
# What a linter's automatic fixes change.
_SYNONYMS = {"let": "const", "var": "const", "===": "==", "!==": "!=", "?.": "."}
_HOLE = re.compile(r"[$#]?\{[^{}\n]*\}")  # a string's interpolated names
_QUOTED = re.compile(r"""[A-Za-z@$]{0,2}#*(["'`].*)""", re.DOTALL)

_OPERATORS = r"[=!]==?|[-+*/|&^%<>:]=|=>|->|::|&&|\|\||\+\+|--|<<|\.\.\.?|\?\."


@dataclass(frozen=True)
class Tokens:
    codes: Codes
    starts: NDArray[np.int64]  # offsets in the text
    ends: NDArray[np.int64]
    lines: NDArray[np.int64]  # on which they start, from 1
    is_literal: NDArray[np.bool_]
    words: list[str]  # as they are written


def tokenize(text: str, language: str) -> Tokens:
    text = "\n" + text.replace("\ufeff", " ", 1)
    pairs = _pattern(language).findall(text)
    while pairs and not pairs[-1][1]:
        pairs.pop()
    gaps, words = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    codes = np.fromiter(map(_code, words), np.uint16, len(words))
    sizes = np.fromiter(map(len, words), np.int64, len(words))
    ends = np.cumsum(np.fromiter(map(len, gaps), np.int64, len(words)) + sizes)
    before = codes[:-1]
    codes[1:][(before == _DOT) | (before == _ARROW) | (before == _SCOPE)] &= NAME - 1
    characters = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    lines = np.searchsorted(np.flatnonzero(characters == ord("\n")), starts := ends - sizes)
    first, last = characters[starts], characters[ends - 1]
    is_literal = (
        (first - ord("0") < 10) | (last == ord('"')) | (last == ord("'")) | (last == ord("`"))
    )
    return Tokens(codes, starts - 1, ends - 1, lines, is_literal, words)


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
    token = rf"[(){{}}\[\]]|\d\w*+\.\d\w*+|{word}|{own.string}|[\w$]++|{_OPERATORS}|\S|\Z"
    return re.compile(f"({gap})({token})", re.MULTILINE)


@lru_cache(maxsize=1 << 15)
def _code(word: str) -> int:
    word = _SYNONYMS.get(word, word)
    is_name = word.replace("$", "_").isidentifier() and word not in _KEYWORDS
    if not is_name and (quoted := _QUOTED.fullmatch(word)):
        word = '"' + " ".join(_HOLE.sub("", quoted[1]).strip("\"'`#").replace("\\", "").split())
    return zlib.crc32(word.encode(errors="replace")) % NAME | NAME * is_name


_DOT, _ARROW, _SCOPE = map(_code, (".", "->", "::"))
