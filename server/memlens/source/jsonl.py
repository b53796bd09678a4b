"""JSON Lines files, or one JSON list: plain or gzipped, in any encoding that source may have."""

import gzip
import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from memlens.base.errors import MemlensError, Unscorable
from memlens.source.decoding import decode

T = TypeVar("T")
Row = dict[str, Any]

_GZIP = b"\x1f\x8b"
_LISTED = 10


def read_rows(path: Path, parse: Callable[[Row], T]) -> list[T]:
    """`parse` raises ValueError for a bad row. All bad rows are found before any is reported."""
    parsed, problems = [], []
    for place, line in _lines(_text(path)):
        try:
            parsed.append(parse(_row(line)))
        except ValueError as error:
            problems.append(f"{place}: {error}")
    if problems:
        more = f"; and {len(problems) - _LISTED:,} more" if len(problems) > _LISTED else ""
        raise MemlensError(f"{path}, {'; '.join(problems[:_LISTED])}{more}.")
    if not parsed:
        raise MemlensError(f"{path} has no rows. It needs one JSON object on each line.")
    return parsed


def _lines(text: str) -> list[tuple[str, str]]:
    with suppress(ValueError, RecursionError):
        if text.lstrip().startswith("["):
            return [(f"item {n}", json.dumps(row)) for n, row in enumerate(json.loads(text), 1)]
    # Only LF ends a row: JSON may hold U+2028 as it is.
    return [(f"line {n}", line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]


def _row(line: str) -> Row:
    try:
        row = json.loads(line)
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
        data = gzip.decompress(data) if data.startswith(_GZIP) else data
        # Rows may come from several sources, and one's encoding must not garble the others.
        return "\n".join(map(decode, [data] if b"\0" in data else data.splitlines()))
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
