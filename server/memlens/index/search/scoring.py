"""What an alignment is worth, in bits, and which parts of it are matches.

An alignment is a list of runs: tokens whose shapes both texts have, one after another. Each token
of the examined text has a *gain*: its bits if it is aligned, and a small loss if it is not. The
stretch with the greatest sum of gains is put to `THRESHOLDS`. What lies on either side of that
stretch is then searched in the same way, until nothing is left that could meet one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlens.base.alignment import Run, Span
from memlens.findings.copies import MIN_BITS
from memlens.index.search.query import PREDICTABLE_SHARE, SAME_ROLE_BITS, Query
from memlens.index.search.surprise import Bits
from memlens.syntax.tokens import NAME, Codes


class Threshold(NamedTuple):
    """A match has at least these bits in a function, and aligns this share of its tokens."""

    bits: int
    function_share: float


# A stretch with this many bits is a match wherever it lies, even across functions.
_BITS_ANYWHERE = 200
# The less evidence there is, the more of a function it must explain. Meeting one is enough.
THRESHOLDS = Threshold(_BITS_ANYWHERE, 0.0), Threshold(130, 0.7), Threshold(MIN_BITS, 0.92)
# So is an unbroken run of this many tokens, whatever its function has beside it.
_UNBROKEN_TOKENS = 80
# And one of this many that has the source's names too.
_VERBATIM_TOKENS = 45

# More tokens of other code than this, between two runs, end a piece.
_MAX_GAP_TOKENS = 48
# Half of a longer line is no stray end, as minified code has whole functions on one.
_LONG_LINE_TOKENS = 48
# A run of fewer tokens, with a gap of over twice as many beside it, agrees by chance.
_STRAY_TOKENS = 8
# The most bits that a spelling gains once it has been used in the piece, and is thus expected.
_MAX_REUSE_BITS = 4
# The gain of a name that stands for another name of the source than it did before. Renaming is
# consistent, so this speaks against a copy.
_OTHER_ROLE_BITS = -3.0
# The gain of a token that the source lacks. It is a small loss, since copies are edited.
_UNALIGNED_BITS = -0.2


@dataclass(frozen=True)
class Piece:
    """A stretch of the examined text that is aligned with one indexed text."""

    runs: tuple[Run, ...]
    gains: Bits  # of each token from `start` to `end`
    bits: float  # their sum
    start: int
    end: int

    def runs_in(self, start: int, end: int) -> list[Run]:
        return [part for run in self.runs if (part := run.within(start, end)).size > 0]

    def aligned_share(self, start: int, end: int) -> float:
        return sum(run.size for run in self.runs_in(start, end)) / (end - start)

    def gains_in(self, start: int, end: int) -> Bits:
        return self.gains[max(start - self.start, 0) : max(end - self.start, 0)]

    def bits_in(self, start: int, end: int) -> float:
        return float(self.gains_in(start, end).sum())


def best_stretch(gains: NDArray[np.floating]) -> tuple[float, slice]:
    """Find the consecutive gains with the greatest sum: the running total's greatest rise."""
    totals = np.append(0, np.cumsum(gains))
    peak = int(np.argmax(totals - np.minimum.accumulate(totals)))
    trough = int(np.argmin(totals[: peak + 1]))
    return float(totals[peak] - totals[trough]), slice(trough, peak)


def copied_pieces(query: Query, runs: Sequence[Run], source: Codes) -> Iterator[Piece]:
    """Give the parts of an alignment with `source` that meet a rule."""
    breaks = [n for n in range(1, len(runs)) if runs[n].start - runs[n - 1].end > _MAX_GAP_TOKENS]
    pending = [runs[a:b] for a, b in pairwise([0, *breaks, len(runs)])]
    max_bits = query.max_bits_before
    while pending:
        part = pending.pop()
        if sum(max_bits[run.end] - max_bits[run.start] for run in part) < MIN_BITS:
            continue  # most alignments end here, before the cost of scoring them
        scored = _score(query, part, source)
        bits, stretch = best_stretch(scored.gains)
        if bits < MIN_BITS:
            continue
        # It takes in whole runs: a gap's cost falls on a run's first token, which would be cut off.
        start = next(run.start for run in part if run.end > scored.start + stretch.start)
        end = next(run.end for run in part if run.end >= scored.start + stretch.stop)
        pending += scored.runs_in(0, start), scored.runs_in(end, scored.end)
        best = _score(query, scored.runs_in(start, end), source)
        span = _without_strays(best.runs_in(*_span_that_meets_a_rule(query, best, source)))
        if kept := best.runs_in(*_without_partial_lines(query, best, *span)):
            yield _score(query, kept, source)


