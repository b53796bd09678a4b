"""A text to search for, with what each of its tokens is worth as evidence.

A token starts with its surprise in ordinary code. A long literal that ordinary code never has gets
more. A table's values, boilerplate and accessors get less, since two authors could both write them.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from memlens.base.alignment import Span
from memlens.index.search.boilerplate import enumeration_entries, is_boilerplate
from memlens.index.search.surprise import MOST_BITS, keys_of, rarity, surprise
from memlens.syntax.tokens import NAME, Tokens, shape_string, shapes

# The share of its bits that a token keeps in a repeated phrase, a table or boilerplate.
PREDICTABLE_SHARE = 0.2
# The share of a name's rarity that counts when both texts spell it alike.
SPELLING_SHARE = 0.6
# What a later use of a name gains, in bits, if it stands for the same name of the source as before.
SAME_ROLE_BITS = 1.0
# A function of fewer tokens only gets, sets or hands on.
_ACCESSOR_TOKENS = 18
# An unknown literal gains half a bit for each character beyond these: a long message is rare.
_SHORT_LITERAL_CHARACTERS = 12
# It gains no more bits than this, so that one string cannot make a copy.
_MAX_LITERAL_BITS = 20
# A token repeats a phrase if this many shapes, ending with its own, have come before.
_PHRASE_TOKENS = 4


class Query:
    """A text to search for. Positions and spans count its tokens, and each array has one item each.

    - `shapes`, `shape_string`: its shapes, as numbers to hash and as a string to align.
    - `functions`: the span of each function, in order.
    - `bits`: what it is worth that a source has this token's shape.
    - `spelling_bits`: what more it is worth that a source spells this name alike.
    - `previous_use`, `previous_phrase`: where this spelling, or phrase, last came; or -1.
    - `entries`: the entry of an enumeration that the token is in; or 0.
    - `max_bits_before`: a running total of the most that the tokens can gain in any alignment.
    """

    def __init__(self, tokens: Tokens, function_characters: Sequence[Span]) -> None:
        codes = tokens.codes
        self.tokens, self.shapes, self.shape_string = tokens, shapes(codes), shape_string(codes)
        bounds = np.array(function_characters, np.int64).reshape(-1, 2)
        spans = np.searchsorted(tokens.starts, bounds).tolist()
        # A script without functions is copied whole, as a function is.
        self.functions: list[Span] = [(a, b) for a, b in spans if a < b] or [(0, len(codes))]
        self._function_ends = [end for _, end in self.functions]

        shares = np.where(is_boilerplate(self.shapes), PREDICTABLE_SHARE, 1).astype(np.float32)
        for start, end in self.functions:
            if end - start < _ACCESSOR_TOKENS:
                shares[start:end] = PREDICTABLE_SHARE
        self.bits = _token_bits(tokens) * shares
        self.spelling_bits = SPELLING_SHARE * (rarity(codes, tokens.language) * shares)

        self.previous_use = _previous(codes)
        self.previous_phrase = np.full(len(codes), -1)
        self.previous_phrase[_PHRASE_TOKENS - 1 :] = _previous(keys_of(self.shapes, _PHRASE_TOKENS))
        self.entries = enumeration_entries(tokens)
        max_name_bits = np.where(codes >= NAME, np.maximum(self.spelling_bits, SAME_ROLE_BITS), 0)
        self.max_bits_before = np.append(0, np.cumsum(self.bits + max_name_bits))

    def functions_in(self, start: int, end: int) -> Iterator[Span]:
        """Give the functions that overlap these tokens."""
        for number in range(bisect_right(self._function_ends, start), len(self.functions)):
            if self.functions[number][0] >= end:
                return
            yield self.functions[number]


def _token_bits(tokens: Tokens) -> NDArray[np.float32]:
    """Give each token's surprise: more for a long unknown literal, less for a table's values."""
    bits, is_literal = surprise(shapes(tokens.codes), tokens.language), tokens.is_literal
    is_unknown = is_literal & (rarity(tokens.codes, tokens.language) >= MOST_BITS)
    extra_characters = (tokens.ends - tokens.starts - _SHORT_LITERAL_CHARACTERS)[is_unknown]
    bits[is_unknown] += np.clip(extra_characters / 2, 0, _MAX_LITERAL_BITS, dtype="f4")
    bits[1:][is_literal[1:] & is_literal[:-1]] *= PREDICTABLE_SHARE  # a literal after a literal
    return bits


def _previous(values: NDArray[np.unsignedinteger]) -> NDArray[np.int64]:
    """Give the position at which each value last occurred before, or -1."""
    order, previous = np.argsort(values, kind="stable"), np.full(len(values), -1)
    is_repeat = values[order[1:]] == values[order[:-1]]
    previous[order[1:][is_repeat]] = order[:-1][is_repeat]
    return previous
