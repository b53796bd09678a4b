"""Secrets inside a longer string: a connection string, a URL, a header or a command line.

Every repetition in these patterns is bounded or possessive, so the time is linear in the text.
"""

import re
from collections.abc import Iterator

from memlens.source.named_secrets import (
    KEY_NAME,
    MAX_VALUE_LENGTH,
    MIN_KEY_LENGTH,
    PASSWORD_NAME,
    Named,
    is_secret_name,
)

_UP_TO = rf"{{1,{MAX_VALUE_LENGTH}}}+"
_WORD = rf"""[^\s"'`\\]{_UP_TO}"""
_TOKEN = rf"[\w.~+/=:|-]{_UP_TO}"
# Between two words of a command, which may be written as a list of strings.
_SPACE = r"""(?:["'],\s*+["']|[ \t]++\\?["']?)"""
_SQL_STRING = r"\\?'([^'\\\n]{3,199}+)\\?'"
_USER_AND_PASSWORD = r"""["'][\w.@-]{1,99}+:([^\s"']{3,199}+)["']"""
_SCHEME = r"(?:basic|bearer|token|bot|api-?key|key|negotiate|ntlm|oauth|ssws|splunk)"

# In each, the first group is a password.
_URL_PASSWORDS = [
    re.compile(pattern)
    for pattern in (
        r"""://[^\s:/"'`]{0,99}+:(?!\d+/)([^\s"'`]{3,199})@(?=[\w\[/{$%#"'`])""",
        r"""jdbc:oracle:\w{1,9}+:\w{1,99}+/([^\s"'`]{3,199})@""",
        r"""["'`=][\w.-]{1,99}+:([^\s"'`]{3,199})@(?:(?:tcp6?|unix)?\(|/)""",  # Go's MySQL driver
    )
]
# Each of these starts with a plain word, which Python finds fastest.
_COMMAND_PASSWORDS = [
    re.compile(pattern)
    for pattern in (
        r"curl\b(?:[^\n]|(?<=[\\,])\n){0,300}?(?<![\w-])(?:-[a-zA-Z]{0,4}[uU]|--(?:proxy-)?user)"
        rf"""(?:{_SPACE}|=)?[^\s:"']{{0,99}}+:({_WORD})""",
        rf"--(?<!the --)(?<!and --)(?:[a-z]{{1,9}}-)?password{_SPACE}"
        rf"(?![-<\[]|[A-Z_]++\b)({_WORD})",
        rf"""m(?:ysql(?:dump|admin)?|ariadb)\b[^\n]{{0,200}}?[ "']-p["']?({_WORD})""",
        rf"sshpass{_SPACE}-p{_SPACE}?({_WORD})",
        rf"IDENTIFIED (?:WITH \w{{1,40}}+ )?BY {_SQL_STRING}",
        rf"identified (?:with \w{{1,40}}+ )?by {_SQL_STRING}",
        rf"PASSWORD {_SQL_STRING}",
        rf"with (?:encrypted |login )?password {_SQL_STRING}",
        rf"btoa\({_USER_AND_PASSWORD}",
        rf"encode(?:64\(|(?<=64encode)\(b?){_USER_AND_PASSWORD}",
        rf"USERPWD, {_USER_AND_PASSWORD}",
    )
]
_AUTHORIZATION = re.compile(
    rf"""(?i)auth(?:orization|enticationHeaderValue)\b[^\n]{{0,40}}?\s{{0,80}}+(?<![\w-]){_SCHEME}"""
    rf"""(?:[ ]?["'][ ]?[,+]\s*+["']|[ ]++(?:token=\\?"?)?)({_TOKEN})(?=\\|["'`]|[ \t]*+$)""",
    re.MULTILINE,
)
_WHOLE_CREDENTIALS = re.compile(rf"""["'`](?:Basic|Bearer|[Tt]oken) ({_TOKEN})\\?["'`]""")
_HEADER = re.compile(rf"""(?:["'`]|\\n)([\w-]{{3,60}}+): ?({_TOKEN})(?=\\|["'`])""")

# A string on one line, with the mark that makes braces in it code.
_STRING = re.compile(
    r"""(?P<interpolated>\b[fF][rR]?|\$@?|(?=`))?(?<!\\)(?P<quote>["'`])"""
    rf"(?P<content>(?:(?!(?P=quote))[^\n\\]|\\.){{0,{MAX_VALUE_LENGTH}}}+)(?P=quote)"
)
_SETTING = re.compile(r"(?<![\w.-])(?P<name>[\w.-]{2,80}+)(?P<sign> ?= ?)(?![=>])")
_QUERY_KEY = re.compile(r"(?i)token|key|sig|signature|SharedAccessSignature")
_BRACED = re.compile(r"\{((?:[^}\n]|\}\}){1,200}+)\}")
_UNTIL_SEMICOLON = re.compile(rf"""(?!\\?["'])[^;"\n]{_UP_TO}""")
_UNTIL_AMPERSAND = re.compile(rf"""[^\s&"'`]{_UP_TO}""")
_UNTIL_SPACE = re.compile(rf"""(?!\\?["'])(?:[^\s"`\\]{_UP_TO}|\\[^nr"']){{1,9}}+""")
# Outside a string, these come before a setting and not before a variable or an argument.
_BEFORE_SETTING = re.compile(r"(?:^|\S[;?&]|=[^\s,]{1,99}+;? |export |ENV )\Z", re.MULTILINE)
_LOOK_BACK = 110  # characters, which is enough for that pattern
_CODE = re.compile(r"[\w.]++[(\[].*|.*[,)]|None|null|nil|[Tt]rue|[Ff]alse|\w++(?:\.[a-z_]++)++")
# What stands for a value: a variable, a query's parameter or a field of a template.
_REFERENCE = re.compile(
    r"\d|\w{0,9}-?\.{3}|[$%#]?[{(<].*|%[-\d.]*+[a-z].{0,3}|%\w++%|\$(?:\d|[A-Za-z_.]++)|[:@][a-z_]++"
    r"|(?:[\w.]*[_.])?(?i:pass(?:word|wd)?|pwd?|secret|token|key)|[a-z]++(?:Password|Pwd|Token|Key)"
)


