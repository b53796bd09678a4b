"""JSON Lines files, plain or gzipped, in any encoding that a source file may have."""

import gzip
import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from memlens.errors import MemlensError, Unscorable
from memlens.source.decoding import decode

T = TypeVar("T")
Row = dict[str, Any]

_GZIP = b"\x1f\x8b"
_LISTED = 10


def read_rows(path: Path, parse: Callable[[Row], T]) -> list[T]:
    """`parse` raises ValueError for a bad row. All bad rows are found before any is reported."""
    parsed, problems = [], []
    # Only LF ends a row: JSON may hold U+2028 as it is.
    for number, line in enumerate(_text(path).split("\n"), start=1):
        if line.strip():
            try:
                parsed.append(parse(_row(line)))
            except ValueError as error:
                problems.append(f"line {number}: {error}")
    if problems:
        more = f"; and {len(problems) - _LISTED:,} more" if len(problems) > _LISTED else ""
        raise MemlensError(f"{path}, {'; '.join(problems[:_LISTED])}{more}.")
    if not parsed:
        raise MemlensError(f"{path} has no rows. It needs one JSON object on each line.")
    return parsed


def _row(line: str) -> Row:
    try:
        row = json.loads(line.removeprefix("\ufeff"))  # joined files keep their marks
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON ({error.msg}, column {error.colno})") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not isinstance(row, dict):
        raise ValueError("not a JSON object; write one object on each line")
    return row


def _text(path: Path) -> str:
    try:
        data = path.read_bytes()
        return decode(gzip.decompress(data) if data.startswith(_GZIP) else data)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise MemlensError(f"{path} is a damaged or cut-off gzip file: {error}.") from error
    except OSError as error:
        raise MemlensError(f"Cannot read {path}: {error.strerror}.") from error
    except Unscorable as error:
        raise MemlensError(f"{path} is {error}.") from error


def shown(value: Any) -> str:
    """A row's value, short enough for a message."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 40 else f"{text[:39]}…"
