"""Where matching code lies in its source: in one range, or in several that are far apart."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from memlens.base.alignment import Run, Span
from memlens.findings.copies import MIN_BITS
from memlens.index.search.query import Query

# More of the source's tokens than this, left out between two runs, end a range.
_MAX_SKIPPED_TOKENS = 60
# A range with fewer aligned tokens, away from the others, agrees by chance.
_MIN_RANGE_TOKENS = 12
# Code that fills this share of its span in the source is one stretch there, with some cuts.
_FILLED_SHARE = 0.5
# More far-apart parts than this, side by side, are one file that was copied and pruned.
_MAX_PARTS = 3


def source_ranges(runs: Iterable[Run]) -> list[Span]:
    """Give the ranges of the source's tokens that these runs are from, in the source's order."""
    ranges: list[tuple[int, int, int]] = []  # each with its count of aligned tokens
    for _, start, size in sorted(runs, key=lambda run: run.source_start):
        if ranges and start - ranges[-1][1] <= _MAX_SKIPPED_TOKENS:
            first, last, aligned = ranges[-1]
            ranges[-1] = first, max(last, start + size), aligned + size
        else:
            ranges.append((start, start + size, size))
    least = min(_MIN_RANGE_TOKENS, max(aligned for *_, aligned in ranges))
    return [(first, last) for first, last, aligned in ranges if aligned >= least]


def stretches(query: Query, spans: list[Span], runs: Sequence[Run]) -> list[list[Span]]:
    """Cut spans of the query between two functions that lie far apart in the source."""
    ranges = source_ranges(runs)
    if sum(last - first for first, last in ranges) >= _FILLED_SHARE * (
        ranges[-1][1] - ranges[0][0]
    ):
        return [spans]
    lines, most_bits = query.tokens.lines, query.max_bits_before
    edges = [spans[0][0]]  # the start and the end of each part, in turn
    for before, after in pairwise(runs):
        is_jump = abs(after.source_start - before.source_end) > _MAX_SKIPPED_TOKENS
        if not is_jump or lines[before.end - 1] == lines[after.start]:
            continue
        around = query.functions_in(before.end - 1, after.start + 1)
        if any(start < before.end and after.start < end for start, end in around):
            continue  # one function is one stretch
        # Each side must be able to stand as a match.
        sides = (edges[-1], before.end), (after.start, spans[-1][1])
        if all(most_bits[end] - most_bits[start] >= MIN_BITS for start, end in sides):
            edges += before.end, after.start
    edges.append(spans[-1][1])
    if len(edges) > 2 * _MAX_PARTS:
        return [spans]
    return [
        [(max(a, start), min(b, end)) for a, b in spans if a < end and start < b]
        for start, end in zip(edges[::2], edges[1::2], strict=True)
    ]
