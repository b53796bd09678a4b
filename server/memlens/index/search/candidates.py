"""The places in an index that are worth aligning with a text."""

from typing import NamedTuple

import numpy as np

from memlens.base.alignment import Span
from memlens.index.search.scoring import Query
from memlens.index.store.fingerprints import GRAM, SLOT_TOKENS, gram_hashes
from memlens.index.store.reader import Index, Numbers

# A common n-gram is passed over, unless it is surprising: then it is code that many have copied.
_MOST_POSTINGS, _DULL_BITS, _TELLING_BITS = 48, 8, 45
_DRIFT, _GAP = 2 * SLOT_TOKENS, 120  # between one candidate's hits
_LONGEST = 2_000  # tokens; aligning takes more than linear time, and pieces are joined later
_MARGIN = 60
# Its hits cover this many bits, or this share of their function's.
_ENOUGH_BITS, _ENOUGH_SHARE = 60, 0.3


class Candidate(NamedTuple):
    bits: float
    text: tuple[Index, int]
    hits: Span
    span: Span
    source_span: Span


def candidates(query: Query, index: Index) -> list[Candidate]:
    size, hashes = len(query.shapes), gram_hashes(query.shapes)
    is_echo = (query.same_phrase >= 0) & (np.arange(size) - query.same_phrase < 2 * GRAM)
    totals = np.append(0, np.cumsum(query.bits * np.where(is_echo, 0.2, 1)))
    bits = totals[GRAM:] - totals[: len(hashes)]
    asked = np.flatnonzero(bits >= _DULL_BITS)
    most = np.full(len(asked), _MOST_POSTINGS)
    hits, texts, slots = index.lookup(hashes[asked], most, most * (bits[asked] >= _TELLING_BITS))
    if not len(hits):
        return []
    order, firsts = _clusters(at := asked[hits], texts, slots)
    at, texts, slots = at[order], texts[order], slots[order]
    lasts = np.append(firsts[1:], len(at)) - 1
    reach = np.minimum(at + GRAM, np.append(at[1:], size))
    reach[lasts] = at[lasts] + GRAM
    covered = np.add.reduceat(totals[reach] - totals[at], firsts)
    needed = np.full(size, float(_ENOUGH_BITS))
    for start, end in query.functions:
        needed[start:end] = min(_ENOUGH_BITS, _ENOUGH_SHARE * (totals[end] - totals[start]))
    kept = covered >= np.minimum.reduceat(needed[at + GRAM // 2], firsts)
    lows, highs = (bound.reduceat(slots, firsts) for bound in (np.minimum, np.maximum))
    columns = covered, texts[firsts], at[firsts], at[lasts] + GRAM, lows, highs + SLOT_TOKENS + GRAM
    return [
        Candidate(
            worth,
            (index, text),
            (start, end),
            (max(start - _MARGIN, 0), min(end + _MARGIN, size)),
            (max(low - _MARGIN, 0), high + _MARGIN),
        )
        for worth, text, start, end, low, high in zip(
            *(c[kept].tolist() for c in columns), strict=True
        )
    ]


def _clusters(at: Numbers, texts: Numbers, slots: Numbers) -> tuple[Numbers, Numbers]:
    """Group hits that lie near one diagonal of one text. Give their order, and groups' starts."""
    diagonals = (texts << 32) + slots - at
    by_diagonal = np.argsort(diagonals)
    bands = np.cumsum(np.diff(diagonals[by_diagonal], prepend=0) > _DRIFT)
    places = (bands << 32) + at[by_diagonal]
    by_place = np.argsort(places)
    places = places[by_place]
    is_first = np.diff(places, prepend=-2 * _GAP) > _GAP
    stretches = (places - places[is_first][np.cumsum(is_first) - 1]) // _LONGEST
    return by_diagonal[by_place], np.flatnonzero(is_first | (np.diff(stretches, prepend=0) > 0))
