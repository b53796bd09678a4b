"""The JSON strings inside a text, such as the arguments of a tool call in a chat template.

They are found by a pattern and not by parsing, since the JSON may stand among prose or be cut off.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memlens.source.secrets import UNSHAPED, Candidate, possible

# The start of an object, which may itself be inside a string.
_OBJECT = re.compile(r'\{(?:\s|\\n)*+\\*+"[^"\n]{1,100}+"\s*+:')
_STRING = re.compile(r'(?:[:,\[=>]\s*+|^)"((?:[^"\\\n]|\\.)*+)(?:"|\\?$)', re.MULTILINE)
_CHARACTER = re.compile(
    r'\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]'
)
_MAX_ENCODINGS = 3  # a file of JSON, in a call's arguments, which a template encodes again


class Decoded(NamedTuple):
    """A string without its escapes."""

    text: str
    offsets: Sequence[int]  # of each character in the text that holds it, and then of its end


def escaped_strings(text: str, depth: int = _MAX_ENCODINGS) -> Iterator[Decoded]:
    """Give each JSON string that has escapes, and then those inside it."""
    if not depth or "\\" not in text or not _OBJECT.search(text):
        return
    for string in _STRING.finditer(text):
        if "\\" in string[1]:
            yield (outer := _decoded(text, *string.span(1)))
            for inner in escaped_strings(outer.text, depth - 1):
                yield Decoded(inner.text, [outer.offsets[n] for n in inner.offsets])


def _decoded(text: str, start: int, end: int) -> Decoded:
    parts: list[str] = []
    offsets: list[int] = []
    for escape in _CHARACTER.finditer(text, start, end):
        parts += text[start : escape.start()], json.loads(f'"{escape[0]}"')
        offsets += range(start, escape.start() + 1)
        start = escape.end()
    return Decoded("".join(parts) + text[start:end], [*offsets, *range(start, end + 1)])


def possible_secrets(text: str) -> dict[Candidate, str]:
    """Find what may be a secret, and its value. An escape would hide where one starts or ends."""
    found: list[tuple[Candidate, str]] = []
    for string in reversed([*escaped_strings(text)]):  # the innermost come first
        for start, end, kind in possible(string.text):
            place = Candidate(string.offsets[start], string.offsets[end], kind)
            found.append((place, string.text[start:end]))
    found += ((place, text[place.start : place.end]) for place in possible(text))
    taken: set[int] = set()
    kept = {}
    for place, value in sorted(found, key=lambda item: item[0].kind == UNSHAPED):
        if taken.isdisjoint(span := range(place.start, place.end)):
            taken.update(span)
            kept[place] = value
    return dict(sorted(kept.items()))
