"""How surprising each token is in ordinary code, in bits, by a shipped table of n-grams.

A shape's surprise is -log2 of its chance after the shapes before it. This is a back-off model: the
longest n-gram that the table knows gives the bits, and each longer one that it lacks adds a
penalty. The table is fixed, so that a match's score does not depend on what else is indexed.

The languages that have no grammar have a second table, counted on their own code. What either table
expects is no surprise there.
"""

from functools import cache, reduce
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memlens.index.store.fingerprints import gram_hashes
from memlens.syntax.grammarless import ROWS
from memlens.syntax.tokens import Codes

Bits = NDArray[np.float32]

TABLE = Path(__file__).with_name("background.npz")
GRAMMARLESS_TABLE = TABLE.with_name("background_grammarless.npz")
# Each order of n-gram, and the bits that it costs not to be in the table.
ORDERS = {2: 0.7, 3: 0.4, 5: 0.2, 8: 0.0}
# No token is worth more bits, since the table was counted on too little code to tell rarer ones.
MOST_BITS = 14
# Bits are stored as whole numbers of steps.
STEPS_A_BIT = 4
# An n-gram's key has 32 bits. The upper ones are its address in the table; this many lower ones are
# kept in its entry, to tell it from other n-grams with that address.
_CHECK_BITS = 10
# The rest of an entry: its steps plus one, so that zero is an empty entry.
_VALUE_BITS = 6


def keys_of(shapes: Codes, order: int) -> NDArray[np.uint32]:
    """Give the key of the `order` shapes from each position on."""
    return (gram_hashes(shapes, order) >> np.uint64(32)).astype(np.uint32)


def surprise(shapes: Codes, language: str) -> Bits:
    """Give each shape's bits after those before it, by the longest n-gram that is known."""
    return reduce(np.minimum, (_surprise_by(path, shapes) for path in _tables(language)))


def _tables(language: str) -> tuple[Path, ...]:
    return (TABLE, GRAMMARLESS_TABLE) if language in ROWS else (TABLE,)


def _surprise_by(path: Path, shapes: Codes) -> Bits:
    shape_bits, _, table = _background(path)
    bits = shape_bits[shapes]
    for order, penalty in ORDERS.items():
        keys, shorter = keys_of(shapes, order), bits[order - 1 :]
        entries = table[keys >> _CHECK_BITS]
        steps = entries % (1 << _VALUE_BITS)
        is_known = (entries >> _VALUE_BITS == keys % (1 << _CHECK_BITS)) & (steps > 0)
        bits[order - 1 :] = np.where(is_known, (steps - 1) / STEPS_A_BIT, shorter + penalty)
    return np.minimum(bits, MOST_BITS)


def rarity(codes: Codes, language: str) -> Bits:
    """Give the bits of each spelling, among the spellings of its kind."""
    return reduce(np.minimum, (_background(path)[1][codes] for path in _tables(language)))


@cache
def _background(path: Path) -> tuple[Bits, Bits, NDArray[np.uint16]]:
    """Load the bits of each shape alone and of each spelling, and the hash table of n-grams."""
    with np.load(path) as stored:
        keys = np.cumsum(stored["key_steps"], dtype=np.uint32)
        checks = (keys & ((1 << _CHECK_BITS) - 1)).astype(np.uint16)
        table = np.zeros(1 << (32 - _CHECK_BITS), np.uint16)
        table[keys >> _CHECK_BITS] = (checks << _VALUE_BITS) | (stored["grams"] + 1)
        return (
            stored["shapes"].astype(np.float32) / STEPS_A_BIT,
            stored["codes"].astype(np.float32) / STEPS_A_BIT,
            table,
        )
