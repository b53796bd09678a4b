"""Families: the forks and versions of one text, which count as one holder of their code.

Code that many unrelated files have is an idiom, and code that many versions of one file have is
not. So each text has a *family*, made from its two least hashes. Texts that are mostly alike very
likely share those (MinHash: Broder, 1997). It follows from the text alone, so no order of adding
changes it.

A posting is a *repeat* if another text of its family has a posting for that hash already. The
other postings of a hash are its *weight*: about the number of unrelated places that have it.
"""

import zlib

import numpy as np
from numpy.typing import NDArray

from memlens.index.store.fingerprints import HASH_MASK, Hashes, mixed
from memlens.syntax.tokens import Codes

# The lower bits of a signature, which tell the texts of one family apart.
MEMBER_BITS = 24


def signature_of(codes: Codes, postings: Hashes) -> int:
    """Give a text's family, and then a hash of its tokens. Ties between texts are broken by it."""
    hashes = postings & HASH_MASK
    family = np.zeros(1, np.uint64)
    for least in (hashes[:1], hashes[hashes != hashes[:1]][:1]) if len(hashes) else ():
        family = mixed(family + least.sum())
    member = zlib.crc32(codes.astype("<u2").tobytes()) % (1 << MEMBER_BITS)
    return int(family[0]) >> MEMBER_BITS << MEMBER_BITS | member


def family_of(signatures: Hashes) -> Hashes:
    return signatures >> np.uint64(MEMBER_BITS)


def in_family(hashes: Hashes, families: Hashes) -> Hashes:
    """Give one number for each hash and family."""
    return hashes ^ mixed(families)


def repeats(pairs: Hashes, texts: Hashes, counted: Hashes) -> NDArray[np.bool_]:
    """Say which of some texts' postings are repeats.

    `pairs` has what `in_family` gives for each. `counted` has it for the postings that are stored,
    and are no repeats. A text that has a hash three times needs its family to count three.
    """
    new = pairs + earlier_equals(pairs ^ mixed(~texts)).astype(np.uint64)
    old = counted + earlier_equals(counted).astype(np.uint64)
    return earlier_equals(np.append(old, new))[len(old) :] > 0


def earlier_equals(values: NDArray[np.integer]) -> NDArray[np.int64]:
    """Count, for each value, the equal ones before it."""
    order = np.argsort(values, kind="stable")
    ordered, places = values[order], np.arange(len(values))
    is_first = np.ones(len(values), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    counts = np.empty(len(values), np.int64)
    counts[order] = places - np.maximum.accumulate(places * is_first)
    return counts
