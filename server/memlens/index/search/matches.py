"""From candidates to matches. Each stretch goes to the indexed text that explains it best.

Candidates are aligned into pieces, the most promising first. Each indexed text's pieces are joined
into groups, and the groups of all texts then compete for the query's tokens: the one with the most
bits claims its tokens, and becomes a match. A group that has lost some of its tokens is scored
again without them, and what is still a copy goes back into the queue. Last, claims are
joined where they are versions of one text, and cut where their code lies far apart in the source.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlens.base.alignment import Run, Span, align
from memlens.findings.copies import MIN_BITS
from memlens.index.search.candidates import Candidate
from memlens.index.search.fixtures import is_fixture
from memlens.index.search.query import Query
from memlens.index.search.scoring import Piece, best_stretch, copied_pieces
from memlens.index.search.stretches import stretches
from memlens.index.search.surprise import Bits
from memlens.index.store.reader import File, StoredText
from memlens.syntax.tokens import shape_string

# Common code has candidates without end. One is passed over once all its tokens have been in this
# many alignments.
_MAX_ALIGNMENTS_PER_TOKEN = 24
# An alignment that finds no copy counts as this many, since weaker candidates will seldom find one.
_FAILED_ALIGNMENT_COST = 6
# What an alignment leaves over is aligned again if more tokens of it than this lie among the hits.
_LEFTOVER_TOKENS = 15
# A piece takes tokens from a stronger one if it has this many more bits in them.
_BETTER_FIT_BITS = 20
# Two pieces of one text are joined across at most this many tokens of other code.
_MAX_JOINED_GAP_TOKENS = 120
# They are not joined across a whole function of more tokens than this, which is someone's own work.
_MAX_JOINED_FUNCTION_TOKENS = 30
# Three or more pieces that fill this share of their span are all joined: a file was copied.
_DENSE_SHARE = 0.7
# Another text holds a match too if it has this share of the match's bits.
_HOLDER_SHARE = 0.7
# A test's fixture competes with this share of its bits, since it often bundles others' code.
_FIXTURE_SHARE = 0.25

_PiecesByText = dict[StoredText, list[Piece]]


@dataclass(frozen=True)
class Holder:
    """An indexed file that has the copied code, with the bits and runs that it has of it."""

    file: File
    bits: float
    runs: Sequence[Run]
    pieces: Sequence[Piece]  # that the runs are from. They may reach beyond the match.

    def partners(self, start: int, end: int) -> NDArray[np.int64]:
        """Give the file's token that each of these tokens is aligned with, or -1."""
        partners = np.full(end - start, -1)
        for at, source_at, size in self.runs:
            partners[at - start : at - start + size] = np.arange(source_at, source_at + size)
        return partners

    def gains_in(self, start: int, end: int) -> Bits:
        """Give each of these tokens' gain, which is zero between pieces."""
        gains = np.zeros(end - start, np.float32)
        for piece in self.pieces:
            first, last = max(start, piece.start), min(end, piece.end)
            if first < last:
                gains[first - start : last - start] = piece.gains_in(first, last)
        return gains


@dataclass(frozen=True)
class Match:
    """A span of the query's tokens that was copied."""

    start: int
    end: int
    holders: Sequence[Holder]  # the closest first


class _Claim(NamedTuple):
    """The spans of the query that one indexed text explains best, in order."""

    text: StoredText
    spans: list[Span]


def find_matches(
    query: Query, candidates: Iterable[Candidate], is_own: Callable[[File], bool]
) -> list[Match]:
    """Find the matches, in the text's order. Files of the project itself are passed over."""
    pieces, files = _align_candidates(query, candidates, is_own)
    matches = []
    for text, spans in _joined_versions(query, _claims(query, pieces, files), pieces):
        runs = sorted(run for p in pieces[text] for span in spans for run in p.runs_in(*span))
        for stretch in stretches(query, spans, runs):
            holders = [
                _holder(file, pieces[other], stretch)
                for other in _holding(_Claim(text, stretch), pieces)
                for file in files[other]
            ]
            holders.sort(key=lambda h: (-round(h.bits), h.file.about.title, h.file.path))
            matches.append(Match(stretch[0][0], stretch[-1][1], holders))
    return sorted(matches, key=lambda match: match.start)


