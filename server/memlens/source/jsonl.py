"""JSON Lines files, or one JSON list: plain or compressed, in any encoding that source may have."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from memlens.base.errors import MemlensError, Unscorable
from memlens.source.decoding import decode
from memlens.source.secrets import masked

T = TypeVar("T")
Row = dict[str, Any]

NOT_AN_OBJECT = "not a JSON object; write one object on each line"
_LISTED = 10
_LEADING = b"\xef\xbb\xbf \t\r\n"
# The start of a list, or of an object that goes on past its line.
_NOT_A_ROW = re.compile(rb"\[|\{(?:[^\r\n]*[{\[,:])?[ \t]*[\r\n]")
_SPACE = re.compile(r"\s*")


class Item(NamedTuple):
    """One of the values in a file of data."""

    place: str  # such as "line 3"
    value: Any
    share: float  # of the file that has been read
    problem: str = ""  # why it has no value
    titles: int = 0  # texts above a table's header, which come with its first row


def read_rows(path: Path, parse: Callable[[Row], T]) -> list[T]:
    """`parse` raises ValueError for a bad row. All bad rows are found before any is reported."""
    parsed, problems = [], []
    for item in json_items(path):
        try:
            if not isinstance(item.value, dict):
                raise ValueError(item.problem or NOT_AN_OBJECT)
            parsed.append(parse(item.value))
        except ValueError as error:
            problems.append(f"{item.place}: {error}")
    if problems:
        more = f"; and {len(problems) - _LISTED:,} more" if len(problems) > _LISTED else ""
        raise MemlensError(f"{path}, {'; '.join(problems[:_LISTED])}{more}.")
    if not parsed:
        raise MemlensError(f"{path} has no rows. It needs one JSON object on each line.")
    return parsed


def json_items(path: Path) -> Iterator[Item]:
    """Stream the value on each line, or else give those of a list or of an indented file."""
    from memlens.source.compression import unpacked  # every command imports this module

    with unpacked(path) as content:
        start = content.file.peek(100)
        # Rows may come from several sources, and one's encoding must not garble the others.
        lines: Iterable[str] = (_text(x) for chunk in content.file for x in chunk.splitlines())
        if b"\0" in start or _NOT_A_ROW.match(start.lstrip(_LEADING)):
            text = decode(content.whole())
            lines = text.split("\n")  # only LF ends a row: JSON may hold U+2028 as it is
            if (values := _document(path, text, lines)) is not None:
                yield from (Item(f"item {n}", v, n / len(values)) for n, v in enumerate(values, 1))
                return
        for number, line in enumerate(lines, start=1):
            if line.strip():
                yield _item(f"line {number}", line, content.share_read())


def _document(path: Path, text: str, lines: list[str]) -> list[Any] | None:
    """Give the values of a file that is not to be read line by line."""
    filled = [line for line in lines if line.strip()]
    try:
        values = [*_values(text)]
    except json.JSONDecodeError as error:
        if len(filled) < 2 or any(line[0] + line.rstrip()[-1] in ("{}", "[]") for line in filled):
            return None
        raise MemlensError(f"{path}, line {error.lineno}: {_invalid(error)}.") from None
    except (ValueError, RecursionError):
        return None
    if len(values) == 1 and isinstance(values[0], list):
        return values[0]
    return None if len(values) == len(filled) else values


def _values(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        value, end = decoder.raw_decode(text, space.end())
        yield value


def _item(place: str, line: str, share: float) -> Item:
    try:
        return Item(place, json.loads(line), share)
    except json.JSONDecodeError as error:
        return Item(place, None, share, _invalid(error))
    except ValueError as error:
        return Item(place, None, share, str(error))
    except RecursionError:
        return Item(place, None, share, "nested too deeply")


def _invalid(error: json.JSONDecodeError) -> str:
    return f"not valid JSON ({error.msg}, column {error.colno})"


def _text(line: bytes) -> str:
    try:
        return decode(line)
    except Unscorable:
        return "\0"  # which is no JSON, so this row alone is bad


def shown(value: Any) -> str:
    """A row's value, short enough for a message."""
    text = masked(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= 40 else f"{text[:39]}…"
