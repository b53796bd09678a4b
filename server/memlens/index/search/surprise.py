"""How surprising each token is in ordinary code, in bits, by a shipped table of n-grams.

The table is fixed, so that a match's score does not depend on what else has been indexed.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memlens.index.store.fingerprints import gram_hashes
from memlens.syntax.tokens import Codes

Bits = NDArray[np.float32]

TABLE = Path(__file__).with_name("background.npz")
# Each order of n-gram, and the bits that it costs not to be in the table.
ORDERS = {2: 0.7, 3: 0.4, 5: 0.2, 8: 0.0}
MOST_BITS, STEPS_A_BIT = 14, 4
# An entry is 22 bits of an n-gram's hash as its address, 10 more as a check, and 6 for its value.
_CHECK, _VALUE = 10, 6


def keys_of(shapes: Codes, order: int) -> NDArray[np.uint32]:
    return (gram_hashes(shapes, order) >> np.uint64(32)).astype(np.uint32)


def surprise(shapes: Codes) -> Bits:
    """Give each shape's bits after those before it, by the longest n-gram that is known."""
    alone, _, table = _background()
    bits = alone[shapes]
    for order, penalty in ORDERS.items():
        keys, own = keys_of(shapes, order), bits[order - 1 :]
        entries = table[keys >> _CHECK]
        steps = entries % (1 << _VALUE)
        is_known = (entries >> _VALUE == keys % (1 << _CHECK)) & (steps > 0)
        own[:] = np.where(is_known, (steps - 1) / STEPS_A_BIT, own + penalty)
    return np.minimum(bits, MOST_BITS)


def rarity(codes: Codes) -> Bits:
    """Give the bits of each spelling, among the spellings of its kind."""
    return _background()[1][codes]


@cache
def _background() -> tuple[Bits, Bits, NDArray[np.uint16]]:
    with np.load(TABLE) as stored:
        keys = np.cumsum(stored["key_steps"], dtype=np.uint32)
        table = np.zeros(1 << 32 - _CHECK, np.uint16)
        table[keys >> _CHECK] = keys % (1 << _CHECK) << _VALUE | stored["grams"] + 1
        alone, spellings = (stored[n].astype(np.float32) / STEPS_A_BIT for n in ("shapes", "codes"))
    return alone, spellings, table
