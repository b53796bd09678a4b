"""The places in an index that have most of a passage's rare words.

A *window* is a few slots in a row of one indexed text. Each passage's rare words are looked up, and
a window is worth the summed bits of those that it has. Very few are worth reading.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlens.base.alignment import Span
from memlens.base.sequences import batches
from memlens.index.search.passages import Passage, Worded
from memlens.index.store.fingerprints import SLOT_TOKENS, Hashes, Numbers, ranges
from memlens.index.store.store import MAX_WEIGHT, Hits, Places, Store, StoredText

# A window has this many slots: enough for a passage, wherever in a slot that starts.
_SLOTS = 4
# The hits of this many passages are counted together, which bounds memory.
_GROUP_PASSAGES = 64
# Enough bits for the number of any slot.
_SLOT_BITS = 37
# Sets the cells of one passage apart from the next one's. Any large odd number would do.
_STRIDE = 2_654_435_761

_Bits = NDArray[np.float64]


class Bar(NamedTuple):
    """What a window must have of a passage's words: some bits, and a share of the rest."""

    bits: float
    share: float


class Window(NamedTuple):
    text: StoredText
    signature: int  # of that text: see `families`
    span: Span
    bits: float  # of the passage's words that it has


Windows = dict[Passage, list[Window]]


class _Asked(NamedTuple):
    """Some passages, and each distinct rare word of each."""

    passages: Sequence[Passage]
    needed_bits: _Bits  # by a window of each passage
    owners: Numbers  # the passage that each word is in
    hashes: Hashes
    bits: _Bits


def windows(
    texts: Sequence[tuple[Worded, Sequence[Passage]]], stores: Sequence[Store], bar: Bar
) -> Iterator[Windows]:
    """Give the windows of each text's passages. Each store is asked once for them all."""
    every = [
        [_asked(worded, group, bar) for group in batches(passages, _GROUP_PASSAGES, lambda _: 1)]
        for worded, passages in texts
    ]
    none = np.zeros(0, np.uint64)
    hashes = np.concatenate([none, *(asked.hashes for groups in every for asked in groups)])
    answers = [(store, Places(store, hashes, MAX_WEIGHT, none)) for store in stores if len(hashes)]
    for groups in every:
        found: Windows = defaultdict(list)
        for store, places in answers:
            for asked in groups:
                for passage, window in _best(asked, store, places.of(asked.hashes)):
                    found[passage].append(window)
        yield found


def _asked(worded: Worded, passages: Sequence[Passage], bar: Bar) -> _Asked:
    words = worded.words
    firsts, lasts = np.searchsorted(words.positions, [passage.span for passage in passages]).T
    chosen, owners = ranges(firsts, lasts - firsts), np.arange(len(passages)).repeat(lasts - firsts)
    _, once = np.unique(owners << 32 | words.keys[chosen], return_index=True)
    totals = np.bincount(owners[once], worded.bits[chosen[once]], len(passages))
    once = once[totals[owners[once]] >= bar.bits]
    needed_bits = bar.bits + bar.share * (totals - bar.bits)
    hashes = words._replace(keys=words.keys[chosen[once]]).hashes
    return _Asked(passages, needed_bits, owners[once], hashes, worded.bits[chosen[once]])


def _best(asked: _Asked, store: Store, hits: Hits) -> Iterator[tuple[Passage, Window]]:
    """Give each text's best window for each passage, if it has the bits that are needed."""
    if not len(hits.texts):
        return
    words = np.repeat(np.arange(len(asked.hashes)), hits.counts)
    slots = hits.texts + hits.tokens // SLOT_TOKENS  # a text's id is its first slot
    kept = _promising(asked, hits, slots)
    if not len(kept):
        return
    kept = kept[np.lexsort((slots[kept], words[kept]))]
    words, slots, texts = words[kept], slots[kept], hits.texts[kept]

    # A hit counts for each window that has its slot, unless the same word came earlier in that.
    is_first = (np.diff(words, prepend=-1) != 0) | (np.diff(texts, prepend=-1) != 0)
    sizes = np.minimum(np.where(is_first, slots - texts + 1, np.diff(slots, prepend=0)), _SLOTS)
    each, starts = np.repeat(np.arange(len(slots)), sizes), ranges(slots - sizes + 1, sizes)
    keys = asked.owners[words[each]] << _SLOT_BITS | starts
    keys, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    bits, owners = np.bincount(inverse, asked.bits[words[each]]), keys >> _SLOT_BITS

    good = np.flatnonzero(bits >= asked.needed_bits[owners])
    good = good[np.argsort(-bits[good], kind="stable")]
    _, best = np.unique(owners[good] << _SLOT_BITS | texts[each[firsts[good]]], return_index=True)
    for window in good[best].tolist():
        hit = kept[each[firsts[window]]]
        text = StoredText(store, int(hits.texts[hit]))
        start = (int(starts[firsts[window]]) - text.id) * SLOT_TOKENS
        span = start, start + _SLOTS * SLOT_TOKENS
        found = Window(text, int(hits.signatures[hit]), span, float(bits[window]))
        yield asked.passages[owners[window]], found


def _promising(asked: _Asked, hits: Hits, slots: Numbers) -> Numbers:
    """Leave out the hits that are in no good window, which are nearly all, without sorting them.

    Slots are cut into cells as long as a window, so a window lies in two cells that are neighbours.
    Their bits are summed in a hash table, whose collisions can only keep more hits.
    """
    size = 2 << len(slots).bit_length()
    cells = (slots // _SLOTS + np.repeat(asked.owners * _STRIDE, hits.counts)) % size
    sums = np.bincount(cells, np.repeat(asked.bits, hits.counts), size)
    most_bits = sums[cells] + np.maximum(sums[cells - 1], sums[cells + 1 - size])
    return np.flatnonzero(most_bits >= np.repeat(asked.needed_bits[asked.owners], hits.counts))
