"""How each language writes comments and strings, as patterns that need no parser.

The index's tokens depend on them, so a change here needs a new version of its format.
"""

import re
from dataclasses import dataclass, replace
from functools import cache

from memlens.syntax.grammarless import ROWS
from memlens.syntax.grammarless.patterns import CPP_RAW
from memlens.syntax.grammarless.scanning import layout_pattern

_DOUBLE, _SINGLE = r'"(?:[^"\\\n]++|\\[\s\S])*+"?', r"'(?:[^'\\\n]++|\\[\s\S])*+'?"
_TRIPLE = r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+(?:""")?'
_TRIPLES = _TRIPLE + "|" + _TRIPLE.replace('"', "'")
_REGEX = (
    r"(?<![\w)\]}<])/(?![\s*/>]|=\s)(?:[^\\/\[\n]|\\.|\[(?:[^\\\]\n]|\\.){0,200}+\]){1,400}+/[a-z]*"
)
_SLASHES = r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"


@dataclass(frozen=True)
class Lexicon:
    comment: str
    ignored: str  # at the start of a line
    string: str


_C_LIKE = Lexicon(
    _SLASHES,
    r"#[ \t]*(?:include|region|endregion|pragma)\b[^\n]*|import \([^()]{0,5000}+\)"
    r"|(?:import|package) [\w\".][^\n=(]*$|(?:pub )?use [\w:{},*\s]{1,2000}+;"
    r"|using (?:static |namespace )?[\w.:]+;",
    rf"{_TRIPLE}|`[^`]*+`?|r#+\"(?:[^\"]++|\"(?!#))*+(?:\"#+)?|R\"\((?:[^)]++|\)(?!\"))*+(?:\)\")?"
    rf"|(?:\$@|@\$?)\"(?:[^\"]++|\"\")*+\"?|[$bL]?{_DOUBLE}|'(?:\\.[^'\n]{{0,8}}|[^'\\\n])'",
)
# A raw string ends only at the marks that it began with. A scan may have passed Rust's `b` already.
_RAW_STRINGS = {
    "c": CPP_RAW,
    "cpp": CPP_RAW,
    "rust": r'[bc]?r(?P<hashes>#++)"(?:[^"]++|"(?!(?P=hashes)))*+(?:"#++)?'
    r'|"(?:(?<=\br")|(?<=\b[bc]r"))[^"]*+"?',
    "csharp": r'\${0,9}+(?P<quotes>"{3,}+)(?:[^"]++|(?!(?P=quotes))"++)*+(?P=quotes)?',
}
# The raw strings that were misread when indexes had format 1.
_CPP_MISREAD = r'R"(?:[^\s()\\"]{1,16}+\(|(?<=[8uUL]R")\()'
_ONCE_MISREAD = {
    "c": _CPP_MISREAD,
    "cpp": _CPP_MISREAD,
    "rust": r'r(?:##++"|(?<=[bc]r)#"|"(?<!\w\wr")[^"\n]*+(?:\n|(?<=\\)"))',
    "csharp": r'"""(?:"|(?<=[$\\]"""))',
}
# Java has no raw strings, so it still reads those languages as they were read then.
EARLIER_READING = "java"
_JAVASCRIPT = Lexicon(
    _SLASHES,
    r"(?:import\b|export(?= (?:type )?[{*]))[\w\s{},*$]{0,2000}+['\"][^\n;]*|['\"]use strict['\"]"
    r"|(?:const|let|var) [\w\s{},:$]{1,300}+= require\([^()\n]*\)(?=;|$)",
    rf"{_DOUBLE}|{_SINGLE}|`(?:[^`\\]++|\\[\s\S])*+`?|{_REGEX}",
)
_LEXICONS = {
    "python": Lexicon(
        r"#[^\n]*+|\\(?=\n)",
        rf"[rRuU]?(?>{_TRIPLES})(?!\s*+[,)\].%])"
        r"|(?:from [\w.]+ )?import (?:\([^()]{0,5000}+\)|[^\n;]*)",
        rf"[rRbBfFuU]{{0,2}}(?:{_TRIPLES}|{_DOUBLE}|{_SINGLE})",
    ),
    "ruby": Lexicon(
        r"#[^\n]*+|\\(?=\n)",
        r"require(?:_relative)? [^\n;]*|=begin\b(?:[^\n]*+\n(?!=end))*+[^\n]*+(?:\n=end)?",
        rf"{_DOUBLE}|{_SINGLE}|{_REGEX}",
    ),
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
    **{
        language: replace(_C_LIKE, string=f"{raw}|{_C_LIKE.string}")
        for language, raw in _RAW_STRINGS.items()
    },
}


def lexicon(language: str) -> Lexicon:
    return _LEXICONS.get(language, _C_LIKE)


def has_new_tokens(text: str, language: str) -> bool:
    """Whether an index of format 1 may hold other tokens for this text than it has now."""
    return language in _ONCE_MISREAD and re.search(_ONCE_MISREAD[language], text) is not None


def blanked(text: str, language: str) -> str:
    """Turn comments into spaces, and strings into quotes. No character moves."""

    def blank(match: re.Match[str]) -> str:
        if match.lastgroup in ("plain", "fixed"):
            return match[0]
        fill = " " if match["comment"] else '"'
        return "\n".join(fill * len(line) for line in match[0].split("\n"))

    return _pattern(language).sub(blank, text)


@cache
def _pattern(language: str) -> re.Pattern[str]:
    if language in ROWS:
        return layout_pattern(ROWS[language])
    own = lexicon(language)
    comment = own.comment + r"|^=begin\b[\s\S]*?(?:^=end|\Z)" * (language == "ruby")
    # The look ahead spares most characters the trial of every alternative.
    opening = r"""(?=[#/=\\]|[\w$@]{0,2}#*["'`])"""
    marked = f"{opening}(?:(?P<comment>{comment})|{own.string})"
    return re.compile(f"(?P<plain>{plain_code(language)})|{marked}", re.MULTILINE)


def plain_code(language: str) -> str:
    """Give a pattern that passes plain code in one step, up to what may be a string's prefix."""
    marks = "#/\\\\\"'`" + ("=" if language == "ruby" else "")
    return rf"[^{marks}\s](?:[^{marks}]*[^{marks}\s])?(?=[^{marks}]{{2}})"