def url_passwords(text: str) -> Iterator[tuple[int, int]]:
    """Find the passwords that stand before a host."""
    return (match.span(1) for pattern in _URL_PASSWORDS for match in pattern.finditer(text))


def embedded_secrets(text: str) -> Iterator[Named]:
    """Find the secrets in headers, commands and lists of settings."""
    for found in (*_in_headers(text), *_in_commands(text), *_in_settings(text)):
        if not _REFERENCE.fullmatch(text, found.start, found.end):
            yield found


def _in_headers(text: str) -> Iterator[Named]:
    for match in _AUTHORIZATION.finditer(text):
        is_prose = match[1].rstrip(".:") in ("auth", "authentication", "header", "scheme")
        if not is_prose:
            yield Named("password", *match.span(1))
    for match in _WHOLE_CREDENTIALS.finditer(text):
        is_word = re.fullmatch(r"[A-Za-z][a-z_-]*+[.:]*+", match[1])
        if len(match[1]) >= MIN_KEY_LENGTH and (not is_word or "Bearer" in match[0]):
            yield Named("password", *match.span(1))
    for match in _HEADER.finditer(text):
        if KEY_NAME.search(match[1]) and len(match[2]) >= MIN_KEY_LENGTH:
            yield Named(match[1], *match.span(2))


def _in_commands(text: str) -> Iterator[Named]:
    for pattern in _COMMAND_PASSWORDS:
        yield from (Named("password", *match.span(1)) for match in pattern.finditer(text))


def _in_settings(text: str) -> Iterator[Named]:
    """Read `name=value` as ADO, ODBC, JDBC, libpq, a URL's query and a shell write it."""
    strings = _STRING.finditer(text)
    string, read_until = None, 0
    for setting in _SETTING.finditer(text):
        name, start = setting["name"], setting.start()
        is_query = text.endswith(("?", "&"), 0, start)
        is_named = _names_credentials(name.rpartition(".")[2])
        if start < read_until or not (is_named or (is_query and _QUERY_KEY.fullmatch(name))):
            continue
        while string is None or string.end() <= start:
            if (string := next(strings, None)) is None:
                break
        if string and string.start("content") <= start:
            span = _value_in_string(text, setting, string, is_query=is_query)
        else:
            span = _value_outside_strings(text, setting, is_query=is_query)
        if span and (is_named or span[1] - span[0] >= MIN_KEY_LENGTH):
            read_until = span[1]
            yield Named(name, *span)


def _names_credentials(name: str) -> bool:
    return is_secret_name(name) and bool(PASSWORD_NAME.search(name) or KEY_NAME.search(name))


def _value_in_string(
    text: str, setting: re.Match[str], string: re.Match[str], *, is_query: bool
) -> tuple[int, int] | None:
    start, end = setting.end(), string.end("content")
    if braced := _BRACED.match(text, start, end):
        return braced.span(1) if string["interpolated"] is None else None
    if is_query:
        pattern = _UNTIL_AMPERSAND
    elif _is_semicolon_list(text[string.start("content") : setting.start()], text[start:end]):
        pattern = _UNTIL_SEMICOLON
    elif setting["sign"] == "=" or re.search(r"\b(?:host|dbname) ?=", string["content"]):
        pattern = _UNTIL_SPACE
    else:
        return None
    value = pattern.match(text, start, end)
    return value.span() if value else None


def _is_semicolon_list(before: str, after: str) -> bool:
    if before.strip():
        return before.rstrip().endswith(";") or (before.endswith(":") and ";" in after)
    return ";" in after


def _value_outside_strings(
    text: str, setting: re.Match[str], *, is_query: bool
) -> tuple[int, int] | None:
    """It may be in a comment, a file of settings, or a string of several lines."""
    start = setting.start()
    if setting["sign"] != "=":
        return None
    value = (_UNTIL_AMPERSAND if is_query else _UNTIL_SPACE).match(text, setting.end())
    if not value or _CODE.fullmatch(word := value[0].partition(";")[0].rstrip("'")):
        return None
    is_listed = setting["name"] in ("Password", "Pwd", "PWD") and ";" in value[0]
    if not is_listed and not _BEFORE_SETTING.search(text, max(start - _LOOK_BACK, 0), start):
        return None
    if braced := _BRACED.match(text, setting.end()):
        return braced.span(1)
    return value.start(), value.start() + len(word)
