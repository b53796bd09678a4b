"""From candidates to pieces: aligning them, the most promising first, within a budget."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from memlens.base.alignment import Run, Span, align
from memlens.index.search.candidates import Candidate
from memlens.index.search.query import Query
from memlens.index.search.scoring import Piece, best_stretch, copied_pieces
from memlens.index.store.families import MEMBER_BITS
from memlens.index.store.store import File, StoredText
from memlens.syntax.tokens import shape_string

# Common code has candidates without end. One is passed over once this much has been spent on each
# of its tokens, unless a text of its family matched. An alignment that finds a weak match costs 1.
_BUDGET_PER_TOKEN = 24
# One that finds no match costs this, since weaker candidates seldom find one.
_FAILED_ALIGNMENT_COST = 6
# One that finds these bits costs nothing: any holder of a likely copy may be its origin.
_LIKELY_COPY_BITS = 130
# A family pays once for its failures on the same tokens, and is passed over after this many.
_MAX_FAILURES_A_FAMILY = 4
# A text that repeats itself is aligned with the same tokens no more often.
_MAX_MATCHES_A_TEXT = 24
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
    budget = _Budget(len(query.shapes))
    for candidate in sorted(candidates, key=_promise):
        text = candidate.text
        is_only_in_own_files = text in files and not files[text]
        if is_only_in_own_files or not budget.allows(candidate, pieces.get(text, ())):
            continue
        found = list(_align(query, candidate))
        if not found:
            budget.note_failure(candidate)
            continue
        if text not in files:  # asked only now, since `is_own` may have to read the whole project
            files[text] = [file for file in text.files() if not is_own(file)]
        if files[text]:
            pieces[text] += found
            budget.note_match(candidate, found)
    return {text: _without_overlaps(query, text, pieces[text]) for text in pieces}, files


def _promise(candidate: Candidate) -> tuple[object, ...]:
    """Sort by bits. Nothing that breaks a tie depends on when a text was added."""
    return -round(candidate.bits, 3), candidate.signature, candidate.hits, candidate.source_span


class _Budget:
    """What aligning has cost so far. The forks and versions of a text cost no more than it does."""

    def __init__(self, tokens: int) -> None:
        self._spent = np.zeros(tokens, np.int32)
        self._matched: dict[int, list[Span]] = defaultdict(list)  # by family
        self._failed: dict[int, list[Span]] = defaultdict(list)

    def allows(self, candidate: Candidate, of_its_text: Sequence[Piece]) -> bool:
        hits, family = candidate.hits, _family(candidate)
        if _count_around(hits, ((p.start, p.end) for p in of_its_text)) >= _MAX_MATCHES_A_TEXT:
            return False
        if _count_around(hits, self._matched.get(family, ())):
            return True
        if _count_around(hits, self._failed.get(family, ())) >= _MAX_FAILURES_A_FAMILY:
            return False
        return bool(self._spent[slice(*hits)].min() < _BUDGET_PER_TOKEN)

    def note_failure(self, candidate: Candidate) -> None:
        failed = self._failed[_family(candidate)]
        if not _count_around(candidate.hits, failed):
            self._spent[slice(*candidate.hits)] += _FAILED_ALIGNMENT_COST
        failed.append(candidate.hits)

    def note_match(self, candidate: Candidate, pieces: Sequence[Piece]) -> None:
        matched = self._matched[_family(candidate)]
        for piece in pieces:
            span = piece.start, piece.end
            if not _count_around(span, matched):
                matched.append(span)
                if piece.bits < _LIKELY_COPY_BITS:
                    self._spent[piece.start : piece.end] += 1


def _family(candidate: Candidate) -> int:
    return candidate.signature >> MEMBER_BITS


def _count_around(span: Span, others: Iterable[Span]) -> int:
    """Count the spans that have most of this one."""
    return sum(2 * _overlap(span, other) > span[1] - span[0] for other in others)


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
