"""The code that a page shows for its findings, and how it is cut where there is too much.

A page has a budget of characters, markup included. Findings that need less than an equal share
are shown whole, and the others divide the rest. A cut keeps the start and the end, and says what
lay between.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile
from typing import NamedTuple

from memlens.base.wording import counted, visible
from memlens.findings.copies import Copy
from memlens.report import side_by_side
from memlens.source.decoding import normalize
from memlens.source.secrets import masked
from memlens.syntax.regions import Region

# For the code of all findings together, which keeps a page small enough to mail.
PAGE_CHARACTERS = 2_000_000
# Each finding has this much, about 20 rows, even if the page then goes over its budget.
MIN_FINDING_CHARACTERS = 2_000
# A browser is slow to lay out more than about 3,000 rows at once.
MAX_FINDING_CHARACTERS = 300_000
# The rest of a longer line, as in a minified file, is counted and not shown.
MAX_LINE_CHARACTERS = 1_000
# Of the code that a comment declares. The comment is the evidence, so a glimpse will do.
_DECLARED_CHARACTERS = 2_000
_UNIT_CHARACTERS = 150
_CELL_MARKUP = 15  # characters
_SPAN_MARKUP = 30  # characters
_SHARE_AT_START = 0.8


class Part(NamedTuple):
    """Some text that is safe to show, with its class in the style sheet."""

    text: str
    style: str = ""
    tooltip: str = ""


class Cell(NamedTuple):
    """One line of code. Without a number it is a gap, or a remark."""

    number: int | None
    parts: list[Part]

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts)

    @property
    def size(self) -> int:
        marked = sum(bool(part.style or part.tooltip) for part in self.parts)
        texts = sum(len(part.text) + len(part.tooltip) for part in self.parts)
        return _CELL_MARKUP + texts + marked * _SPAN_MARKUP


class Row(NamedTuple):
    """A line of the project, and for a copy the source's line beside it."""

    cells: tuple[Cell, ...]

    @property
    def size(self) -> int:
        return sum(cell.size for cell in self.cells)

    @property
    def differs(self) -> bool:
        return self.cells[0].text != self.cells[-1].text


@dataclass(frozen=True)
class Excerpt:
    """The rows that are shown, and a sentence on those between them that are not."""

    start: Sequence[Row]
    cut: str = ""
    end: Sequence[Row] = ()


def allowance(sizes: Iterable[int], units: int) -> int:
    """Give the most characters that one finding may have, where these are what each needs.

    A table of the scores of so many units takes its part of the budget first.
    """
    ordered, left = sorted(sizes), PAGE_CHARACTERS - units * _UNIT_CHARACTERS
    for number, size in enumerate(ordered):
        share = left // (len(ordered) - number)
        if min(size, MAX_FINDING_CHARACTERS) > share:
            return max(share, MIN_FINDING_CHARACTERS)
        left -= min(size, MAX_FINDING_CHARACTERS)
    return MAX_FINDING_CHARACTERS


def size_of(rows: Iterable[Row]) -> int:
    return sum(row.size for row in rows)


def excerpt(rows: Sequence[Row], allowed: int) -> Excerpt:
    if size_of(rows) <= allowed:
        return Excerpt(rows)
    first = max(_fitting(rows, allowed * _SHARE_AT_START), 1)
    last = len(rows) - _fitting(rows[::-1], allowed - size_of(rows[:first]))
    if last - first < 2:
        return Excerpt(rows)
    return Excerpt(rows[:first], _left_out(rows[first:last]), rows[last:])


def declared_excerpt(region: Region) -> Excerpt:
    return excerpt(plain_rows(masked(region.text), region.start_line), _DECLARED_CHARACTERS)


def copy_rows(region: Region, copy: Copy) -> list[Row]:
    return [Row((_cell(ours), _cell(theirs))) for ours, theirs in side_by_side.rows(region, copy)]


def plain_rows(text: str, first: int) -> list[Row]:
    return listed_rows([Part(text)], first)


def listed_rows(parts: Iterable[Part], first: int) -> list[Row]:
    """Break marked text into numbered lines, and make it safe to show."""
    lines: list[list[Part]] = [[]]
    for part in parts:
        for number, text in enumerate(normalize(part.text).split("\n")):
            if number:
                lines.append([])
            if text:
                lines[-1].append(part._replace(text=visible(text.replace("\t", "    "))))
    if len(lines) > 1 and not lines[-1]:
        lines.pop()
    return [Row((Cell(n, _shortened(own)),)) for n, own in enumerate(lines, start=first)]


def _cell(line: side_by_side.Line) -> Cell:
    if line.number is None:
        return Cell(None, [Part(text, "remark") for text, _ in line.parts])
    whole = "".join(text for text, _ in line.parts)
    if line.sign == " " and len(whole) <= MAX_LINE_CHARACTERS:  # as most lines are
        return Cell(line.number, [Part(whole)])
    parts = (Part(text, "" if kind in ("same", "ignored") else kind) for text, kind in line.parts)
    return Cell(line.number, _shortened(parts))


def _shortened(parts: Iterable[Part]) -> list[Part]:
    kept, room = [], MAX_LINE_CHARACTERS
    for part in _joined(parts):
        if room > 0:
            kept.append(part._replace(text=part.text[:room]))
        room -= len(part.text)
    if room < 0:
        kept.append(Part(f" … {counted(-room, 'more character')} not shown", "remark"))
    return kept


def _joined(parts: Iterable[Part]) -> Iterator[Part]:
    """Make one of neighbours that look alike, even across a space."""
    texts: list[str] = []
    look, space = ("", ""), ""
    for text, style, tooltip in parts:
        if text == " " and not (space or style or tooltip):
            space = text
            continue
        if (style, tooltip) == look:
            texts += space, text
        else:
            yield from filter(_has_text, (Part("".join(texts), *look), Part(space)))
            texts, look = [text], (style, tooltip)
        space = ""
    yield from filter(_has_text, (Part("".join(texts), *look), Part(space)))


def _has_text(part: Part) -> bool:
    return bool(part.text)


def _fitting(rows: Sequence[Row], characters: float) -> int:
    """Count the first rows that fit."""
    totals = accumulate(row.size for row in rows)
    return sum(1 for _ in takewhile(lambda total: total <= characters, totals))


def _left_out(rows: Sequence[Row]) -> str:
    sides = [_lines(cells) for cells in zip(*(row.cells for row in rows), strict=True)]
    if len(sides) == 1:
        return f"Not shown, to save space: {sides[0]}."
    pairs = zip(sides, ("project", "source"), strict=True)
    named = [f"{lines} of the {whose}" for lines, whose in pairs if lines]
    same = sum(not row.differs for row in rows)
    share = "All" if same == len(rows) else f"{same:,} of"
    return (
        f"Not shown, to save space: {' and '.join(named)}. "
        f"{share} those {len(rows):,} rows are the same on both sides."
    )


def _lines(cells: Iterable[Cell]) -> str:
    numbers = [cell.number for cell in cells if cell.number]
    return f"lines {numbers[0]}-{numbers[-1]}" if numbers else ""
