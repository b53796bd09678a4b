"""The cheap search for comments that may declare something. Most files have none."""

import re
from typing import NamedTuple

from memlens.syntax.comments import Comment, comments_in
from memlens.syntax.outline import Outline

# These are sought in lower case.
COPYRIGHT_SIGNS = (
    *("copyright", "(c)", "©", "&copy;", "copr."),
    *("ⓒ", "\uff08c\uff09", "版权", "版權", "著作権"),
)
LICENCE_WORDS = (
    *("licen", "lizenz", "permission", "redistribut", "warrant", "public domain", "gpl"),
    *("commercial", "proprietary", "confidential", "creativecommons", "cc-by", "cc by"),
)
_ORIGIN_WORDS = (
    *("://", ".com/", ".org/", "spdx-snippet", ",v ", "origin", "credit", "courtesy", "thanks"),
    *("copied", "copy of", "copy from", "paste", "ported", "port of", "port from", "adapt"),
    *("adopted", "borrow", "lifted", "stole", "vendored", "fork", "crib", "pinched", "ripped"),
    *("snarfed", "nicked", "swiped", "taken", "derive", "derivative", "extracted", "modified"),
    *(
        "ports ",
        "come from",
        "imported from",
        "drawn",
        "decompiled",
        "copies from",
        "based",
        "comes from",
        "came from",
        "sourced",
        "obtained",
        "translat",
    ),
    *("converted", "pulled", "grabbed", "inlined", "code from", "code by", "version of"),
    *("implementation from", "source:", "from:", "upstream"),
    *("/ from ", "* from ", "# from ", '"from ', "/from ", "(from ", "is from", "are from"),
    *(
        "written by",
        " is by",
        "was by",
        "took",
        "used under",
        "variation of",
        "fication of",
        "reimplementation",
        "mirrors th",
    ),
    *("interface from", "class from", "function from", "method from", "tests from"),
)
_CUES = (*COPYRIGHT_SIGNS, *LICENCE_WORDS, *_ORIGIN_WORDS)
# After one of these, a string on lines of its own is a value, and no docstring.
_OPEN_EXPRESSION = ("(", "[", ",", "=", "\\", "+")
_STRING_START = re.compile(r"""\s*+[rRuU]?["']""")


class Commented(NamedTuple):
    """A text, parted into the comments that may declare something, and its code."""

    comments: list[Comment]
    code: list[str]  # every line, without its comments


def has_any(text: str, words: tuple[str, ...]) -> bool:
    lowered = text.lower()
    return any(word in lowered for word in words)


def commented(outline: Outline) -> Commented:
    assert outline.language
    return commented_text(outline.code, outline.language.name)


def commented_text(text: str, language: str) -> Commented:
    comments, code = comments_in(text.replace("\ufeff", "").replace("\r", " "), language)
    lines = code.split("\n")
    # Searching all the comments at once leaves few cues to seek in each.
    together = "\n".join(comment.text for comment in comments).lower()
    cues = tuple(cue for cue in _CUES if cue in together)
    kept = [c for c in comments if has_any(c.text, cues) and not _is_a_value(c, lines)]
    return Commented(kept, lines)


def _is_a_value(comment: Comment, code: list[str]) -> bool:
    if not _STRING_START.match(comment.text) or comment.line == 1:
        return False
    return code[comment.line - 2].rstrip().endswith(_OPEN_EXPRESSION)
