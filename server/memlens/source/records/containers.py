"""The rows of a file of training data: JSON Lines, JSON, CSV, Parquet or Arrow."""

import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

from memlens.base.errors import MemlensError
from memlens.base.extras import require_extra
from memlens.source import compression
from memlens.source.jsonl import Item, json_items
from memlens.source.records.chats import role_of
from memlens.source.records.columns import main_columns
from memlens.source.records.tables import csv_items

_CONTAINERS = {
    **dict.fromkeys((".jsonl", ".ndjson"), "JSON Lines"),
    ".json": "JSON",
    **dict.fromkeys((".csv", ".tsv"), "CSV"),
    ".parquet": "Parquet",
    **dict.fromkeys((".arrow", ".arrows", ".feather"), "Arrow"),
}
_BATCH_ROWS = 256


def container_of(filename: str) -> str | None:
    """Name the kind of a file of training data."""
    name = PurePath(filename.lower())
    if name.suffix in compression.SUFFIXES:
        name = PurePath(name.stem)
    return _CONTAINERS.get(name.suffix)


def items_of(path: Path) -> Iterator[Item]:
    container = container_of(path.name)
    if container == "CSV":
        return csv_items(path)
    if container in ("Parquet", "Arrow"):
        return _columnar_items(path, container)
    return _unwrapped(json_items(path)) if container == "JSON" else json_items(path)


def _unwrapped(items: Iterator[Item]) -> Iterator[Item]:
    """A file that is one object may keep its rows in lists, as in {"data": [...]}."""
    first = [*islice(items, 2)]
    only = first[0].value if len(first) == 1 else None
    lists = {}
    if isinstance(only, dict) and not main_columns([*only]):
        lists = {key: value for key, value in only.items() if _are_rows(value)}
    if not (only and lists):
        yield from first
        yield from items
        return
    rows = [row for value in lists.values() for row in value]
    if rest := {key: value for key, value in only.items() if key not in lists}:
        rows[0] = rows[0] | {"beside the rows": rest}
    yield from (Item(f"item {n}", row, n / len(rows)) for n, row in enumerate(rows, start=1))


def _are_rows(value: Any) -> bool:
    if not (isinstance(value, list) and value and all(isinstance(row, dict) for row in value)):
        return False
    return not any(map(role_of, value))


def _columnar_items(path: Path, container: str) -> Iterator[Item]:
    require_extra("data", f"Reading {container}")
    import pyarrow  # it is slow to import

    with compression.unpacked(path) as content:
        # Both formats have their table of contents at the end.
        file = io.BytesIO(content.whole()) if content.is_compressed else content.file
        number = 0
        try:
            for batch, share in _batches(file, container):
                # Python has no type for some of Arrow's times, and they hold no text.
                types = enumerate(batch.schema.types)
                kept = [n for n, kind in types if not pyarrow.types.is_temporal(kind)]
                for start in range(0, batch.num_rows, _BATCH_ROWS):
                    for row in batch.select(kept).slice(start, _BATCH_ROWS).to_pylist():
                        number += 1
                        yield Item(f"row {number}", row, share)
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise MemlensError(f"{path} is not a whole {container} file: {error}") from error


def _batches(file: io.BufferedIOBase, container: str) -> Iterator[tuple[Any, float]]:
    """Give each batch of rows, and the share of the file that comes before it."""
    from pyarrow import ipc, parquet

    is_arrow_file, size = file.read(6) == b"ARROW1", file.seek(0, io.SEEK_END)
    file.seek(0)
    if container == "Parquet":
        table = parquet.ParquetFile(file)
        for number, batch in enumerate(table.iter_batches(_BATCH_ROWS)):
            yield batch, min(number * _BATCH_ROWS / max(table.metadata.num_rows, 1), 1)
    elif is_arrow_file:
        count = (reader := ipc.open_file(file)).num_record_batches
        yield from ((reader.get_batch(number), number / count) for number in range(count))
    else:  # a stream, which is what the datasets library saves
        yield from ((batch, file.tell() / size) for batch in ipc.open_stream(file))
