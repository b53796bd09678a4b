"""SERSEM's mask (arXiv 2604.01147): weigh each character by how much it shows a human author."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from memlens.syntax.masks.english import is_mostly_unknown
from memlens.syntax.masks.formatting import complaints
from memlens.syntax.masks.lexemes import Kind, Lexeme, lexemes
from memlens.syntax.masks.reasons import Reason, Spans
from memlens.syntax.snippets import Snippet, parse_snippet

_LONG_NAME, _LONG_STRING, _AROUND_COMPLAINT = 10, 15, 2
_MARKER = re.compile(r"\b(?:TODO|FIXME|HACK)\b")
_QUOTES = re.compile(r"\A[\w@$#]*?([\"'`])\1?\1?|[\"'`]{1,3}#*\Z")

BOILERPLATE = Reason(0.1, "boilerplate", "a keyword, punctuation or white space")
ORDINARY = Reason(1, "ordinary", "an ordinary name, number or short string")
LONG_NAME = Reason(3, "long name", f"an identifier of over {_LONG_NAME} characters")
LONG_STRING = Reason(5, "long string", f"a string of over {_LONG_STRING} characters")
COMMENT = Reason(10, "comment", "a comment, in its author's own words")
MARKER = Reason(10, "marker", "a developer's TODO, FIXME or HACK")
NOT_ENGLISH = Reason(
    10, "not English", "an identifier in which half or more of the words are not English"
)


def sersem_mask(snippet: Snippet, spans: Spans) -> list[Reason]:
    """A token takes the highest weight of its characters."""
    reasons = character_mask(snippet)
    return [
        max(reasons[start:end], key=lambda reason: reason.weight, default=BOILERPLATE)
        for start, end in spans
    ]


@lru_cache(maxsize=1_024)  # a probe needs it before the forward pass, and again after
def character_mask(snippet: Snippet) -> Sequence[Reason]:
    mask = [BOILERPLATE] * len(snippet.text)
    for start, end, reason in _marks(snippet):
        for offset in range(max(start, 0), min(end, len(mask))):
            if reason.weight >= mask[offset].weight:
                mask[offset] = reason
    return mask


def _marks(snippet: Snippet) -> Iterator[tuple[int, int, Reason]]:
    """Of two with one weight, the later is the more telling reason."""
    found = list(lexemes(parse_snippet(snippet)))
    for lexeme in found:
        yield lexeme.start, lexeme.end, _reason(lexeme)
    for offset, complaint in complaints(snippet, found):
        reason = Reason(5, "formatting", f"at or beside a formatting fault: {complaint}")
        yield offset - _AROUND_COMPLAINT, offset + _AROUND_COMPLAINT + 1, reason
    for match in _MARKER.finditer(snippet.text):
        yield match.start(), match.end(), MARKER


def _reason(lexeme: Lexeme) -> Reason:
    match lexeme.kind:
        case Kind.COMMENT:
            return COMMENT
        case Kind.STRING if len(_QUOTES.sub("", lexeme.text)) > _LONG_STRING:
            return LONG_STRING
        case Kind.NAME if is_mostly_unknown(lexeme.text):
            return NOT_ENGLISH
        case Kind.NAME if len(lexeme.text) > _LONG_NAME:
            return LONG_NAME
        case Kind.SYNTAX:
            return BOILERPLATE
    return ORDINARY
