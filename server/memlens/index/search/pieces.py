"""From candidates to pieces: aligning them, the most promising first, within a budget."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from memlens.base.alignment import Run, Span, align
from memlens.index.search.candidates import Candidate
from memlens.index.search.query import Query
from memlens.index.search.scoring import Piece, best_stretch, copied_pieces
from memlens.index.store.reader import File, StoredText
from memlens.syntax.tokens import shape_string

# Common code has candidates without end. One is passed over once all its tokens have been in this
# many alignments.
_MAX_ALIGNMENTS_PER_TOKEN = 24
# An alignment that finds no match counts as this many, since weaker candidates seldom find one.
_FAILED_ALIGNMENT_COST = 6
# What an alignment leaves over is aligned again if more tokens of it than this lie among the hits.
_LEFTOVER_TOKENS = 15
# A piece takes tokens from a stronger one if it has this many more bits in them.
_BETTER_FIT_BITS = 20

PiecesByText = dict[StoredText, list[Piece]]


def align_candidates(
    query: Query, candidates: Iterable[Candidate], is_own: Callable[[File], bool]
) -> tuple[PiecesByText, dict[StoredText, list[File]]]:
    """Give each indexed text's pieces, and the files of other projects that have that text."""
    pieces: PiecesByText = defaultdict(list)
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
        for part in free_parts(query, text, piece, is_open):
            is_free[part.start : part.end] = False
            kept.append(part)
    return kept


def _better_fit(piece: Piece, other: Piece) -> slice:
    """Find the tokens that a piece explains clearly better than another, which overlaps it."""
    start, end = max(piece.start, other.start), min(piece.end, other.end)
    bits, best = best_stretch(piece.gains_in(start, end) - other.gains_in(start, end))
    return slice(start + best.start, start + best.stop) if bits > _BETTER_FIT_BITS else slice(0)


def free_parts(
    query: Query, text: StoredText, piece: Piece, is_free: NDArray[np.bool_]
) -> list[Piece]:
    """Give what is still a match of a piece, without the tokens that others have claimed."""
    if is_free[piece.start : piece.end].all():
        return [piece]
    is_edge = np.diff(is_free[piece.start : piece.end], prepend=False, append=False)
    return [
        part
        for start, end in (piece.start + np.flatnonzero(is_edge)).reshape(-1, 2).tolist()
        for part in copied_pieces(query, piece.runs_in(start, end), text.codes())
    ]
