"""Aligning two sequences: the longest common run first, and then what is on either side.

Each item is one character of a string, so that `str.find` does the searching.
"""

from typing import NamedTuple

from memlens.base.sequences import common_prefix

Span = tuple[int, int]


class Run(NamedTuple):
    """Items that both sequences have, one after another."""

    start: int
    source_start: int
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size

    @property
    def source_end(self) -> int:
        return self.source_start + self.size

    def within(self, start: int, end: int) -> "Run":
        """Its size is not positive if it lies outside."""
        cut = max(start - self.start, 0)
        return Run(self.start + cut, self.source_start + cut, min(end, self.end) - self.start - cut)


def align(
    ours: str, theirs: str, span: Span, source_span: Span, first: int = 8, later: int = 3
) -> list[Run]:
    """Give common runs in the order of both sides: one of `first` items, and others of `later`."""
    runs, pending = [], [(span, source_span, first)]
    while pending:
        (start, end), (low, high), shortest = pending.pop()
        if end - start < shortest or high - low < shortest:
            continue
        if run := longest_run(ours, theirs, (start, end), (low, high), shortest):
            runs.append(run)
            pending.append(((start, run.start), (low, run.source_start), later))
            pending.append(((run.end, end), (run.source_end, high), later))
    return sorted(runs)


def longest_run(ours: str, theirs: str, span: Span, source_span: Span, wanted: int) -> Run | None:
    """Find the longest common run, if it has `wanted` items."""
    (at, end), (low, high) = span, source_span
    best, find = None, theirs.find
    while at + wanted <= end:
        found = find(ours[at : at + wanted], low, high)
        if found >= 0:
            size = common_prefix(ours[at:end], theirs[found:high])
            best, wanted = Run(at, found, size), size + 1
        elif wanted > 5 and find(ours[at + wanted // 2 : at + wanted], low, high) < 0:
            at += wanted // 2 + 1  # each run that starts before this holds the absent part
        else:
            at += 1
    return best