def _score(query: Query, runs: Sequence[Run], source: Codes) -> Piece:
    """Work out the gain of each token from the first run to the last."""
    start, end = runs[0].start, runs[-1].end
    # The code of each token here, and of the source's token that it is aligned with; or -1.
    ours, theirs = query.tokens.codes[start:end], np.full(end - start, -1)
    for at, source_at, size in runs:
        theirs[at - start : at - start + size] = source[source_at : source_at + size]

    # Shapes. What has already come in this piece tells little when it comes again.
    previous_use = query.previous_use[start:end] - start
    is_reused, is_repeated_phrase = previous_use >= 0, query.previous_phrase[start:end] >= start
    bits = query.bits[start:end]
    gains = np.where(is_reused, np.minimum(bits, _MAX_REUSE_BITS), bits)
    gains[is_repeated_phrase] *= PREDICTABLE_SHARE

    # Names. A first use tells by its spelling, and a later one by standing for the same name.
    spelling = np.where(ours == theirs, query.spelling_bits[start:end], 0)
    theirs_before = theirs[np.maximum(previous_use, 0)]
    role = np.where(theirs_before >= 0, _OTHER_ROLE_BITS, 0.0)
    role[theirs_before == theirs] = SAME_ROLE_BITS
    role[is_repeated_phrase & (role > 0)] *= PREDICTABLE_SHARE
    gains += np.where(ours >= NAME, np.where(is_reused, role, spelling), 0)

    # All enumerations count alike, so an entry tells only if it has the source's name.
    if (entries := query.entries[start:end]).any():
        gains[(entries > 0) & np.isin(entries, entries[ours != theirs])] = 0

    # Gaps. Each costs the bits that it takes to say how long it is, on both sides.
    gains[theirs < 0] = _UNALIGNED_BITS
    for last, run in pairwise(runs):
        gap, source_gap = run.start - last.end, abs(run.source_start - last.source_end)
        gains[run.start - start] -= 1 + log2((1 + gap) * (1 + source_gap))
    return Piece(tuple(runs), gains, float(gains.sum()), start, end)


def _span_that_meets_a_rule(query: Query, piece: Piece, source: Codes) -> Span:
    """Give the part of a piece that is a match, which may be empty."""
    functions = list(query.functions_in(piece.start, piece.end))
    if piece.bits < _BITS_ANYWHERE:
        copied = [function for function in functions if _meets_a_rule(piece, function)]
        copied += ((r.start, r.end) for r in piece.runs if _is_long(query, r, source))
        return (min(copied)[0], max(end for _, end in copied)) if copied else (0, 0)
    # It is a match. But it may stray into the function before it or after it.
    start, end = piece.start, piece.end
    for first, last in functions[:1] + functions[-1:]:
        if piece.aligned_share(first, last) < 0.5 and piece.bits_in(first, last) < MIN_BITS / 2:
            if first <= piece.start:
                start = last
            elif last >= piece.end:
                end = first
    return start, end


def _meets_a_rule(piece: Piece, function: Span) -> bool:
    bits, share = piece.bits_in(*function), piece.aligned_share(*function)
    return any(bits >= least.bits and share >= least.function_share for least in THRESHOLDS)


def _is_long(query: Query, run: Run, source: Codes) -> bool:
    """Whether a run is a match by itself, so that it stays one when code is added around it."""
    if run.size < _VERBATIM_TOKENS:
        return False
    ours, theirs = (
        query.tokens.codes[run.start : run.end],
        source[run.source_start : run.source_end],
    )
    edges = np.flatnonzero(np.pad(ours != theirs, 1, constant_values=True))
    return run.size >= _UNBROKEN_TOKENS or int(np.diff(edges).max()) > _VERBATIM_TOKENS


def _without_strays(runs: list[Run]) -> Span:
    """Leave out a short first or last run that lies far from the rest, and so agrees by chance."""
    while len(runs) > 1 and runs[0].size < _STRAY_TOKENS < (runs[1].start - runs[0].end) / 2:
        del runs[0]
    while len(runs) > 1 and runs[-1].size < _STRAY_TOKENS < (runs[-1].start - runs[-2].end) / 2:
        del runs[-1]
    return (runs[0].start, runs[-1].end) if runs else (0, 0)


def _without_partial_lines(query: Query, piece: Piece, start: int, end: int) -> Span:
    """Leave out a first or last line of which less than half is aligned, unless it is very long."""
    lines = query.tokens.lines
    if start >= end or lines[start] == lines[end - 1]:
        return start, end
    # Each line's span: from its first token to the first token of the next.
    first, last = np.searchsorted(lines, lines[[start, end - 1], None] + [0, 1]).tolist()
    if first[1] - first[0] <= _LONG_LINE_TOKENS and piece.aligned_share(*first) < 0.5:
        start = first[1]
    if last[1] - last[0] <= _LONG_LINE_TOKENS and piece.aligned_share(*last) < 0.5:
        end = last[0]
    return start, end
