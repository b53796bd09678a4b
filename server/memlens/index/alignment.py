"""Aligning two runs of tokens: the longest common run first, and then what is on either side."""

from typing import NamedTuple

from memlens.base.sequences import common_prefix
from memlens.syntax.tokens import Codes, shapes

_SHORTEST = 3
Span = tuple[int, int]


class Run(NamedTuple):
    start: int
    source_start: int
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size

    def within(self, start: int, end: int) -> "Run":
        """Its size is not positive if it lies outside."""
        cut = max(start - self.start, 0)
        return Run(self.start + cut, self.source_start + cut, min(end, self.end) - self.start - cut)


def spelled(codes: Codes) -> str:
    """Write each shape as one character, so that `str.find` can do the searching."""
    return shapes(codes).astype("<u2", copy=False).tobytes().decode("utf-16-le")


def align(ours: str, theirs: str, span: Span, source_span: Span, first: int = 8) -> list[Run]:
    """Give common runs, in the order of both sides, if there is one of `first` tokens."""
    runs, pending = [], [(span, source_span, first)]
    while pending:
        (start, end), (low, high), shortest = pending.pop()
        if run := _longest(ours, theirs, start, end, low, high, shortest):
            runs.append(run)
            pending.append(((start, run.start), (low, run.source_start), _SHORTEST))
            pending.append(((run.end, end), (run.source_start + run.size, high), _SHORTEST))
    return sorted(runs)


def _longest(
    ours: str, theirs: str, at: int, end: int, low: int, high: int, wanted: int
) -> Run | None:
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