def _claims(
    query: Query, pieces: _PiecesByText, files: dict[StoredText, list[File]]
) -> Iterator[_Claim]:
    """Let the texts compete for the query's tokens. Give the strongest claim first."""
    is_free = np.ones(len(query.shapes), bool)
    queue: list[tuple[float, int, StoredText, list[Piece]]] = []
    arrivals = count()  # of two groups with equal bits, the earlier wins

    def enqueue(text: StoredText, text_pieces: list[Piece]) -> None:
        for group in _groups(query, text_pieces):
            bits = sum(piece.bits for piece in group)
            if all(is_fixture(file.path) for file in files[text]):
                bits *= _FIXTURE_SHARE
            heapq.heappush(queue, (-bits, next(arrivals), text, group))

    # By name, so that a tie does not go to the source that was added first.
    for text in sorted(pieces, key=lambda text: min((f.about.title, f.path) for f in files[text])):
        enqueue(text, pieces[text])
    while queue:
        *_, text, group = heapq.heappop(queue)
        if all(is_free[piece.start : piece.end].all() for piece in group):
            for piece in group:
                is_free[piece.start : piece.end] = False
            yield _Claim(text, [(piece.start, piece.end) for piece in group])
        else:
            enqueue(text, [p for piece in group for p in _free_parts(query, text, piece, is_free)])


def _joined_versions(query: Query, claims: Iterable[_Claim], pieces: _PiecesByText) -> list[_Claim]:
    """Add a claim to a stronger one that it touches, if its text holds that one too.

    Code that was copied from one version of a file is often closer to another in some parts.
    """
    joined: list[_Claim] = []
    for claim in claims:
        start, end = claim.spans[0][0], claim.spans[-1][1]
        for stronger in joined:
            gap = min(end, stronger.spans[-1][1]), max(start, stronger.spans[0][0])
            is_touching = gap[0] >= gap[1] or _is_slight_gap(query, *gap)
            if is_touching and claim.text in _holding(stronger, pieces):
                stronger.spans[:] = sorted(stronger.spans + claim.spans)
                break
        else:
            joined.append(claim)
    return joined


def _align_candidates(
    query: Query, candidates: Iterable[Candidate], is_own: Callable[[File], bool]
) -> tuple[_PiecesByText, dict[StoredText, list[File]]]:
    """Give each indexed text's pieces, and the files of other projects that have that text."""
    pieces: _PiecesByText = defaultdict(list)
    files: dict[StoredText, list[File]] = {}
    alignments = np.zeros(len(query.shapes), np.int32)  # that each token has been in
    for candidate in sorted(candidates, key=lambda candidate: -candidate.bits):
        text, hits = candidate.text, slice(*candidate.hits)
        is_only_in_own_files = text in files and not files[text]
        if is_only_in_own_files or alignments[hits].min() >= _MAX_ALIGNMENTS_PER_TOKEN:
            continue
        found = list(_align(query, candidate))
        if not found:
            alignments[hits] += _FAILED_ALIGNMENT_COST
            continue
        if text not in files:  # asked only now, since `is_own` may have to read the whole project
            files[text] = [file for file in text.files() if not is_own(file)]
        if files[text]:
            pieces[text] += found
            for piece in found:
                alignments[piece.start : piece.end] += 1
    return {text: _without_overlaps(query, text, pieces[text]) for text in pieces}, files


def _align(query: Query, candidate: Candidate) -> Iterator[Piece]:
    """Align once, and again for what is left over: functions may have changed places."""
    source, (low, high) = candidate.text.codes(), candidate.source_span
    theirs, pending = shape_string(source[low:high]), [candidate.span]
    while pending:
        start, end = pending.pop()
        runs = align(query.shape_string, theirs, (start, end), (0, len(theirs)))
        runs = [Run(at, source_at + low, size) for at, source_at, size in runs]
        if pieces := sorted(copied_pieces(query, runs, source), key=lambda piece: piece.start):
            yield from pieces
            gaps = zip(
                [start, *(piece.end for piece in pieces)],
                [*(piece.start for piece in pieces), end],
                strict=True,
            )
            pending += (gap for gap in gaps if _overlap(gap, candidate.hits) > _LEFTOVER_TOKENS)


