"""The rows of a CSV file, as programs and spreadsheets save one."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memlens.base.errors import MemlensError
from memlens.source.compression import MAX_WHOLE_BYTES, unpacked
from memlens.source.decoding import decode
from memlens.source.jsonl import Item, Row
from memlens.source.records.columns import KNOWN, plain_name

_DELIMITERS = ",\t;|"
_HEADER_WITHIN_ROWS, _HEADER_WITHIN_CHARACTERS = 20, 1_000_000
_NAME = re.compile(r"[^\n\t,;|={}\"]{0,80}")
_EXCEL_HINT = re.compile(r"\Asep=.\n")
_FENCED = re.compile(r"```\w*(\n.*\n)```\s*", re.DOTALL)  # as it is copied from a chat


class _Header(NamedTuple):
    """A row that may be the header, if the file has this delimiter."""

    delimiter: str
    number: int  # of the rows above it
    cells: list[str]
    is_as_wide_as_next: bool

    @property
    def is_known(self) -> bool:
        return not KNOWN.isdisjoint(map(plain_name, self.cells))

    @property
    def has_several_names(self) -> bool:
        return sum(bool(cell.strip()) for cell in self.cells) > 1


def csv_items(path: Path) -> Iterator[Item]:
    """Give each row under its header's names. Rows with nothing in them are not counted."""
    with unpacked(path) as content:
        text = _EXCEL_HINT.sub("", decode(content.whole()))
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    if not text.strip():
        return
    csv.field_size_limit(MAX_WHOLE_BYTES)
    header = _header(text[:_HEADER_WITHIN_CHARACTERS])
    if header is None:
        raise MemlensError(f"{path} has no header. Its first row must name its columns.")
    is_spaced = len(header.cells) > 1 and all(cell[:1] == " " for cell in header.cells[1:])
    stream = io.StringIO(text)
    reader = csv.reader(stream, delimiter=header.delimiter, skipinitialspace=is_spaced, strict=True)
    rows, line = (row for row in reader if _is_filled(row)), 1
    try:
        titles = sum(bool(cell.strip()) for row in islice(rows, header.number) for cell in row)
        names, line = next(rows, []), reader.line_num + 1
        for cells in rows:
            share = stream.tell() / len(text)
            yield Item(f"line {line}", _named(names, cells), share, titles=titles)
            line, titles = reader.line_num + 1, 0
    except csv.Error as error:
        raise MemlensError(
            f"{path}, line {line}: not valid CSV ({error}). A cell that starts with a quote must "
            "end with one, and each quote inside it is written twice."
        ) from None


def _header(start: str) -> _Header | None:
    """Take the first row with a known name, or else with several names, or else the very first."""
    found = sorted(_rows_of_names(start), key=lambda header: header.number)
    fitting = [header for header in found if header.is_as_wide_as_next]
    choices = (
        *(header for header in found if header.is_known),
        *(header for header in fitting if header.has_several_names),
        *(header for header in found if header.number == 0),
    )
    return choices[0] if choices else None


def _rows_of_names(start: str) -> Iterator[_Header]:
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(start), delimiter=delimiter)
        rows = [*islice(filter(_is_filled, reader), _HEADER_WITHIN_ROWS)]
        for number, (cells, below) in enumerate(zip(rows, [*rows[1:], []], strict=False)):
            if not all(_NAME.fullmatch(cell.strip().strip('"')) for cell in cells):
                continue
            header = _Header(delimiter, number, cells, len(below) == len(cells))
            yield header
            if header.has_several_names and header.is_as_wide_as_next:
                break  # below it, a cell that says "code" is data


def _is_filled(row: list[str]) -> bool:
    return any(cell.strip() for cell in row)


def _named(names: list[str], cells: list[str]) -> Row:
    """A cell whose column has no name, or another's name, is kept under its number."""
    row: Row = {}
    for number, cell in enumerate(cells):
        name = names[number].strip() if number < len(names) else ""
        row[name if name and name not in row else f"column {number + 1}"] = cell
    return row
