"""The records of a file of training data, each with all of its texts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memlens.source.decoding import normalize
from memlens.source.jsonl import NOT_AN_OBJECT, Item, Row
from memlens.source.records import columns
from memlens.source.records.chats import chats_in
from memlens.source.records.columns import main_columns, named, plain_name
from memlens.source.records.containers import items_of
from memlens.source.records.texts import Text, texts_of
from memlens.source.records.unexamined import Unexamined
from memlens.source.records.values import cleaned, opened

# The Stack has `max_stars_repo_path` and `max_stars_repo_licenses`.
_PATH = re.compile(r"\w*repo_path")
_LICENCE = re.compile(r"(?:\w+_)?licen[cs]es?(?:_(?:spdx|id|name))*")
_METADATA = ("meta", "metadata")
_PUT_TO_THE_MODEL = (*columns.PROMPTS, *columns.SYSTEM, *columns.TOOLS)


class BadRow(NamedTuple):
    row: int
    place: str  # such as "line 3"
    reason: str


@dataclass(frozen=True)
class Record:
    """One row of training data."""

    row: int  # from 1, not counting blank lines
    share: float  # of the file that has been read
    fields: Row
    unexamined: list[Unexamined]  # the values that cannot be read as text
    texts: list[Text] = field(default_factory=list)

    @cached_property
    def filled(self) -> list[str]:
        """The columns that have any text."""
        return [*dict.fromkeys(text.column for text in self.texts)]

    @cached_property
    def main(self) -> list[str]:
        """The columns that trainers take, if it has their usual names."""
        return main_columns(self.filled)

    @cached_property
    def language(self) -> str | None:
        return next(iter(self._stated(columns.LANGUAGE)), None)

    @cached_property
    def path(self) -> str | None:
        return next(iter(self._stated(columns.PATH, _PATH)), None)

    @cached_property
    def licences(self) -> list[str]:
        return self._stated(("license", "licence"), _LICENCE)

    def _stated(self, names: tuple[str, ...], others: re.Pattern[str] | None = None) -> list[str]:
        """Give the strings of the first such column, or else of such a field of its metadata."""
        inner = (opened(self.fields[column]) for column in named(self.fields, _METADATA))
        for fields in (self.fields, *(value for value in inner if isinstance(value, dict))):
            alike = [key for key in fields if others and others.fullmatch(plain_name(key))]
            for key in (*named(fields, names), *alike):
                value = opened(fields[key])
                values = value if isinstance(value, list) else [value]
                if strings := [x.strip() for x in values if isinstance(x, str) and x.strip()]:
                    return strings
        return []


def read_records(path: Path) -> Iterator[Record | BadRow]:
    """Stream a file's records. Raise MemlensError where the file itself cannot be read on."""
    for number, item in enumerate(items_of(path), start=1):
        try:
            if item.problem:
                raise ValueError(item.problem)
            record = _record(number, item)
        except ValueError as error:
            yield BadRow(number, item.place, str(error))
        except RecursionError:
            yield BadRow(number, item.place, "nested too deeply")
        else:
            yield record


def _record(number: int, item: Item) -> Record:
    row = item.value
    if isinstance(row, str):
        row = {"text": row}
    elif isinstance(row, list):
        row = {"list": row}
    elif not isinstance(row, dict):
        raise ValueError(NOT_AN_OBJECT)
    fields: Row = {}
    unexamined = [Unexamined("the title", "above the header")] * item.titles
    for key, value in row.items():
        lost: list[str] = []
        ((column, value),) = cleaned({key: value}, lost).items()
        unexamined += (Unexamined(column, reason) for reason in lost)
        # CSV and Parquet often hold a chat as JSON.
        inner = value if plain_name(column) in columns.PLAIN else opened(value)
        fields[column] = inner if inner is not value and any(chats_in(inner)) else value
    record = Record(number, item.share, fields, unexamined)
    return replace(record, texts=[*_texts(fields, is_file=bool(record.path))])


def _texts(fields: Row, *, is_file: bool) -> Iterator[Text]:
    for column, value in fields.items():
        name = plain_name(column)
        if is_file and name in columns.PLAIN and isinstance(value, str) and value.strip():
            yield Text(normalize(value), column, column)  # a file's strings are part of its code
        else:
            yield from texts_of(value, column, is_prompt=name in _PUT_TO_THE_MODEL)
