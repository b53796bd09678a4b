"""What an alignment is worth, in bits, and whether that makes it a copy."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log2

import numpy as np
from numpy.typing import NDArray

from memlens.base.alignment import Run, Span
from memlens.index.search.boilerplate import enumerated, is_boilerplate
from memlens.index.search.surprise import MOST_BITS, Bits, keys_of, rarity, surprise
from memlens.syntax.tokens import NAME, Codes, Tokens, shapes, spelled

# A copy has this many bits, and covers this share of a function. The first needs no function.
RULE = ((200, 0.0), (130, 0.7), (70, 0.92))
_STRAY = 8  # tokens
_LONGEST_GAP = 48  # tokens of other code within one piece
_REPEAT, _LISTED = 0.2, 0.2  # the worth of a phrase that came before, and of a table's next value
_NAME, _SAME_ROLE, _OTHER_ROLE = 0.6, 1.0, -3.0
_SKIPPED = -0.2
_ACCESSOR = 18  # a function of fewer tokens only gets, sets or hands on


@dataclass(frozen=True)
class Piece:
    """A stretch of the examined text that is aligned with one indexed text."""

    runs: tuple[Run, ...]
    gains: Bits  # of each token from `start` to `end`
    bits: float
    start: int
    end: int

    def clipped(self, start: int, end: int) -> list[Run]:
        return [own for run in self.runs if (own := run.within(start, end)).size > 0]

    def aligned(self, start: int, end: int) -> int:
        return sum(run.size for run in self.clipped(start, end))

    def bits_in(self, start: int, end: int) -> float:
        return float(self.gains[max(start - self.start, 0) : max(end - self.start, 0)].sum())


class Query:
    """A text to search for. `functions` are spans of its characters."""

    def __init__(self, tokens: Tokens, functions: Sequence[Span]) -> None:
        self.tokens, self.shapes = tokens, shapes(tokens.codes)
        self.spelled, codes = spelled(tokens.codes), tokens.codes
        spans = np.searchsorted(tokens.starts, np.array(functions, np.int64).reshape(-1, 2))
        self.functions: list[Span] = [(a, b) for a, b in spans.tolist() if a < b]
        self.functions = self.functions or [(0, len(codes))]  # a short script is copied whole
        self._ends = [end for _, end in self.functions]
        self._rarity, self.bits = rarity(codes), surprise(self.shapes)
        is_literal = tokens.is_literal
        is_new = is_literal & (self._rarity >= MOST_BITS)
        self.bits += is_new * np.clip((tokens.ends - tokens.starts - 12) / 2, 0, 20, dtype="f4")
        self.bits[1:][is_literal[1:] & is_literal[:-1]] *= _LISTED
        worth = np.where(is_boilerplate(self.shapes), _REPEAT, 1).astype(np.float32)
        for start, end in self.functions:
            if end - start < _ACCESSOR:
                worth[start:end] = _REPEAT
        self.bits, self._rarity = self.bits * worth, self._rarity * worth
        self._same_code, self._entries = _previous(codes), enumerated(tokens)
        self.same_phrase = np.full(len(codes), -1)
        self.same_phrase[3:] = _previous(keys_of(self.shapes, 4))
        most = self.bits + (codes >= NAME) * np.maximum(_NAME * self._rarity, _SAME_ROLE)
        self._ceiling = np.append(0, np.cumsum(most))

    def functions_in(self, start: int, end: int) -> Iterator[Span]:
        for number in range(bisect_right(self._ends, start), len(self.functions)):
            if self.functions[number][0] >= end:
                return
            yield self.functions[number]

    def copies(self, runs: Sequence[Run], source: Codes) -> Iterator[Piece]:
        """Give the parts of an alignment that meet the rule."""
        breaks = [n for n in range(1, len(runs)) if runs[n].start - runs[n - 1].end > _LONGEST_GAP]
        pending = [runs[a:b] for a, b in zip([0, *breaks], [*breaks, len(runs)], strict=True)]
        while pending:
            own = pending.pop()
            if sum(self._ceiling[r.end] - self._ceiling[r.start] for r in own) < RULE[-1][0]:
                continue
            whole = self._piece(own, source)
            totals = np.append(0, np.cumsum(whole.gains))
            end = int(np.argmax(totals - np.minimum.accumulate(totals)))
            start = int(np.argmin(totals[: end + 1]))
            if totals[end] - totals[start] < RULE[-1][0]:
                continue
            start, end = whole.start + start, whole.start + end
            # An opening gap's cost falls on a run's first token, which is not to be cut for that.
            start = next(run.start for run in own if run.end > start)
            end = next(run.end for run in own if run.end >= end)
            pending += whole.clipped(0, start), whole.clipped(end, whole.end)
            if piece := self._accepted(self._piece(whole.clipped(start, end), source), source):
                yield piece

    def _accepted(self, piece: Piece, source: Codes) -> Piece | None:
        """Apply the rule, and cut off what strays into the code on either side."""
        touched = list(self.functions_in(piece.start, piece.end))
        if piece.bits >= RULE[0][0]:
            start, end = piece.start, piece.end
            for a, b in touched[:1] + touched[-1:]:
                if 2 * piece.aligned(a, b) < b - a and piece.bits_in(a, b) < RULE[-1][0] / 2:
                    start, end = (
                        (b, end) if a <= piece.start else (start, a if b >= piece.end else end)
                    )
        else:
            whole = [
                (a, b)
                for a, b in touched
                if any(
                    piece.bits_in(a, b) >= bits and piece.aligned(a, b) >= share * (b - a)
                    for bits, share in RULE
                )
            ]
            if not whole:
                return None
            start, end = whole[0][0], whole[-1][1]
        runs = piece.clipped(*self._whole_lines(piece, *_without_strays(piece.clipped(start, end))))
        return self._piece(runs, source) if runs else None

    def _whole_lines(self, piece: Piece, start: int, end: int) -> Span:
        """Leave out a first or last line of which less than half is aligned."""
        lines = self.tokens.lines
        if start >= end or lines[start] == lines[end - 1]:
            return start, end
        (a, b), (c, d) = np.searchsorted(lines, lines[[start, end - 1], None] + [0, 1]).tolist()
        return (
            b if 2 * piece.aligned(a, b) < b - a <= _LONGEST_GAP else start,
            c if 2 * piece.aligned(c, d) < d - c <= _LONGEST_GAP else end,
        )

    def _piece(self, runs: Sequence[Run], source: Codes) -> Piece:
        start, end = runs[0].start, runs[-1].end
        ours, theirs = self.tokens.codes[start:end], np.full(end - start, -1)
        for at, source_at, size in runs:
            theirs[at - start : at - start + size] = source[source_at : source_at + size]
        earlier = self._same_code[start:end] - start
        is_again, before = earlier >= 0, theirs[np.maximum(earlier, 0)]
        gains = np.where(is_again, np.minimum(self.bits[start:end], 4), self.bits[start:end])
        # A name's first use tells by its spelling, and a later one by standing for the same name.
        role = np.where(before == theirs, _SAME_ROLE, _OTHER_ROLE * (before >= 0))
        spelling = _NAME * self._rarity[start:end] * (ours == theirs)
        gains[self.same_phrase[start:end] >= start] *= _REPEAT
        role[(self.same_phrase[start:end] >= start) & (role > 0)] *= _REPEAT
        gains += np.where(is_again, role, spelling) * (ours >= NAME)
        if (entries := self._entries[start:end]).any():  # they all count alike; only names tell
            gains[(entries > 0) & np.isin(entries, entries[ours != theirs])] = 0
        gains[theirs < 0] = _SKIPPED
        for last, run in pairwise(runs):
            skipped = run.source_start - last.source_start - last.size
            gains[run.start - start] -= 1 + log2((1 + run.start - last.end) * (1 + abs(skipped)))
        return Piece(tuple(runs), gains, float(gains.sum()), start, end)


def _without_strays(runs: list[Run]) -> Span:
    """Leave out a short first or last run that lies far from the rest, and so agrees by chance."""
    while len(runs) > 1 and runs[0].size < _STRAY < (runs[1].start - runs[0].end) / 2:
        del runs[0]
    while len(runs) > 1 and runs[-1].size < _STRAY < (runs[-1].start - runs[-2].end) / 2:
        del runs[-1]
    return (runs[0].start, runs[-1].end) if runs else (0, 0)


def _previous(values: NDArray[np.unsignedinteger]) -> NDArray[np.int64]:
    """Give the position at which each value last occurred before, or -1."""
    order, previous = np.argsort(values, kind="stable"), np.full(len(values), -1)
    is_repeat = values[order[1:]] == values[order[:-1]]
    previous[order[1:][is_repeat]] = order[:-1][is_repeat]
    return previous
