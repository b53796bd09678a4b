"""A unified diff of lines that would be added to a file, safe to show."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from memlens.base.wording import visible
from memlens.source.secrets import masked
from memlens.syntax.commenting import Insertion, by_line

_CONTEXT_LINES = 3


def render_diff(path: Path, text: str, insertions: Iterable[Insertion]) -> str:
    """The file's secrets are stars, and its control characters are spelled out."""
    rows = [*_rows(masked(text), by_line(insertions))]
    name = visible(path.as_posix())
    before, after = ("", "") if path.is_absolute() else ("a/", "b/")
    parts = [f"--- {before}{name}\n+++ {after}{name}\n"]
    growth = old_lines = shown_until = 0
    for start, end in _hunks(rows):
        old_lines += start - shown_until
        old = sum(sign != "+" for sign, _ in rows[start:end])
        new = sum(sign != "-" for sign, _ in rows[start:end])
        parts.append(f"@@ -{old_lines + 1},{old} +{old_lines + growth + 1},{new} @@\n")
        for sign, line in rows[start:end]:
            parts.append(sign + "\t".join(map(visible, line.removesuffix("\n").split("\t"))) + "\n")
            if not line.endswith("\n"):
                parts.append("\\ No newline at end of file\n")
        old_lines, growth, shown_until = old_lines + old, growth + new - old, end
    return "".join(parts)


def _rows(text: str, added: dict[int, str]) -> Iterator[tuple[str, str]]:
    """Give every line with its sign. difflib would search for what is known, in quadratic time."""
    lines = _split(text)
    for number, line in enumerate(lines, start=1):
        yield from (("+", new) for new in _split(added.get(number, "")))
        below = added.get(number + 1, "") if number == len(lines) else ""
        if below and not line.endswith("\n"):
            yield "-", line
            yield from (("+", new) for new in _split(line + below))
        else:
            yield " ", line
            yield from (("+", new) for new in _split(below))


def _hunks(rows: list[tuple[str, str]]) -> list[tuple[int, int]]:
    hunks: list[tuple[int, int]] = []
    for number, (sign, _) in enumerate(rows):
        if sign == " ":
            continue
        start = max(number - _CONTEXT_LINES, 0)
        if hunks and start <= hunks[-1][1]:
            start = hunks.pop()[0]
        hunks.append((start, number + _CONTEXT_LINES + 1))
    return hunks


def _split(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)
