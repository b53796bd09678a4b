"""From pieces to matches. Each stretch goes to the indexed text that explains it best.

Each indexed text's pieces are joined into groups, and the groups of all texts then compete for the
query's tokens: the one with the most bits claims its tokens. A group that has lost some of its
tokens is scored again without them, and what is still a match goes back into the queue. Last,
claims on versions of one text are joined, and those far apart in their source are cut.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlens.base.alignment import Run, Span
from memlens.findings.copies import MIN_BITS
from memlens.index.search.candidates import Candidate
from memlens.index.search.fixtures import is_fixture
from memlens.index.search.pieces import PiecesByText, align_candidates, free_parts
from memlens.index.search.query import Query
from memlens.index.search.scoring import Piece
from memlens.index.search.stretches import stretches
from memlens.index.search.surprise import Bits
from memlens.index.store.store import File, StoredText

# Two pieces of one text are joined across at most this many tokens of other code.
_MAX_JOINED_GAP_TOKENS = 120
# They are not joined across a whole function of more tokens than this, which is someone's own work.
_MAX_JOINED_FUNCTION_TOKENS = 30
# Three or more pieces that fill this share of their span are all joined: a file was copied.
_DENSE_SHARE = 0.7
# Another text holds a match too if it has this share of the match's bits.
_HOLDER_SHARE = 0.7
# A holder that lacks fewer tokens in a row differs only by an edit.
_MIN_LACKING_TOKENS = 30
# A test's fixture competes with this share of its bits, since it often bundles others' code.
_FIXTURE_SHARE = 0.25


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
    """A span of the query's tokens that indexed files have too."""

    start: int
    end: int
    holders: Sequence[Holder]  # the closest first

    def beyond(self, holder: Holder) -> Iterator["Match"]:
        """Give the parts that one holder lacks, and that are a match with the others."""
        edges = [self.start, *(at for run in holder.runs for at in (run.start, run.end)), self.end]
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            if end - start >= _MIN_LACKING_TOKENS:
                here = (_holder(h.file, h.pieces, [(start, end)]) for h in self.holders)
                if others := _closest_first(h for h in here if h.bits >= MIN_BITS):
                    yield Match(start, end, others)


class _Claim(NamedTuple):
    """The spans of the query that one indexed text explains best, in order."""

    text: StoredText
    spans: list[Span]


def find_matches(
    query: Query, candidates: Iterable[Candidate], is_own: Callable[[File], bool]
) -> list[Match]:
    """Find the matches, in the text's order. Files of the project itself are passed over."""
    pieces, files = align_candidates(query, candidates, is_own)
    matches = []
    for text, spans in _joined_versions(query, _claims(query, pieces, files), pieces):
        runs = sorted(run for p in pieces[text] for span in spans for run in p.runs_in(*span))
        for stretch in stretches(query, spans, runs):
            holders = _closest_first(
                _holder(file, pieces[other], stretch)
                for other in _holding(_Claim(text, stretch), pieces)
                for file in files[other]
            )
            matches.append(Match(stretch[0][0], stretch[-1][1], holders))
    return sorted(matches, key=lambda match: match.start)


def _claims(
    query: Query, pieces: PiecesByText, files: dict[StoredText, list[File]]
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
    for text in sorted(pieces, key=lambda text: min(file.order for file in files[text])):
        enqueue(text, pieces[text])
    while queue:
        *_, text, group = heapq.heappop(queue)
        if all(is_free[piece.start : piece.end].all() for piece in group):
            for piece in group:
                is_free[piece.start : piece.end] = False
            yield _Claim(text, [(piece.start, piece.end) for piece in group])
        else:
            enqueue(text, [p for piece in group for p in free_parts(query, text, piece, is_free)])


def _joined_versions(query: Query, claims: Iterable[_Claim], pieces: PiecesByText) -> list[_Claim]:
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


def _holding(claim: _Claim, pieces: PiecesByText) -> list[StoredText]:
    """List the text that won a claim, and those that have most of what it has there."""
    start, end = claim.spans[0][0], claim.spans[-1][1]
    near = {
        text: [p for p in own if p.start < end and start < p.end] for text, own in pieces.items()
    }
    bits = {text: _bits_in(own, claim.spans) for text, own in near.items() if own}
    least = _HOLDER_SHARE * max(bits[claim.text], MIN_BITS)
    return [text for text in bits if text == claim.text or bits[text] >= least]


def _bits_in(pieces: Sequence[Piece], spans: list[Span]) -> float:
    return sum(
        piece.bits_in(start, end)
        for piece in pieces
        for start, end in spans
        if piece.start < end and start < piece.end
    )


def _holder(file: File, pieces: Sequence[Piece], spans: list[Span]) -> Holder:
    near = [piece for piece in pieces if piece.start < spans[-1][1] and spans[0][0] < piece.end]
    runs = sorted(run for piece in near for span in spans for run in piece.runs_in(*span))
    return Holder(file, _bits_in(near, spans), runs, near)


def _closest_first(holders: Iterable[Holder]) -> list[Holder]:
    return sorted(holders, key=lambda h: (-round(h.bits), h.file.order))
