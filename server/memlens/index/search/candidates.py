"""The places in an index that are worth aligning with a text.

Each n-gram of the query is looked up by its hash. A *hit* is a position in the query, an indexed
text, and roughly where that has the n-gram. The hits of a copy lie on one *diagonal*: the position
in the source less the position in the query stays about the same. So hits are clustered by text
and diagonal, and a cluster whose n-grams cover enough bits is a candidate.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlens.base.alignment import Span
from memlens.index.search.query import PREDICTABLE_SHARE, Query
from memlens.index.store.fingerprints import (
    GRAM,
    HASH_MASK,
    SLOT_TOKENS,
    Hashes,
    Numbers,
    distinct,
    gram_hashes,
)
from memlens.index.store.store import Hits, Places, Store, StoredText

# An n-gram of fewer bits is in all kinds of code, and is not looked up.
_MIN_GRAM_BITS = 8
# An n-gram that more unrelated places have is taken for an idiom, and gives no hits.
_MAX_WEIGHT = 48
# But one with this many bits is code that many have copied, and gives them all the same.
_DISTINCTIVE_GRAM_BITS = 45
# Diagonals this close are one: a posting gives only its slot, and edits shift the code.
_MAX_DRIFT_TOKENS = 2 * SLOT_TOKENS
# Hits that are further apart in the query belong to different candidates.
_MAX_HIT_GAP_TOKENS = 120
# A longer cluster is cut, since aligning takes more than linear time. Pieces are joined later.
_MAX_CANDIDATE_TOKENS = 2_000
# Aligning looks this far beyond the hits, for the edited start and end of a copy.
_MARGIN_TOKENS = 60
# A cluster is a candidate if its hits cover this many bits.
_ENOUGH_BITS = 60
# In a short function, this share of the function's bits is enough.
_ENOUGH_FUNCTION_SHARE = 0.3
# Enough bits for any diagonal of a text, which leaves 37 for the id of the text.
_TEXT_BITS = 26


class Candidate(NamedTuple):
    """A span of the query and a span of an indexed text that share n-grams. Spans count tokens."""

    bits: float  # that its hits cover
    text: StoredText
    signature: int  # of that text: see `families`
    hits: Span  # of the query, from the first hit to the last
    span: Span  # the same, with a margin
    source_span: Span


class _Grams(NamedTuple):
    """The n-grams of a query that are worth looking up."""

    starts: Numbers
    hashes: Hashes
    is_distinctive: NDArray[np.bool_]
    bits_before: NDArray[np.float64]  # each token of the query


def candidates(queries: Sequence[Query], store: Store) -> Iterator[list[Candidate]]:
    """Give each query's candidates in one index. One lookup of them all is much the quickest."""
    if not queries:
        return
    every = [_grams(query) for query in queries]
    hashes = np.concatenate([grams.hashes for grams in every])
    is_distinctive = np.concatenate([grams.is_distinctive for grams in every])
    wanted = distinct(hashes[is_distinctive])
    main = Places(store, hashes, _MAX_WEIGHT, wanted)
    # An n-gram may be distinctive in one place and not in another. Those few are looked up again.
    is_twofold = ~is_distinctive & np.isin(hashes, wanted)
    twofold = Places(store, hashes[is_twofold], _MAX_WEIGHT, wanted[:0])
    cuts = np.cumsum([len(grams.hashes) for grams in every])[:-1]
    for query, grams, is_again in zip(queries, every, np.split(is_twofold, cuts), strict=True):
        kinds = (main, ~is_again), (twofold, is_again)
        parts = [places.of(grams.hashes[is_kind]) for places, is_kind in kinds]
        hits = Hits._make(np.concatenate(column) for column in zip(*parts, strict=True))
        starts = np.concatenate([grams.starts[is_kind] for _, is_kind in kinds])
        yield _clustered(query, store, np.repeat(starts, hits.counts), hits, grams.bits_before)


