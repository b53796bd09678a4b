"""How each language writes comments and strings, as patterns that need no parser.

The index's tokens depend on them, so a change here needs a new version of its format.
"""

import re
from dataclasses import dataclass
from functools import cache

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
}


def lexicon(language: str) -> Lexicon:
    return _LEXICONS.get(language, _C_LIKE)


def blanked(text: str, language: str) -> str:
    """Turn comments into spaces, and strings into quotes. No character moves."""

    def blank(match: re.Match[str]) -> str:
        if match.lastgroup == "plain":
            return match[0]
        fill = " " if match["comment"] else '"'
        return "\n".join(fill * len(line) for line in match[0].split("\n"))

    return _pattern(language).sub(blank, text)


@cache
def _pattern(language: str) -> re.Pattern[str]:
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
