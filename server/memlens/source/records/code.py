"""A record's texts as pieces of code, for an index."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from memlens.source.decoding import normalize
from memlens.source.records.chats import contents
from memlens.source.records.reading import Record
from memlens.source.records.texts import Text, as_lines
from memlens.source.records.unexamined import Unexamined
from memlens.source.secrets import candidates

FENCE = re.compile(r"^ {0,3}```[ \t]*([\w+#-]*)[^\n`]*\n(.*?)(?:^ {0,3}```|\Z)", re.M | re.DOTALL)
_PATCH = re.compile(r"^(?:@@ -\d|\*\*\* (?:Add|Update) File: )", re.MULTILINE)
_LINE_NUMBER = re.compile(r"^ *\d+(?:\t|→|: ?|\| ?)", re.MULTILINE)
_MIN_NUMBERED_LINES = 3


class Code(NamedTuple):
    label: str  # what the record calls its language, or its file
    text: str


def code_of(record: Record) -> Iterator[Code | Unexamined]:
    """Give the code of its main columns as one, and then that of each other text."""
    yield from record.unexamined
    label = record.language or ""
    parts = [normalize(text) for column in record.main for text in contents(record.fields[column])]
    main = as_lines(parts)
    pieces = [Code(label, main)] if record.path else _pieces(label, parts)
    read = {"", *map(str.strip, parts), record.language, record.path, *record.licences}
    lines = []
    for text in record.texts:
        value = text.value.strip()
        if value in read or (text.column in record.main and value in main):
            continue
        if text.is_word:
            yield Unexamined(text.column, "single words, such as ids")
            continue
        read.add(value)
        if text.is_one_line and _is_secret(text):
            yield Unexamined(text.column, "secrets")
        elif text.is_one_line:
            lines.append(text.value)
        else:
            pieces += _pieces(text.label or label, [text.value])
    pieces.append(Code(label, as_lines(lines)))
    yield from (piece for piece in pieces if piece.text.strip())


def _pieces(label: str, parts: list[str]) -> list[Code]:
    """Each fenced block is a text of its own, and so is what a patch or a listing shows."""
    blocks = [Code(name or label, block) for part in parts for name, block in FENCE.findall(part)]
    prose = [FENCE.sub("", part) for part in parts]
    pieces = [*blocks, Code(label, "\n".join(prose) if blocks else as_lines(parts))]
    for piece in (*blocks, *(Code(label, part) for part in prose)):
        if bare := _without_margin(piece.text):
            pieces.append(Code(piece.label, bare))
    return pieces


def _without_margin(text: str) -> str | None:
    """Give the code that a patch leaves, or that a tool has shown with its lines' numbers."""
    if start := _PATCH.search(text):
        lines = text[start.start() :].split("\n")
        return as_lines(x[1:] + "\n" for x in lines if x[:1] in "+ " and not x.startswith("+++ "))
    bare, count = _LINE_NUMBER.subn("", text)
    return bare if count >= max(_MIN_NUMBERED_LINES, text.count("\n") / 2) else None


def _is_secret(text: Text) -> bool:
    """Apart from the name that it stands under, nothing could tell that it has to be hidden."""
    named = json.dumps({text.key: text.value}, ensure_ascii=False)
    spelled = json.dumps(text.value, ensure_ascii=False)[1:-1]
    return any(named[start:end] == spelled for start, end, _ in candidates(named))
