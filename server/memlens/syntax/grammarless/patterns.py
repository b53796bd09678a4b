"""Parts from which the rows build their patterns.

Each takes time in proportion to the text: it cannot fail, or it gives up within a fixed distance,
or it gives up after passing a fixed number of places at which it would be tried again.
"""

import re

NEVER = r"(?!)"
# Comments and brackets are followed to this depth.
_MAX_DEPTH = 5
# A bracket is given up as unclosed after this many pieces of text.
_MAX_PIECES = 400
# A heredoc or a raw string is given up as unclosed after this many more seem to open within it.
MAX_OPENINGS = 20


def line(mark: str) -> str:
    """Match from a pattern to the end of its line."""
    return rf"{mark}[^\n]*+"


def block(opening: str, closing: str, depth: int = 1) -> str:
    """Match from one mark to the next, or else to the end of the text."""
    start, end = re.escape(opening), re.escape(closing)
    inner = f"{block(opening, closing, depth - 1)}|" if depth > 1 else ""
    plain = f"[^{re.escape(opening[0])}{re.escape(closing[0])}]++"
    return rf"{start}(?:{plain}|{inner}(?!{end})[\s\S])*+(?:{end})?"


def nested(opening: str, closing: str) -> str:
    """Match a comment that may hold others."""
    return block(opening, closing, _MAX_DEPTH)


def bracketed(pair: str, quotes: str = "", depth: int = _MAX_DEPTH) -> str:
    """Match balanced brackets. Those that are escaped, or between `quotes`, do not count."""
    start, end = map(re.escape, pair)
    pieces = [rf"[^{start}{end}{quotes}\\]++", r"\\[\s\S]"]
    pieces += [rf"{q}(?:[^{q}\\]++|\\[\s\S]){{0,{_MAX_PIECES}}}+{q}" for q in quotes]
    if depth > 1:
        pieces.append(bracketed(pair, quotes, depth - 1))
    return rf"{start}(?:{'|'.join(pieces)}){{0,{_MAX_PIECES}}}+{end}"


def quoted(mark: str, hole: str = NEVER, *, spans_lines: bool = False, escape: str = "\\") -> str:
    """Match a string, whose holes may have strings of their own. It may be left open."""
    stop, escaped = "" if spans_lines else r"\n", re.escape(escape)
    plain = rf"[^{mark[0]}{escaped}$#{stop}]++"
    return rf"{mark}(?:{plain}|{hole}|{escaped}[\s\S]|(?!{mark})[^{escaped}{stop}])*+(?:{mark})?"


def doubled(mark: str, *, spans_lines: bool = False) -> str:
    """Match a string in which its mark is written twice, and a backslash is plain."""
    stop = "" if spans_lines else r"\n"
    return rf"{mark}(?:[^{mark}{stop}]++|{mark}{mark})*+{mark}?"


def heredoc(opening: str, after_label: str = r"[ \t]*+$") -> str:
    """Match from a heredoc's opening, with the rest of that line, to the label that closes it."""
    end = rf"[ \t]*+(?P=label){after_label}"
    no_opening = r"(?:[^\n<]++|<(?!<))*+(?=\n)"
    plain_lines = rf"(?:\n(?!{end}){no_opening})*+"
    return (
        rf"""{opening}["'\\]?(?P<label>[^\W\d]\w*+(?:-\w++)*+)["']?{no_opening}{plain_lines}"""
        rf"(?:\n(?!{end})[^\n]*+{plain_lines}){{0,{MAX_OPENINGS}}}+\n[ \t]*+(?P=label)"
    )


def after(modifiers: str) -> str:
    """Match the words that may stand before a function's keyword."""
    return rf"(?:(?:{'|'.join(modifiers.split())})[ \t]++){{0,8}}"


HASH, DASHES, SLASH_LINE = line("#"), line("--"), line("//")
SLASHES = f"{SLASH_LINE}|{block('/*', '*/')}"
NESTED_SLASHES = f"{SLASH_LINE}|{nested('/*', '*/')}"
DOUBLE, SINGLE = quoted('"'), quoted("'")
LONG_DOUBLE, LONG_SINGLE = quoted('"', spans_lines=True), quoted("'", spans_lines=True)
TRIPLE = quoted('"""', spans_lines=True)
TRIPLES = TRIPLE + "|" + quoted("'''", spans_lines=True)
RAW_TRIPLE = block('"""', '"""') + '"*+'
CHARACTER = r"'(?:\\.[^'\n]{0,8}|[^'\\\n])'"
REGEX = r"(?<![\w)\]}<])/(?![\s*/>=])(?:[^\\/\n]|\\.){1,400}+/[a-z]*+"
CONTINUATION = r"\\(?=\n)"
DOLLAR_BRACES = r"\$" + bracketed("{}", '"')
DOLLAR_PARENTHESES = r"\$" + bracketed("()", "\"'")
HASH_BRACES = "#" + bracketed("{}", '"')
DOLLAR_NAME = r"\$\w++"
DOTTED_IMPORT = r"(?:import|package) [\w.`]++(?:\{[^{}]{0,2000}+\}|[^\n;{]*+)"
# Types and modifiers, a name, its parameters, and then a body.
C_FUNCTION = (
    r"(?!(?:if|else|for|foreach|while|switch|return|new|catch|do)\b)"
    r"(?:[\w.<>\[\],?!@]++[ \t*&]++){1,8}(\w++)[ \t]*+\([^;{}]{0,1000}+\{"
)
# C++'s raw strings with a prefix or a delimiter. A scan may have passed `u8` already.
CPP_RAW = (
    r'(?:(?<![\w$])(?:u8|[uUL])?|(?<=\bu8))R"(?P<delimiter>[^\s()\\"]{0,16}+)\('
    r'(?:[^)R]++|R(?!")|\)(?!(?P=delimiter)"))*+'
    rf'(?:R(?:[^)R]++|R(?!")|\)(?!(?P=delimiter)"))*+){{0,{MAX_OPENINGS}}}+\)(?P=delimiter)"'
)
