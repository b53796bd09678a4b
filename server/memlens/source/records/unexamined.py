"""The texts of records that were not examined: where they are, and why."""

from collections import Counter, defaultdict
from typing import NamedTuple

from memlens.base.wording import counted
from memlens.source.secrets import masked

_LISTED_COLUMNS = 4
_MAX_NAME_CHARACTERS = 40


class Unexamined(NamedTuple):
    """The place of a text that was passed over."""

    column: str
    reason: str


def shown_column(column: str) -> str:
    """A column's name comes from the data, so it may be long or hold a secret."""
    name = masked(column)
    return name if len(name) <= _MAX_NAME_CHARACTERS else f"{name[: _MAX_NAME_CHARACTERS - 1]}…"


def in_words(counts: Counter[Unexamined]) -> str:
    """As in "3 texts in image (binary); 1 text in input_ids (token numbers)"."""
    by_reason: dict[str, Counter[str]] = defaultdict(Counter)
    for (column, reason), count in counts.most_common():
        by_reason[reason][column] = count
    parts = []
    for reason, columns in by_reason.items():
        names = [shown_column(column) for column in [*columns][:_LISTED_COLUMNS]]
        if len(columns) > _LISTED_COLUMNS:
            names.append(f"and {len(columns) - _LISTED_COLUMNS:,} more")
        parts.append(f"{counted(columns.total(), 'text')} in {', '.join(names)} ({reason})")
    return "; ".join(parts)