def _overlap(first: Span, second: Span) -> int:
    return min(first[1], second[1]) - max(first[0], second[0])


def _without_overlaps(query: Query, text: StoredText, pieces: list[Piece]) -> list[Piece]:
    """Give the tokens that one text's pieces share to the stronger, unless another fits better.

    An alignment may run on past the end of a copy, into a like function that follows in the source.
    """
    is_free, kept = np.ones(len(query.shapes), bool), []
    pieces = sorted(pieces, key=lambda piece: -piece.bits)
    for number, piece in enumerate(pieces):
        is_open = is_free.copy()
        for weaker in pieces[number + 1 :]:
            if piece.start < weaker.end and weaker.start < piece.end:
                is_open[_better_fit(weaker, piece)] = False
        for part in _free_parts(query, text, piece, is_open):
            is_free[part.start : part.end] = False
            kept.append(part)
    return kept


def _better_fit(piece: Piece, other: Piece) -> slice:
    """Find the tokens that a piece explains clearly better than another, which overlaps it."""
    start, end = max(piece.start, other.start), min(piece.end, other.end)
    bits, best = best_stretch(piece.gains_in(start, end) - other.gains_in(start, end))
    return slice(start + best.start, start + best.stop) if bits > _BETTER_FIT_BITS else slice(0)


def _free_parts(
    query: Query, text: StoredText, piece: Piece, is_free: NDArray[np.bool_]
) -> list[Piece]:
    """Give what is still a copy of a piece, without the tokens that others have claimed."""
    if is_free[piece.start : piece.end].all():
        return [piece]
    is_edge = np.diff(is_free[piece.start : piece.end], prepend=False, append=False)
    return [
        part
        for start, end in (piece.start + np.flatnonzero(is_edge)).reshape(-1, 2).tolist()
        for part in copied_pieces(query, piece.runs_in(start, end), text.codes())
    ]


def _groups(query: Query, pieces: list[Piece]) -> list[list[Piece]]:
    """Join one text's pieces, unless other code of some substance lies between."""
    pieces = sorted(pieces, key=lambda piece: piece.start)
    size = sum(piece.end - piece.start for piece in pieces)
    if len(pieces) > 2 and size >= _DENSE_SHARE * (pieces[-1].end - pieces[0].start):
        return [pieces]
    groups: list[list[Piece]] = []
    for piece in pieces:
        if groups and _is_slight_gap(query, groups[-1][-1].end, piece.start):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return groups


def _is_slight_gap(query: Query, start: int, end: int) -> bool:
    return end - start <= _MAX_JOINED_GAP_TOKENS and all(
        last - first <= _MAX_JOINED_FUNCTION_TOKENS
        for first, last in query.functions_in(start, end)
        if start <= first and last <= end
    )


def _holding(claim: _Claim, pieces: _PiecesByText) -> list[StoredText]:
    """List the text that won a claim, and those that have most of what it has there."""
    start, end = claim.spans[0][0], claim.spans[-1][1]
    near = {
        text: [p for p in own if p.start < end and start < p.end] for text, own in pieces.items()
    }
    bits = {text: _bits_in(own, claim.spans) for text, own in near.items() if own}
    least = _HOLDER_SHARE * max(bits[claim.text], MIN_BITS)
    return [text for text in bits if text == claim.text or bits[text] >= least]


def _bits_in(pieces: list[Piece], spans: list[Span]) -> float:
    return sum(
        piece.bits_in(start, end)
        for piece in pieces
        for start, end in spans
        if piece.start < end and start < piece.end
    )


def _holder(file: File, pieces: list[Piece], spans: list[Span]) -> Holder:
    near = [piece for piece in pieces if piece.start < spans[-1][1] and spans[0][0] < piece.end]
    runs = sorted(run for piece in near for span in spans for run in piece.runs_in(*span))
    return Holder(file, _bits_in(near, spans), runs, near)
