"""The words that authors choose, and how rare each is, by a shipped table.

A *word* is a name, a literal, or a phrase of a comment. The table has the hash of each one that
several unrelated projects use, and their number. It is fixed, so that a verdict does not depend on
what else is indexed.
"""

import re
import zlib
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

TABLE = Path(__file__).with_name("vocabulary.npz")
# The table has what this many projects use. Fewer may be an original and its copy.
MIN_PROJECTS = 3
# A phrase of a comment has this many words. Shorter ones are shared by chance.
PHRASE_WORDS = 4
# The most projects that may use a word of each rarity.
_RARITIES = (0, 1.0), (5, 0.7), (12, 0.45), (30, 0.25)
# A phrase that several have is more often a template's than a copy's.
_PHRASE_RARITIES = (0, 1.0), (5, 0.3)

_PROSE_WORD = re.compile(r"[^\W_]+")
_STRING_PREFIX = re.compile(r"""[A-Za-z@$]{0,2}#*(?=["'`])""")


def spelling(token: str) -> str:
    """Spell a name or a literal so that a change of case, style or quotes does not show."""
    if prefix := _STRING_PREFIX.match(token):
        return '"' + " ".join(token[prefix.end() :].strip("\"'`#").lower().split())
    return token.lower().replace("_", "")


def phrases(comment: str) -> list[str]:
    """List a comment's overlapping phrases, without its marks and punctuation."""
    words = _PROSE_WORD.findall(comment.lower())
    return [" ".join(words[n : n + PHRASE_WORDS]) for n in range(len(words) - PHRASE_WORDS + 1)]


def word_keys(words: Iterable[str]) -> NDArray[np.uint32]:
    return np.fromiter((zlib.crc32(word.encode(errors="replace")) for word in words), np.uint32)


def rarity_of(words: Collection[str], *, are_phrases: bool = False) -> dict[str, float]:
    """Give each word's rarity, from 1 down, in the words' order. Common ones are left out."""
    words, (known, counts) = sorted(words), _table()
    keys = word_keys(words if are_phrases else map(spelling, words))
    places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    projects = np.where(known[places] == keys, counts[places], 0).tolist()
    limits = _PHRASE_RARITIES if are_phrases else _RARITIES
    rarities = (next((r for most, r in limits if count <= most), 0) for count in projects)
    return {word: rarity for word, rarity in zip(words, rarities, strict=True) if rarity}


@cache
def _table() -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    with np.load(TABLE) as stored:
        return np.cumsum(stored["key_steps"], dtype=np.uint32), stored["projects"]
