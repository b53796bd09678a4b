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

_DOUBLE, _SINGLE = r'"(?:[^"\\\n]++|\\[\s\S])*+"?', r"'(?:[^'\\\n]++|\\[\s\S])*+'?"
_TRIPLE = r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+(?:""")?'
_TRIPLES = _TRIPLE + "|" + _TRIPLE.replace('"', "'")
_REGEX = (
    r"(?<![\w)\]}<])/(?![\s*/>]|=\s)(?:[^\\/\[\n]|\\.|\[(?:[^\\\]\n]|\\.){0,200}+\]){1,400}+/[a-z]*"
)
_OPERATORS = r"[=!]==?|[-+*/|&^%<>:]=|=>|->|::|&&|\|\||\+\+|--|<<|\.\.\.?|\?\."
_SLASHES = r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"


@dataclass(frozen=True)
class _Lexicon:
    comment: str
    ignored: str  # at the start of a line
    string: str


_C_LIKE = _Lexicon(
    _SLASHES,
    r"#[ \t]*(?:include|region|endregion|pragma)\b[^\n]*|import \([^()]{0,5000}+\)"
    r"|(?:import|package) [\w\".][^\n=(]*$|(?:pub )?use [\w:{},*\s]{1,2000}+;"
    r"|using (?:static |namespace )?[\w.:]+;",
    rf"{_TRIPLE}|`[^`]*+`?|r#+\"(?:[^\"]++|\"(?!#))*+(?:\"#+)?|R\"\((?:[^)]++|\)(?!\"))*+(?:\)\")?"
    rf"|(?:\$@|@\$?)\"(?:[^\"]++|\"\")*+\"?|[$bL]?{_DOUBLE}|'(?:\\.[^'\n]{{0,8}}|[^'\\\n])'",
)
_JAVASCRIPT = _Lexicon(
    _SLASHES,
    r"(?:import\b|export(?= (?:type )?[{*]))[\w\s{},*$]{0,2000}+['\"][^\n;]*|['\"]use strict['\"]"
    r"|(?:const|let|var) [\w\s{},:$]{1,300}+= require\([^()\n]*\)(?=;|$)",
    rf"{_DOUBLE}|{_SINGLE}|`(?:[^`\\]++|\\[\s\S])*+`?|{_REGEX}",
)
_LEXICONS = {
    "python": _Lexicon(
        r"#[^\n]*+|\\(?=\n)",
        rf"[rRuU]?(?>{_TRIPLES})(?!\s*+[,)\].%])"
        r"|(?:from [\w.]+ )?import (?:\([^()]{0,5000}+\)|[^\n;]*)",
        rf"[rRbBfFuU]{{0,2}}(?:{_TRIPLES}|{_DOUBLE}|{_SINGLE})",
    ),
    "ruby": _Lexicon(
        r"#[^\n]*+|\\(?=\n)",
        r"require(?:_relative)? [^\n;]*|=begin\b(?:[^\n]*+\n(?!=end))*+[^\n]*+(?:\n=end)?",
        rf"{_DOUBLE}|{_SINGLE}|{_REGEX}",
    ),
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
}


@dataclass(frozen=True)
class Tokens:
    codes: Codes
    starts: NDArray[np.int64]  # offsets in the text
    ends: NDArray[np.int64]
    lines: NDArray[np.int64]  # on which they start, from 1
    is_literal: NDArray[np.bool_]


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
    return Tokens(codes, starts - 1, ends - 1, lines, is_literal)


def shapes(codes: Codes) -> Codes:
    """Make all plain names equal. Members, literals and keywords keep their codes."""
    return np.minimum(codes, NAME)


@cache
def _pattern(language: str) -> re.Pattern[str]:
    """Match what is passed over, and then one token. No part of it backtracks far."""
    own, blank = _LEXICONS.get(language, _C_LIKE), r"[ \t,;]*+"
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
