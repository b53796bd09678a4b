"""A copy beside its source, with what differs marked, or what a rewrite kept."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.table import Table
from rich.text import Text

from memlens.base.alignment import Run, align
from memlens.base.wording import visible
from memlens.findings.copies import Copy
from memlens.report.shared_words import shared
from memlens.source.secrets import both_masked
from memlens.syntax.regions import Region
from memlens.syntax.tokens import Tokens, shape_string, tokenize

Kind = Literal["ignored", "same", "renamed", "changed", "shared"]
_KINDS: tuple[Kind, ...] = ("ignored", "same", "renamed", "changed", "shared")
_MARKS = [bytes([number]) for number in range(len(_KINDS))]
_ONE_KIND = re.compile(b"|".join(mark + b"+" for mark in _MARKS))
_STYLES = {
    "ignored": "dim",
    "same": "",
    "renamed": "bold cyan",
    "changed": "bold red",
    "shared": "bold yellow",
}
_SIGNS = {"changed": "!", "renamed": "~", "shared": "="}
_LONGEST_ALONE, _MOVED = 12, 16  # lines of the source with no partner; tokens of a moved run


class Line(NamedTuple):
    number: int | None
    parts: list[tuple[str, Kind]]  # safe to show

    @property
    def sign(self) -> str:
        kinds = {kind for _, kind in self.parts}
        return next((_SIGNS[kind] for kind in _SIGNS if kind in kinds), " ")


_NOTHING = Line(None, [])


def legend(copy: Copy) -> str:
    if copy.kind == "copy":
        return "~ marks other names, and ! other code. Comments and layout do not count."
    runs = ", or a run of code," if copy.kind == "rewrite" else ""
    return f"= marks a rare name, string or number{runs} that both have."


def rows(region: Region, copy: Copy) -> Iterator[tuple[Line, Line]]:
    return _copied_rows(region, copy) if copy.kind == "copy" else _rewritten_rows(region, copy)


def _rewritten_rows(region: Region, copy: Copy) -> Iterator[tuple[Line, Line]]:
    """Put the lines that have the same rare word side by side."""
    ours, theirs, pairs = shared(region, copy)
    marked, plain = _KINDS.index("shared"), _KINDS.index("same")
    a, b = (
        _lines(side.text, side.tokens, np.where(side.is_shared, marked, plain), first)
        for side, first in (
            (ours, region.start_line),
            (theirs, copy.matched_source.start_line or 1),
        )
    )
    lines = ((ours.tokens.lines[at] - 1, theirs.tokens.lines[other] - 1) for at, other in pairs)
    return _paired(a, b, lines)


def _copied_rows(region: Region, copy: Copy) -> Iterator[tuple[Line, Line]]:
    our_text, their_text = both_masked(region.text, copy.text)
    ours, theirs = (tokenize(text, region.language.name) for text in (our_text, their_text))
    left, right = shape_string(ours.codes), shape_string(theirs.codes)
    runs = align(left, right, (0, len(left)), (0, len(right)))
    edges = [0, *(edge for run in runs for edge in (run.start, run.end)), len(left)]
    gaps = zip(edges[::2], edges[1::2], strict=True)
    moved = [run for gap in gaps for run in align(left, right, gap, (0, len(right)), _MOVED)]
    our_kinds, their_kinds = _kinds(ours, theirs, moved + runs)
    a = _lines(our_text, ours, our_kinds, region.start_line)
    b = _lines(their_text, theirs, their_kinds, copy.matched_source.start_line or 1)
    pairs = (
        (ours.lines[at + n] - 1, theirs.lines[source_at + n] - 1)
        for at, source_at, size in runs
        for n in range(size)
    )
    return _paired(a, b, pairs)


def _paired(
    a: list[Line], b: list[Line], pairs: Iterable[tuple[int, int]]
) -> Iterator[tuple[Line, Line]]:
    """Lay out two texts' lines so that each of these pairs of them is one row."""
    i = j = 0
    for next_i, next_j in (*pairs, (len(a), len(b))):
        if next_i >= i and next_j >= j:
            alone = b[j:next_j]
            if (hidden := len(alone) - max(next_i - i, _LONGEST_ALONE)) > 1:
                alone = [*alone[:-hidden], Line(None, [(f"… {hidden} more lines", "ignored")])]
            yield from zip_longest(a[i:next_i], alone, fillvalue=_NOTHING)
            yield from zip_longest(
                a[next_i : next_i + 1], b[next_j : next_j + 1], fillvalue=_NOTHING
            )
            i, j = next_i + 1, next_j + 1


def table(region: Region, copy: Copy) -> Table:
    shown = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0))
    source = copy.matched_source
    for heading in ("yours", ": ".join(filter(None, (source.title, source.path)))):
        shown.add_column(justify="right", style="dim", no_wrap=True)
        shown.add_column(Text(visible(heading)), overflow="fold")
    for pair in rows(region, copy):
        cells = (
            (
                Text(f"{line.sign} {line.number or ''}"),
                Text.assemble(*((t, _STYLES[k]) for t, k in line.parts)),
            )
            for line in pair
        )
        shown.add_row(*(cell for side in cells for cell in side))
    return shown


def _kinds(ours: Tokens, theirs: Tokens, runs: list[Run]) -> list[NDArray[np.int64]]:
    """Give each token's kind, as an index of _KINDS."""
    kinds = [np.full(len(side.codes), _KINDS.index("changed")) for side in (ours, theirs)]
    for at, source_at, size in runs:
        here, there = slice(at, at + size), slice(source_at, source_at + size)
        kinds[0][here] = kinds[1][there] = 1 + (ours.codes[here] != theirs.codes[there])
    return kinds


def _lines(text: str, tokens: Tokens, kinds: NDArray[np.int64], first: int) -> list[Line]:
    marks = bytearray(len(text))  # each character's kind
    spans = zip(tokens.starts.tolist(), tokens.ends.tolist(), kinds.tolist(), strict=True)
    for start, end, kind in spans:
        marks[start:end] = _MARKS[kind] * (end - start)
    texts, lines, at = text.split("\n"), [], 0
    margin = min((len(line) - len(line.lstrip()) for line in texts if line.strip()), default=0)
    for number, line in enumerate(texts, start=first):
        runs = (run.span() for run in _ONE_KIND.finditer(marks, at + margin, at + len(line)))
        parts = [(text[start:end], _KINDS[marks[start]]) for start, end in runs]
        if not line.isprintable():
            parts = [(visible(own.replace("\t", "    ")), kind) for own, kind in parts]
        lines.append(Line(number, parts))
        at += len(line) + 1
    return lines
