"""JSON Lines files, or one JSON list: plain or gzipped, in any encoding that source may have."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from memlens.base.errors import MemlensError, Unscorable
from memlens.source.decoding import decode
from memlens.source.secrets import masked

T = TypeVar("T")
Row = dict[str, Any]

_GZIP = b"\x1f\x8b"
_LISTED = 10


def read_rows(path: Path, parse: Callable[[Row], T]) -> list[T]:
    """`parse` raises ValueError for a bad row. All bad rows are found before any is reported."""
    parsed, problems = [], []
    for place, line, _ in _lines(path):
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


def stream_rows(path: Path) -> Iterator[tuple[Row, float]]:
    """Give each row, with the share of the file that has been read. A bad one ends it."""
    for place, line, share in _lines(path):
        try:
            yield _row(line), share
        except ValueError as error:
            raise MemlensError(f"{path}, {place}: {error}.") from None


def rows_or_problems(path: Path) -> Iterator[tuple[Row | str, float]]:
    """Give each row, or what is wrong with it, and the share of the file that has been read."""
    for _, line, share in _lines(path):
        try:
            yield _row(line), share
        except ValueError as error:
            yield str(error), share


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


def _lines(path: Path) -> Iterator[tuple[str, str, float]]:
    try:
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
            start, size = file.peek(100), path.stat().st_size
            # Rows may come from several sources, and one's encoding must not garble the others.
            lines: Iterable[str] = (_text(line) for chunk in file for line in chunk.splitlines())
            if b"\0" in start or start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"["):
                text = decode(file.read())
                with suppress(ValueError, RecursionError):
                    if isinstance(items := json.loads(text), list):
                        yield from ((f"item {n}", json.dumps(v), 0) for n, v in enumerate(items, 1))
                        return
                lines = text.split("\n")  # only LF ends a row: JSON may hold U+2028 as it is
            for number, line in enumerate(lines, start=1):
                if line.strip():
                    yield f"line {number}", line, raw.tell() / size if size else 0
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise MemlensError(f"{path} is a damaged or cut-off gzip file: {error}.") from error
    except OSError as error:
        raise MemlensError(f"Cannot read {path}: {error.strerror}.") from error
    except Unscorable as error:
        raise MemlensError(f"{path} is {error}.") from error


def _text(line: bytes) -> str:
    try:
        return decode(line)
    except Unscorable:
        return "\0"  # which is no JSON, so this row alone is bad


def shown(value: Any) -> str:
    """A row's value, short enough for a message."""
    text = masked(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= 40 else f"{text[:39]}…"
