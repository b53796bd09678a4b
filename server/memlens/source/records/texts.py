"""Every text of a value, by one rule: each string at any depth, and those that it encodes."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from memlens.source.decoding import normalize
from memlens.source.records.chats import ROLE_KEYS, role_of
from memlens.source.records.columns import LANGUAGE, PATH
from memlens.source.records.escapes import escaped_strings
from memlens.source.records.values import opened

# An id, a URL, a name, a number or a date.
_WORD = re.compile(r"[^\s(){};]{1,200}|[\d :.,/+-]{1,40}")
_STRUCTURE = (*ROLE_KEYS, "type")  # their values say what kind of thing stands beside them
_STRUCTURE_WORD = re.compile(r"[A-Za-z_-]{1,24}")
_MAX_KEY_CHARACTERS = 80  # a longer key is a text


class Text(NamedTuple):
    """A string of a record."""

    value: str
    column: str
    key: str  # the nearest name above it
    label: str = ""  # the language or the file's name that stands beside it
    is_prompt: bool = False  # it is put to the model, which is not trained to write it

    @property
    def is_word(self) -> bool:
        return bool(_WORD.fullmatch(self.value.strip()))

    @property
    def is_one_line(self) -> bool:
        return "\n" not in self.value.strip()


def texts_of(value: Any, column: str, *, is_prompt: bool = False) -> list[Text]:
    return [*_texts(value, Text("", column, column, is_prompt=is_prompt))]


def as_lines(parts: Iterable[str]) -> str:
    return "".join(part if part[-1:].isspace() else part + "\n" for part in parts)


def _texts(value: Any, place: Text) -> Iterator[Text]:
    if isinstance(value, str):
        yield from _in_string(value, place)
    elif isinstance(value, dict):
        yield from _in_object(value, place)
    elif isinstance(value, list):
        if _are_lines(value):
            yield from _in_string(as_lines(value), place)
        else:
            yield from (text for item in value for text in _texts(item, place))


def _in_string(string: str, place: Text) -> Iterator[Text]:
    if (inner := opened(string)) is not string:
        texts = [*_texts(inner, place)]
        # With nothing but words and numbers in it, it is a table, and is itself the text.
        if not all(text.is_word for text in texts):
            yield from texts
            return
    if string.strip():
        yield place._replace(value=normalize(string))
        inside = (place._replace(value=normalize(s.text)) for s in escaped_strings(string))
        yield from (text for text in inside if not text.is_one_line)


def _in_object(fields: dict[str, Any], place: Text) -> Iterator[Text]:
    labels = (fields.get(name) for name in (*LANGUAGE, *PATH, "filename"))
    place = place._replace(label=next((x for x in labels if isinstance(x, str)), place.label))
    if role := role_of(fields):
        place = place._replace(is_prompt=role != "assistant")
    for key, item in fields.items():
        if "\n" in key or len(key) > _MAX_KEY_CHARACTERS:
            yield from _in_string(key, place)
            yield from _texts(item, place)
        elif not (key in _STRUCTURE and isinstance(item, str) and _STRUCTURE_WORD.fullmatch(item)):
            yield from _texts(item, place._replace(key=key))


def _are_lines(items: list[Any]) -> bool:
    """Whether a list is one text, line by line, as a notebook keeps a cell."""
    if len(items) < 2 or not all(isinstance(x, str) and "\n" not in x.rstrip() for x in items):
        return False
    return not all(_WORD.fullmatch(item) for item in items)