def _grams(query: Query) -> _Grams:
    size, hashes = len(query.shapes), gram_hashes(query.shapes)
    # A phrase that came just before, as in the rows of a table, is no new evidence.
    previous = query.previous_phrase
    is_echo = (previous >= 0) & (np.arange(size) - previous < 2 * GRAM)
    bits_before = np.append(0, np.cumsum(query.bits * np.where(is_echo, PREDICTABLE_SHARE, 1)))
    gram_bits = bits_before[GRAM:] - bits_before[: len(hashes)]
    asked = np.flatnonzero(gram_bits >= _MIN_GRAM_BITS)
    is_distinctive = gram_bits[asked] >= _DISTINCTIVE_GRAM_BITS
    return _Grams(asked, hashes[asked] & HASH_MASK, is_distinctive, bits_before)


def _clustered(
    query: Query, store: Store, starts: Numbers, hits: Hits, bits_before: NDArray[np.float64]
) -> list[Candidate]:
    """Make candidates of a query's hits. `starts` has each one's position in the query."""
    if not len(starts):
        return []
    size = len(query.shapes)

    # From here on the hits are sorted by cluster. `firsts` and `lasts` index each cluster's ends.
    order, firsts = _clusters(starts, hits.texts, hits.tokens)
    starts, source_starts, leaders = starts[order], hits.tokens[order], order[firsts]
    lasts = np.append(firsts[1:], len(starts)) - 1
    # A hit ends where its cluster's next begins, so that no token's bits count twice.
    ends = np.minimum(starts + GRAM, np.append(starts[1:], size))
    ends[lasts] = starts[lasts] + GRAM
    covered_bits = np.add.reduceat(bits_before[ends] - bits_before[starts], firsts)

    needed_bits = np.full(size, float(_ENOUGH_BITS))
    for start, end in query.functions:
        function_bits = bits_before[end] - bits_before[start]
        needed_bits[start:end] = min(_ENOUGH_BITS, _ENOUGH_FUNCTION_SHARE * function_bits)
    # A hit counts for the function that its middle is in.
    is_enough = covered_bits >= np.minimum.reduceat(needed_bits[starts + GRAM // 2], firsts)

    lows = np.minimum.reduceat(source_starts, firsts)
    highs = np.maximum.reduceat(source_starts, firsts) + SLOT_TOKENS + GRAM
    texts, signatures = hits.texts[leaders], hits.signatures[leaders]
    columns = covered_bits, texts, signatures, starts[firsts], ends[lasts], lows, highs
    return [
        Candidate(
            bits,
            StoredText(store, text),
            signature,
            hits=(start, end),
            span=(max(start - _MARGIN_TOKENS, 0), min(end + _MARGIN_TOKENS, size)),
            source_span=(max(low - _MARGIN_TOKENS, 0), high + _MARGIN_TOKENS),
        )
        for bits, text, signature, start, end, low, high in zip(
            *(column[is_enough].tolist() for column in columns), strict=True
        )
    ]


def _clusters(starts: Numbers, texts: Numbers, source_starts: Numbers) -> tuple[Numbers, Numbers]:
    """Give the order that sorts hits by cluster, and where in that order each cluster begins.

    Hits are sorted by text and diagonal, and cut into *bands* of close diagonals. Each band is then
    sorted by position in the query, and cut at wide gaps and at a greatest length. Both sorts pack
    two keys into one number, so that a step to another text or band is a wide gap too.
    """
    diagonals = (texts << _TEXT_BITS) + source_starts - starts
    by_diagonal = np.argsort(diagonals)
    bands = np.cumsum(np.diff(diagonals[by_diagonal], prepend=0) > _MAX_DRIFT_TOKENS)
    places = (bands << 32) + starts[by_diagonal]
    by_place = np.argsort(places)
    places = places[by_place]
    follows_gap = np.diff(places, prepend=-2 * _MAX_HIT_GAP_TOKENS) > _MAX_HIT_GAP_TOKENS
    tokens_since_gap = places - places[follows_gap][np.cumsum(follows_gap) - 1]
    passes_length = np.diff(tokens_since_gap // _MAX_CANDIDATE_TOKENS, prepend=0) > 0
    return by_diagonal[by_place], np.flatnonzero(follows_gap | passes_length)
