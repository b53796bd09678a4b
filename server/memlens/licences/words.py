"""Legal text as words, so that case, layout, comment marks and spelling do not matter."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.uint16]
Hashes = NDArray[np.uint64]

# A rule is found by the runs of this many words that it shares with a text.
SHINGLE_WORDS = 3
# A rule of up to this many words must appear exactly.
SHORT_RULE_WORDS = 8

# The first choice parts "GPLv2" into "GPL" and "2". A plus sign after a name means "or later".
_WORD = re.compile(r"[^\W\d_]+?(?=v\d)|[^\W\d_]+|\d+(?:\.\d+)*|(?<=\w)\+", re.IGNORECASE)
# Articles, and what markup and comment marks leave behind.
_SKIPPED = frozenset(
    """a an the v ver version http https www dnl rem
    amp apos b br div em gt href i li lt nbsp p para pre quot span strong td tr tt ul""".split()  # noqa: SIM905
)
_SPELLINGS = {"licence": "license", "licences": "licenses", "licenced": "licensed"}
_SPELLINGS |= dict.fromkeys(("lizenz", "licencia", "licenza", "licença", "licentie"), "license")
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Word(NamedTuple):
    """A word in its normal spelling, and its offsets in the text."""

    spelling: str
    start: int
    end: int


def words_of(text: str) -> Iterator[Word]:
    for match in _WORD.finditer(text):
        spelling = match[0].lower().removesuffix(".0")
        if spelling not in _SKIPPED:
            yield Word(_SPELLINGS.get(spelling, spelling), *match.span())


def run_hashes(ids: Ids, length: int) -> Hashes:
    """Hash the `length` words from each position on."""
    count = max(len(ids) - length + 1, 0)
    hashes = np.full(count, length, np.uint64)
    for offset in range(length):
        hashes = (hashes ^ ids[offset : offset + count]) * _ODD_MULTIPLIER
        hashes ^= hashes >> np.uint64(29)
    return hashes


def shingles(ids: Ids) -> NDArray[np.uint32]:
    return run_hashes(ids, SHINGLE_WORDS).astype(np.uint32)
