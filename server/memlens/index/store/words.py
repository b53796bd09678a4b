"""The rare words of a text, which a rewrite or a port keeps when its shapes change.

A word is a name or a number, or two words in a row of a string. Names are spelled without case and
underscores, so `max_depth` is `maxDepth`. An index has a posting for each rare word in each slot.
"""

import re
import zlib
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlens.index.store.fingerprints import HASH_MASK, SLOT_TOKENS, Hashes, distinct, mixed
from memlens.index.vocabulary import projects_using, spelling, word_key
from memlens.syntax.tokens import Tokens

# A word that more of the shipped table's projects use is in too much code to find anything by.
_MAX_PROJECTS = 30
# A shorter name or number is anyone's.
_MIN_CHARACTERS = 3
# No more of a string is read. A longer one is a document, or data.
_MAX_STRING_CHARACTERS = 300
_NO_WORD = 0

_STRING_WORD = re.compile(r"(?<![\\%\w])[^\W\d]\w+")


class Words(NamedTuple):
    """The rare words of a text, in order. A string may have several at one position."""

    positions: NDArray[np.int64]  # of their tokens
    keys: NDArray[np.uint32]

    @property
    def hashes(self) -> Hashes:
        """What an index has them under."""
        return mixed(self.keys.astype(np.uint64)) & HASH_MASK


def rare_words(tokens: Tokens) -> Words:
    keys = np.fromiter(map(_plain_key, tokens.words), np.uint32, len(tokens.words))
    is_literal = tokens.is_literal
    strings = np.flatnonzero(is_literal & (keys == _NO_WORD)).tolist()
    keys[1:][is_literal[1:] & is_literal[:-1]] = _NO_WORD  # a table's numbers
    positions = np.flatnonzero(keys)
    in_strings = [(at, key) for at in strings for key in _string_keys(tokens.words[at])]
    more = np.array(in_strings, np.int64).reshape(-1, 2)
    keys = np.append(keys[positions], more[:, 1].astype(np.uint32))
    positions = np.append(positions, more[:, 0])
    rare = np.flatnonzero(projects_using(keys) <= _MAX_PROJECTS)
    rare = rare[np.argsort(positions[rare], kind="stable")]
    return Words(positions[rare], keys[rare])


def word_postings(tokens: Tokens, slots: int) -> Hashes:
    """Give a posting for each rare word in each slot, counted from the start of this text."""
    words = rare_words(tokens)
    # Where secrets were hidden, these tokens may be a few more than those that have slots.
    places = np.minimum(words.positions // SLOT_TOKENS, slots - 1)
    return distinct(words.hashes | places.astype(np.uint64))


@lru_cache(maxsize=1 << 15)
def _plain_key(token: str) -> int:
    """Give the key of a name or a number."""
    word = token.lstrip("$@")
    if len(word) < _MIN_CHARACTERS or (not word[-1].isalnum() and word[-1] != "_"):
        return _NO_WORD
    return word_key(spelling(word)) if word[0].isalnum() or word[0] == "_" else _NO_WORD


@lru_cache(maxsize=1 << 12)
def _string_keys(literal: str) -> list[int]:
    """Give a key for each two words in a row. A string of one word stands for that name."""
    found = _STRING_WORD.findall(literal[:_MAX_STRING_CHARACTERS].lstrip("rRbBfFuUL"))
    spelled = " ".join(found).lower().replace("_", "")
    if len(found) < 2:
        return [word_key(spelled)] if len(spelled) >= _MIN_CHARACTERS else []
    words = spelled.encode(errors="replace").split(b" ")
    return list(map(zlib.crc32, map(b" ".join, pairwise(words))))  # as `word_key` does, but faster
