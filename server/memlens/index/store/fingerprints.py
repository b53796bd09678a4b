"""Hashes of runs of tokens, and the winnowed sample of them that an index keeps."""

import numpy as np
from numpy.typing import NDArray

from memlens.syntax.tokens import Codes

Hashes = NDArray[np.uint64]

# Any common run of GRAM + WINDOW - 1 tokens shares a fingerprint (Schleimer et al., 2003).
GRAM, WINDOW = 12, 6
# A posting is a hash's upper bits, then the number of the slot of tokens that it starts in.
SLOT_TOKENS, SLOT_BITS = 128, 26
SLOT_MASK = np.uint64((1 << SLOT_BITS) - 1)
_ODD = np.uint64(0x9E3779B97F4A7C15)


def gram_hashes(shapes: Codes, size: int = GRAM) -> Hashes:
    """Hash the `size` tokens from each position on. The upper bits are the well-mixed ones."""
    count, wide = max(len(shapes) - size + 1, 0), shapes.astype(np.uint64)
    hashes = np.full(count, size, np.uint64)
    for offset in range(size):
        hashes *= _ODD
        hashes += wide[offset : offset + count]
    hashes *= _ODD
    hashes ^= hashes >> np.uint64(32)
    hashes *= _ODD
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
    return distinct(hashes[places] & ~SLOT_MASK | (places // SLOT_TOKENS).astype(np.uint64))


def distinct(hashes: Hashes) -> Hashes:
    """Sort, and drop repeats. np.unique takes several times as long."""
    ordered = np.sort(hashes)
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))
