"""From a text to its copies. Each stretch goes to the indexed text that explains it best."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from memlens.base.alignment import Run, Span, align
from memlens.index.search.candidates import Candidate, candidates
from memlens.index.search.scoring import Piece, Query
from memlens.index.store.reader import File, Index
from memlens.syntax.tokens import spelled

# Each place has this many turns. A candidate that matches takes one, and one that fails more.
_TURNS, _FAILURE = 24, 6
_NEAR, _MOSTLY = 30, 0.7
_Text = tuple[Index, int]


@dataclass(frozen=True)
class Holder:
    """A file that has the copied code."""

    file: File
    bits: float
    runs: Sequence[Run]


@dataclass(frozen=True)
class Match:
    start: int
    end: int
    holders: Sequence[Holder]  # the closest first


def search(query: Query, indexes: Sequence[Index], is_own: Callable[[File], bool]) -> list[Match]:
    """Find the matches, in the text's order. Files of the project itself are passed over."""
    pieces, files = _pieces(query, indexes, is_own)
    is_free, ties = np.ones(len(query.shapes), bool), count()
    waiting: list[tuple[float, int, _Text, list[Piece]]] = []

    def offer(text: _Text, own: list[Piece]) -> None:
        for group in _joined(query, own):
            heapq.heappush(waiting, (-sum(p.bits for p in group), next(ties), text, group))

    for text, own in pieces.items():
        offer(text, own)
    matches = []
    while waiting:
        *_, text, group = heapq.heappop(waiting)
        if not all(is_free[piece.start : piece.end].all() for piece in group):
            offer(
                text, [rest for piece in group for rest in _unclaimed(query, text, piece, is_free)]
            )
            continue
        for piece in group:
            is_free[piece.start : piece.end] = False
        holders = [
            Holder(file, bits, runs)
            for other, bits, runs in _holding(group, text, pieces)
            for file in files[other]
        ]
        matches.append(Match(group[0].start, group[-1].end, holders))
    return sorted(matches, key=lambda match: match.start)


def _pieces(
    query: Query, indexes: Sequence[Index], is_own: Callable[[File], bool]
) -> tuple[dict[_Text, list[Piece]], dict[_Text, list[File]]]:
    found: dict[_Text, list[Piece]] = defaultdict(list)
    files: dict[_Text, list[File]] = {}
    turns = np.zeros(len(query.shapes), np.int32)
    every = (candidate for index in indexes for candidate in candidates(query, index))
    for candidate in sorted(every, key=lambda candidate: -candidate.bits):
        text, taken = candidate.text, turns[slice(*candidate.hits)]
        if taken.min() >= _TURNS or not files.get(text, True):
            continue
        own = list(_aligned(query, candidate))
        if own and text not in files:
            files[text] = [file for file in text[0].files(text[1]) if not is_own(file)]
        if not own:
            taken += _FAILURE
        elif files[text]:
            found[text] += own
            for piece in own:
                turns[piece.start : piece.end] += 1
    return {text: _apart(query, text, own) for text, own in found.items()}, files


def _aligned(query: Query, candidate: Candidate) -> Iterator[Piece]:
    """Align once, and again for what is left over: functions may have changed places."""
    (index, text), (low, high) = candidate.text, candidate.source_span
    source = index.codes(text)
    theirs, pending = spelled(source[low:high]), [candidate.span]
    while pending:
        start, end = pending.pop()
        runs = align(query.spelled, theirs, (start, end), (0, len(theirs)))
        runs = [Run(at, source_at + low, size) for at, source_at, size in runs]
        pieces = sorted(query.copies(runs, source), key=lambda piece: piece.start)
        yield from pieces
        edges = [start, *(edge for piece in pieces for edge in (piece.start, piece.end)), end]
        for a, b in zip(edges[::2], edges[1::2], strict=True) if pieces else ():
            if min(b, candidate.hits[1]) - max(a, candidate.hits[0]) > _NEAR / 2:
                pending.append((a, b))


def _apart(query: Query, text: _Text, pieces: list[Piece]) -> list[Piece]:
    """Let the stronger of one text's pieces have the tokens that they share."""
    is_free, kept = np.ones(len(query.shapes), bool), []
    for piece in sorted(pieces, key=lambda piece: -piece.bits):
        for rest in _unclaimed(query, text, piece, is_free):
            is_free[rest.start : rest.end] = False
            kept.append(rest)
    return kept


def _unclaimed(query: Query, text: _Text, piece: Piece, is_free: NDArray[np.bool_]) -> list[Piece]:
    own = is_free[piece.start : piece.end]
    if own.all():
        return [piece]
    edges = piece.start + np.flatnonzero(np.diff(own, prepend=False, append=False))
    return [
        rest
        for start, end in edges.reshape(-1, 2).tolist()
        for rest in query.copies(piece.clipped(start, end), text[0].codes(text[1]))
    ]


def _joined(query: Query, pieces: list[Piece]) -> list[list[Piece]]:
    """Join one text's pieces, unless code of some substance that is not its own lies between."""
    pieces = sorted(pieces, key=lambda piece: piece.start)
    size = sum(piece.end - piece.start for piece in pieces)
    if len(pieces) > 2 and size >= _MOSTLY * (pieces[-1].end - pieces[0].start):
        return [pieces]
    groups: list[list[Piece]] = []
    for piece in pieces:
        if groups and _is_slight(query, (groups[-1][-1].end, piece.start)):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return groups


def _is_slight(query: Query, gap: Span) -> bool:
    inside = (b - a for a, b in query.functions_in(*gap) if gap[0] <= a and b <= gap[1])
    return gap[1] - gap[0] <= 4 * _NEAR and max(inside, default=0) <= _NEAR


def _holding(
    group: list[Piece], best: _Text, pieces: dict[_Text, list[Piece]]
) -> list[tuple[_Text, float, list[Run]]]:
    """Find the texts that have most of what this group has."""
    found = []
    for text, own in (pieces | {best: group}).items():
        pairs = [(p, g) for p in own for g in group if p.start < g.end and g.start < p.end]
        bits = sum(piece.bits_in(part.start, part.end) for piece, part in pairs)
        if text == best or bits >= _MOSTLY * sum(part.bits for part in group):
            runs = sorted(
                run for piece, part in pairs for run in piece.clipped(part.start, part.end)
            )
            found.append((text, bits, runs))
    return sorted(found, key=lambda item: -item[1])
