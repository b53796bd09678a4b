"""Making someone else's words safe to write in a line comment.

Compilers, linters and editors obey some comments. The words are changed only in their punctuation,
so that a person still reads them and no tool does.
"""

import re

from memlens.base.wording import visible
from memlens.syntax.outline import Outline

# Each is a pattern, and what takes its place.
_DIRECTIVES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        # A backslash joins the next line in C, and starts an escape in Java. ??/ spells one.
        (r"\\", "/"),
        (r"\?(?=\?/)", "? "),
        # What opens or closes a comment, a script, a template's code or Emacs's settings.
        (r"<(?=[/!?%]|script|auto-?generated)", "< "),
        (r"(\*(?=[/-])|[?%](?=>)|--(?=>)|\]\](?=>)|\{(?=[{%]))", r"\1 "),
        # What ends the body of a function in SQL.
        (r"\$(?=\w*+\$)", "$ "),
        # A setting: "coding: utf-16", "type: ignore", "memlens: ignore", an SPDX tag, a modeline.
        # A URL, a package URL and a path's line numbers are none.
        (r"(coding|sourceMappingURL|sourceURL)[ :=]*[:=] ?", r"\1 "),
        (r"(?<=[a-z])(?<!\bpkg)(?<!\bmailto)(?<!\bcopyright) ?:++(?!//|\d) ?", " "),
        # A pragma. An email address and an npm scope are none, unless they spell one.
        (r"(?<![\w.+-])@(?=[a-z])(?![\w.-]{1,214}+/)", "@ "),
        (r"@(?=(?:generated|ts-|flow|noflow|jsx|format|prettier|nolint)\b)", "@ "),
        # Words that work alone, wherever they stand.
        (r"\b(no)(?=qa|sec\b|sem\b|semgrep|lint|sonar|pmd|inspection)", r"\1-"),
        (r"(?-i:(NO)(?=LINT|SONAR|PMD))", r"\1-"),
        (r"(SPDX)-(?=snippet|file|license-identifier)", r"\1 "),
        (r"(REUSE|covr?|cppcheck|lint)[-_](?=ignore|excl_|suppress|disable|enable)", r"\1 "),
        (r"\b(do) +(not) +(?=edit|modify)", r"\1-\2-"),
        (r"\b(code|istanbul|[cv]8) +(?=generated|ignore)", r"\1-"),
    )
]
# An XHTML page is XML, even in its scripts.
_NO_MARKUP = str.maketrans("<>&", "()+")
_DECLARED_ENCODING = re.compile(
    r"(?:[^\n]*\n)??[ \t]*#[^\n]*?coding[ \t]*[:=][ \t]*([\w.-]+)", re.IGNORECASE
)
# The compilers of the other languages may read a file in the machine's code page.
_UTF8_LANGUAGES = {"python", "ruby", "go", "rust", "javascript", "typescript"}


def inert(words: str) -> str:
    """Give the words on one line, with nothing in them that a tool would obey."""
    words = " ".join(visible(words).split())
    for pattern, replacement in _DIRECTIVES:
        words = pattern.sub(replacement, words)
    return words.strip()


def fitted(words: str, outline: Outline) -> str:
    """Make the words inert, and spell them in characters that this text can surely hold."""
    words = inert(words)
    if outline.scripts is not None:
        words = words.translate(_NO_MARKUP)
    return words if _takes_unicode(outline) else in_ascii(words)


def in_ascii(text: str) -> str:
    """Spell other characters as HTML does, so that no letter of a name is lost."""
    return text.replace("©", "(c)").encode("ascii", "xmlcharrefreplace").decode()


def _takes_unicode(outline: Outline) -> bool:
    assert outline.language
    if declared := _DECLARED_ENCODING.match(outline.text):
        return declared[1].lower().replace("_", "-") in ("utf-8", "utf8")
    if not outline.text.isascii():
        return True
    return outline.language.name in _UTF8_LANGUAGES and outline.scripts is None
