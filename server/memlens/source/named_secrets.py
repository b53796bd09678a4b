"""Secrets that are known by the name that code gives them: declarations, settings and calls.

Every repetition in these patterns is bounded or possessive, so the time is linear in the text.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

# Characters of the shortest password and key, and of the longest value that is read.
MIN_PASSWORD_LENGTH = 4
MIN_KEY_LENGTH = 8
MAX_VALUE_LENGTH = 2_000
# A password with as many spaces is more likely a message about one.
_SPACES_OF_A_SENTENCE = 4
# How far before a name to look for the call or the directive that it belongs to, in characters.
_LOOK_BACK = 60

_NAME = re.compile(r"(?<![\w-])[\w-]{2,80}+")
PASSWORD_NAME = re.compile(
    r"(?:(?i:pass(?:word|wd|phrase|code)|pwd|secret|(?:^|[_-])(?:pass|pw))|[a-z]P(?:ass|w))"
    r"(?i:_?(?:\d+|str|string|value|bytes|text|plain|prod|dev))?$"
)
# These name nothing but a secret, where `token` and `sort_key` may.
KEY_NAME = re.compile(
    r"(?i)(?:(?:api|secret|access|account|private|signing|encryption|subscription)[_-]?key"
    r"|(?:api|access|auth|bearer|private|refresh|secret|session)[_-]?token|authorization)$"
)

_GROUP = r"[<\[(](?:[^<>\[\]()\n=]|{0}){{0,80}}+[>\])]"
_BRACKETS = _GROUP.format(_GROUP.format(_GROUP.format("(?!)")))
_DECLARATOR = "|".join(
    (
        rf"[?!]?[ \t]*+:(?:[\w&'*.:|? \t]|{_BRACKETS}){{1,80}}+(?==)",  # name: Option<&'a str>
        r"(?:[ \t]*+\[[^\]\n]{0,40}+\]){1,3}+(?:[ \t]++[A-Z_]++)?",  # name[32] PROGMEM
        r"[ \t]++(?:\[\w*+\]|\*){0,3}+[\w.]{1,40}+(?<=[a-z])(?=[ \t]++=)",  # name []byte
        r"\s*+\{(?:\s*+(?:private |protected |internal )?(?:get|set|init);){1,2}\s*+\}",
    )
)
# A colon before a docstring is none.
_OPERATOR = r"""(?::=|=>|[!=]==?|(?:\|\||\?\?)=?|=|:(?!\n\s{0,80}+(?:"{3}|'{3}|`))|(?<=\) )or\b)"""
# What turns a literal into another type, as opposed to what looks something up by it.
_CONVERSION = (
    r"(?:new )?(?:\w{1,30}+(?:::|\.)){0,3}"
    r"(?:\w{0,20}(?:[Ss]tr|[Ss]tring|[Ss]tring_view|[Bb]ytes?)|bytearray|strdup|Secret|Some"
    r"|Borrowed|from|new|of|valueOf|_T|TEXT|QStringLiteral|vec!|(?:std::)?move)"
    r"(?<!getString)(?<!GetString)(?<!get_str)(?<!get_string)(?<!ReadString)"
)
_OPENING = (
    rf"(?:(?:new ?\w{{0,20}}+ ?)?\[\]\w{{0,20}}+ ?[({{]|{_CONVERSION}[(\[{{]"
    r"|\((?:const |unsigned )*+\w++ ?\*\)|[(\[{&*])\s*+"
)
_ASSIGNMENT = re.compile(
    rf"""\\?["']?[\])]?(?:{_DECLARATOR})?[ \t]*+{_OPERATOR}(?:\s|\\\n){{0,200}}+"""
    rf"(?P<opened>(?:{_OPENING}){{1,3}})?"
)
_OTHER_LINK = re.compile(
    r"""(?:\.(?:[Ee]quals|assign)\(|[({])\s*+|["'][ \t]++(?i:value)=(?=["'])"""
)
_BARE_VALUE = re.compile(
    r"""\\?["']?\]?(?:[ \t]*+:[ \t]*+[\w&]{1,9}+(?=[ \t]*=))?"""
    r"""(?:[ \t]*+(?::=|=>|={1,3}|:)[ \t]*+|>|\()([^\s"'`;,()\[\]{}<>]{6,200}+)(?![(\[{])"""
)
# Where a name and its value are the arguments of a call, or the words of a directive.
_KEYED_CALL = re.compile(
    r"(?:(?i:(?:\b|_)(?:get|set|put|add|fetch|insert|append|define|header|env|str\w{0,5}cmp|strl?cpy))"
    r"""\w{0,30}+\(\s*+["':]?[\w.>-]*|#[ \t]*+define[ \t]++)\Z"""
)
_ARGUMENT_GAP = re.compile(rf"""["']?,\s*+|[ \t](?:[ \t]|\\\n)*+(?:{_OPENING})?""")
# Calls that take a user and then a password.
_ARGUMENT = r"""(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|[\w.]{1,60}+),\s*+"""
_LOGIN = re.compile(
    r"(?=[abdglnpABDLNP])(?i:basic_?auth\w{0,20}+|digestauth|(?:network|password)(?:credentials?|authentication)"
    rf"""|\blogin|\bauth["']?[ \t]*+[=:][ \t]*+)[(\[]\s*+{_ARGUMENT}(?:Some\()?"""
    rf"|getConnection\(\s*+{_ARGUMENT}{_ARGUMENT}"
)

_UP_TO = rf"{{0,{MAX_VALUE_LENGTH}}}"
_LITERALS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rf'(?:u8|[uUL])?R"(?P<end>\w{{0,16}})\((?P<value>.{_UP_TO}?)\)(?P=end)"',  # C++
        rf'[bc]?r(?P<end>#{{1,9}})"(?P<value>.{_UP_TO}?)"(?P=end)',  # Rust
        rf"""[a-zA-Z$]{{0,2}}(?P<end>"{{3}}|'{{3}})\s*+(?P<value>.{_UP_TO}?)(?P=end)""",
        rf'\$?@\$?"(?P<value>(?:[^"\n]|""){_UP_TO}+)"',  # C#
        r"%[qQw]?[(\[{](?P<value>[^)\]}\n]{0,200}+)[)\]}]",  # Ruby
        rf"<<[~-]?(?P<end>[A-Z]{{1,20}}+)\n[ \t]*+(?P<value>[^\n]{_UP_TO}+)\n\s*+(?P=end)",
        rf"""\\(?P<end>["'])(?P<value>[^"'\\\n]{_UP_TO}+)\\(?P=end)""",  # in another string
        r"(?P<value>'[^'\n]'(?:,\s*+'[^'\n]'){3,200}+)",  # an array of characters
        r"""(?:u8|[bB][rR]|[rR][bB]|[bBcfrRuUL$])?(?P<end>["'`])"""
        rf"(?P<value>(?:(?!(?P=end))[^\n\\]|\\.){_UP_TO}+)(?P=end)",
    )
]
_CONCATENATION = re.compile(r"[ \t]*+\+\s*+|\s*+\+[ \t]*+|[ \t]*+\\\n\s*+|[ \t]++")
_NEXT_ITEM = re.compile(r"\s*+[,+]?\s*+")
# What lies between two strings, when the quote that ends the first was taken to start one.
_BETWEEN_STRINGS = re.compile(r"\s*+(?:[+,.%]|<<)\s.*|\s*+[+,].*[+,(]\s*+|\)[;,)\s].*")


class Named(NamedTuple):
    """Where a value is, and the name that makes it look secret."""

    name: str
    start: int
    end: int


def quoted_secrets(text: str) -> Iterator[Named]:
    """Find the string literals that are given a secret's name, or passed as a password."""
    for name in _secret_names(text):
        pieces = _pieces_after(name, text)
        if is_secret_value(name[0], "".join(text[start:end] for start, end in pieces)):
            yield from (Named(name[0], start, end) for start, end in pieces)
    for login in _LOGIN.finditer(text):
        literal = _literal_at(text, login.end())
        if literal and is_secret_value("password", literal["value"]):
            yield Named("password", *literal.span("value"))


def bare_values(text: str) -> Iterator[Named]:
    """Find what follows a secret's name without quotes. It may well be code."""
    for name in _secret_names(text):
        if value := _BARE_VALUE.match(text, name.end()):
            yield Named(name[0], *value.span(1))


def is_secret_value(name: str, value: str, *, is_quoted: bool = True) -> bool:
    """Tell a secret from a label or a message under a name such as `token_type`."""
    if PASSWORD_NAME.search(name):
        is_sentence = value.count(" ") >= _SPACES_OF_A_SENTENCE and "phrase" not in name.lower()
        return len(value) >= MIN_PASSWORD_LENGTH and not is_sentence
    if len(value) < MIN_KEY_LENGTH or re.search(r"\s", value):
        return False
    if re.search(r"\d", value) and re.search("[A-Za-z]", value):
        return True
    name_letters, value_letters = (re.sub(r"[\W_]", "", word).lower() for word in (name, value))
    is_label = value_letters in name_letters or name_letters in value_letters
    return is_quoted and bool(KEY_NAME.search(name)) and not is_label


@lru_cache(maxsize=20_000)
def is_secret_name(name: str) -> bool:
    """Whether a name has a word such as password, token or key."""
    return bool(_secret_name().search(name))


def _secret_names(text: str) -> Iterator[re.Match[str]]:
    return (name for name in _NAME.finditer(text) if is_secret_name(name[0]))


def _pieces_after(name: re.Match[str], text: str) -> list[tuple[int, int]]:
    """Give the literal that a name is given, with those that continue it."""
    links = [_ASSIGNMENT, _OTHER_LINK]
    if _KEYED_CALL.search(text, max(name.start() - _LOOK_BACK, 0), name.start()):
        links.append(_ARGUMENT_GAP)
    for link in filter(None, (pattern.match(text, name.end()) for pattern in links)):
        literal = _literal_at(text, link.end())
        if not literal or _BETWEEN_STRINGS.fullmatch(literal["value"]):
            continue
        gap = _NEXT_ITEM if link.groupdict().get("opened") else _CONCATENATION
        pieces = []
        while literal and literal.start() - link.end() < MAX_VALUE_LENGTH:
            if link[0].rstrip().endswith("{") and text.startswith(":", literal.end()):
                break  # a dictionary's key
            pieces.append(literal.span("value"))
            joint = gap.match(text, literal.end())
            literal = joint and _literal_at(text, joint.end())
        return pieces
    return []


def _literal_at(text: str, offset: int) -> re.Match[str] | None:
    return next(filter(None, (pattern.match(text, offset) for pattern in _LITERALS)), None)


@cache
def _secret_name() -> re.Pattern[str]:
    from detect_secrets.plugins.keyword import DENYLIST  # slow to import

    words = "|".join((*DENYLIST, "token", "credential", "[_-]key$"))
    keys = KEY_NAME.pattern.removeprefix("(?i)")
    return re.compile(f"(?i:{words}|{keys})|{PASSWORD_NAME.pattern}")
