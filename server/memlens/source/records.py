"""Training data as trainers keep it: JSON Lines or Parquet, of texts, completions or chats."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memlens.base.errors import MemlensError
from memlens.base.extras import require_extra
from memlens.source.jsonl import Row, stream_rows

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".jsonl.gz", ".ndjson.gz", ".json.gz", ".parquet")
WHOLE = ("text", "content", "code", "function", "messages", "conversations")
PARTS = (
    *("instruction", "input", "prompt", "question"),
    *("completion", "output", "response", "answer", "solution", "canonical_solution", "chosen"),
)
FENCE = re.compile(r"^ {0,3}```[ \t]*([\w+#-]*)[^\n`]*\n(.*?)(?:^ {0,3}```|\Z)", re.M | re.DOTALL)


class Record(NamedTuple):
    row: int  # from 1
    code: list[tuple[str, str]]  # each text, after what the record calls its language
    path: str | None
    licence: str | None
    share: float  # of the file that has been read


def is_training_data(filename: str) -> bool:
    return filename.lower().endswith(_SUFFIXES)


def read_records(path: Path) -> Iterator[Record]:
    """Stream a file's records. In a prompt or a chat, each fenced block is a text of its own."""
    rows = parquet_rows(path) if path.suffix.lower() == ".parquet" else stream_rows(path)
    for number, (row, share) in enumerate(rows, start=1):
        fields = [name for name in WHOLE if row.get(name)][:1] or [n for n in PARTS if n in row]
        if not fields and row.keys().isdisjoint(WHOLE):
            raise MemlensError(
                f"Row {number} has no code in a field that memlens knows. It has "
                f"{', '.join(row) or 'none'}, and needs `text`, `content`, `code`, `messages`, "
                "or `prompt` and `completion`."
            )
        parts = [text for name in fields for text in texts_in(row[name])]
        label, origin = (
            text_field(row, "language", "lang") or "",
            text_field(row, "path", "file_path"),
        )
        code = [(label, "".join(p if p[-1:].isspace() else p + "\n" for p in parts))]
        if not origin and (blocks := [block for part in parts for block in FENCE.findall(part)]):
            rest = (label, "\n".join(FENCE.sub("", part) for part in parts))
            code = [*((named or label, block) for named, block in blocks), rest]
        yield Record(number, code, origin, text_field(row, "license", "licence"), share)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (text for item in value for text in texts_in(item))
    elif isinstance(value, dict):
        yield from texts_in([value.get(name) for name in ("content", "text", "value")])


def text_field(row: Row, *names: str) -> str | None:
    return next((row[name] for name in names if isinstance(row.get(name), str)), None)


def parquet_rows(path: Path) -> Iterator[tuple[Row, float]]:
    require_extra("data", "Reading Parquet")
    import pyarrow  # it is slow to import
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            rows = (row for batch in file.iter_batches(256) for row in batch.to_pylist())
            yield from ((row, n / file.metadata.num_rows) for n, row in enumerate(rows))
    except (pyarrow.ArrowException, OSError) as error:
        raise MemlensError(f"{path} is not a whole Parquet file: {error}") from error
