"""Hashes of runs of tokens, and the winnowed sample of them that an index keeps.

Every run of `GRAM` shapes has a hash. An index keeps only the least hash of each `WINDOW` in a row,
and a search looks up all of its own. So any common run of GRAM + WINDOW - 1 tokens is found
(winnowing: Schleimer et al., 2003).

The texts of an index are laid end to end and cut into numbered *slots*, and a text's id is its
first slot. A *posting* is one 64-bit number: a hash's upper 38 bits, a bit that marks a repeat (see
`families`), and the slot that the run starts in. Sorting thus puts each hash's postings together.
"""

import numpy as np
from numpy.typing import NDArray

from memlens.syntax.tokens import Codes

Hashes = NDArray[np.uint64]
Numbers = NDArray[np.int64]

# Tokens in a hashed run. Shorter runs are common by chance, and longer ones are broken by edits.
GRAM = 12
# Hashes of which one is kept. A wider window makes the index smaller, and misses short copies.
WINDOW = 6
# Tokens in a slot. A posting gives a place no more exactly than this; aligning does the rest.
SLOT_TOKENS = 128
# The slots that one segment can span: 4 billion tokens, or about 500 million lines.
SHARD_SLOTS = 1 << 25
# The three parts of a posting.
SLOT_MASK = np.uint64(SHARD_SLOTS - 1)
REPEAT = np.uint64(SHARD_SLOTS)
HASH_MASK = ~(REPEAT | SLOT_MASK)
# 2**64 over the golden ratio: an odd number, whose products are well mixed.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def gram_hashes(shapes: Codes, size: int = GRAM) -> Hashes:
    """Hash the `size` tokens from each position on. The upper bits are the well-mixed ones."""
    count, values = max(len(shapes) - size + 1, 0), shapes.astype(np.uint64)
    hashes = np.full(count, size, np.uint64)
    for offset in range(size):
        hashes *= _MULTIPLIER
        hashes += values[offset : offset + count]
    return mixed(hashes)


def mixed(values: Hashes) -> Hashes:
    """Spread each value's bits over the upper ones. Different values stay different."""
    hashes = values * _MULTIPLIER
    hashes ^= hashes >> np.uint64(32)
    hashes *= _MULTIPLIER
    return hashes


def postings(shapes: Codes) -> Hashes:
    """Keep each window's least hash, with slots counted from the start of this text."""
    hashes = gram_hashes(shapes)
    if not len(hashes):
        return hashes
    windows = np.lib.stride_tricks.sliding_window_view(hashes, min(WINDOW, len(hashes)))
    is_kept = np.zeros(len(hashes), bool)
    is_kept[windows.argmin(axis=1) + np.arange(len(windows))] = True
    places = np.flatnonzero(is_kept)
    return distinct((hashes[places] & HASH_MASK) | (places // SLOT_TOKENS).astype(np.uint64))


def distinct(hashes: Hashes) -> Hashes:
    """Sort, and drop repeats. np.unique takes several times as long."""
    ordered = np.sort(hashes)
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


def ranges(firsts: Numbers, sizes: Numbers) -> Numbers:
    """Lay each range(first, first + size) end to end."""
    return np.repeat(firsts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
