"""From candidates to matches. Each stretch goes to the indexed text that explains it best.

Candidates are aligned into pieces, the most promising first. Each indexed text's pieces are joined
into groups, and the groups of all texts then compete for the query's tokens: the one with the most
bits claims its tokens, and becomes a match. A group that has lost some of its tokens is scored
again without them, and what is still a copy goes back into the queue.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from memlens.base.alignment import Run, Span, align
from memlens.index.search.candidates import Candidate
from memlens.index.search.query import Query
from memlens.index.search.scoring import Piece, copied_pieces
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
# Two pieces of one text are joined across at most this many tokens of other code.
_MAX_JOINED_GAP_TOKENS = 120
# They are not joined across a whole function of more tokens than this, which is someone's own work.
_MAX_JOINED_FUNCTION_TOKENS = 30
# Three or more pieces that fill this share of their span are all joined: a file was copied.
_DENSE_SHARE = 0.7
# Another text holds a match too if it has this share of the match's bits.
_HOLDER_SHARE = 0.7

_PiecesByText = dict[StoredText, list[Piece]]


@dataclass(frozen=True)
class Holder:
    """An indexed file that has the copied code, with the bits and runs that it has of it."""

    file: File
    bits: float
    runs: Sequence[Run]
    pieces: Sequence[Piece]  # that the runs are from. They may reach beyond the match.

    def gains_in(self, start: int, end: int) -> Bits:
        """Give each of these tokens' gain, which is zero between pieces."""
        gains = np.zeros(end - start, np.float32)
        for piece in self.pieces:
            first, last = max(start, piece.start), min(end, piece.end)
            if first < last:
                gains[first - start : last - start] = piece.gains[
                    first - piece.start : last - piece.start
                ]
        return gains


@dataclass(frozen=True)
class Match:
    """A span of the query's tokens that was copied."""

    start: int
    end: int
    holders: Sequence[Holder]  # the closest first


def find_matches(
    query: Query, candidates: Iterable[Candidate], is_own: Callable[[File], bool]
) -> list[Match]:
    """Find the matches, in the text's order. Files of the project itself are passed over."""
    pieces, files = _align_candidates(query, candidates, is_own)
    is_free = np.ones(len(query.shapes), bool)
    queue: list[tuple[float, int, StoredText, list[Piece]]] = []
    arrivals = count()  # of two groups with equal bits, the earlier wins

    def enqueue(text: StoredText, text_pieces: list[Piece]) -> None:
        for group in _groups(query, text_pieces):
            bits = sum(piece.bits for piece in group)
            heapq.heappush(queue, (-bits, next(arrivals), text, group))

    for text, text_pieces in pieces.items():
        enqueue(text, text_pieces)
    matches = []
    while queue:
        *_, text, group = heapq.heappop(queue)
        if all(is_free[piece.start : piece.end].all() for piece in group):
            for piece in group:
                is_free[piece.start : piece.end] = False
            holders = sorted(_holders(text, group, pieces, files), key=lambda holder: -holder.bits)
            matches.append(Match(group[0].start, group[-1].end, holders))
        else:
            enqueue(text, [p for piece in group for p in _free_parts(query, text, piece, is_free)])
    return sorted(matches, key=lambda match: match.start)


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
    """Let the stronger of one text's pieces have the tokens that they share."""
    is_free, kept = np.ones(len(query.shapes), bool), []
    for piece in sorted(pieces, key=lambda piece: -piece.bits):
        for part in _free_parts(query, text, piece, is_free):
            is_free[part.start : part.end] = False
            kept.append(part)
    return kept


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


def _holders(
    winner: StoredText,
    group: list[Piece],
    pieces: _PiecesByText,
    files: dict[StoredText, list[File]],
) -> Iterator[Holder]:
    """Give the files of the text that won this group, and of those that have most of it."""
    for text, text_pieces in (pieces | {winner: group}).items():
        overlaps = [
            (piece, won.start, won.end)
            for piece in text_pieces
            for won in group
            if piece.start < won.end and won.start < piece.end
        ]
        bits = sum(piece.bits_in(start, end) for piece, start, end in overlaps)
        if text == winner or bits >= _HOLDER_SHARE * sum(won.bits for won in group):
            runs = sorted(run for piece, *span in overlaps for run in piece.runs_in(*span))
            yield from (
                Holder(file, bits, runs, [piece for piece, *_ in overlaps]) for file in files[text]
            )
