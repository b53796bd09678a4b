"""The parts of a text in which a rewrite is looked for, with their rare words.

A *passage* is a function, a few short ones in a row, or a part of a long one. It must have control
flow: code with none is a table, a struct or a list of calls, whose words its task dictates.
"""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlens.base.alignment import Span
from memlens.index.search.query import Query
from memlens.index.store.words import Words, rare_words
from memlens.index.vocabulary import projects_using_in
from memlens.syntax.tokens import NAME, Tokens, tokenize

# A passage has at least this many tokens, and this many branches and loops.
_MIN_TOKENS = 50
_MIN_BRANCHES = 3
# A longer function is cut into passages of this many tokens, which overlap by half.
_MAX_TOKENS = 448
# A function that was split into helpers is looked for in up to this many functions in a row.
_MAX_JOINED_FUNCTIONS = 4
# A word that no project uses has this many bits, less one each time that their number doubles.
_MOST_BITS = 6.4
# Bits are whole numbers of steps, so that their sum is the same in any order.
_STEPS_A_BIT = 8

_BRANCHES = """if elif elsif elseif unless for foreach forEach each while until switch match loop
    catch except rescue case when guard and or ? && ||"""
# Where no grammar finds a text's functions, a line with one of these is taken to begin one.
_DEFINITIONS = frozenset(["function", "func", "fun", "fn", "def", "defp", "sub"])

Word = tuple[int, int, float]  # its position, its key and its bits


class Passage(NamedTuple):
    span: Span
    whole: Span  # the function that it is a part of, or else the same span
    is_joined: bool = False  # from several functions


class Worded:
    """Tokens, with their rare words, each word's bits, and their control flow."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self._branches_before = np.append(0, np.cumsum(_is_branch()[tokens.codes % NAME]))

    @cached_property
    def words(self) -> Words:
        return rare_words(self.tokens)

    @cached_property
    def bits(self) -> NDArray[np.float64]:
        return _bits(self.words, self.tokens.language)

    def branches_in(self, span: Span) -> int:
        return int(self._branches_before[span[1]] - self._branches_before[span[0]])

    def words_in(self, span: Span) -> list[Word]:
        inside = slice(*np.searchsorted(self.words.positions, span))
        columns = self.words.positions, self.words.keys, self.bits
        return list(zip(*(column[inside].tolist() for column in columns), strict=True))


def passages(query: Query, worded: Worded) -> list[Passage]:
    return [
        passage
        for passage in _cut(functions_of(query))
        if passage.span[1] - passage.span[0] >= _MIN_TOKENS
        and worded.branches_in(passage.span) >= _MIN_BRANCHES
    ]


def parts_of(function: Span) -> list[Passage]:
    """Give a function as one passage, or as several if it is long."""
    start, end = function
    last = max(end - _MAX_TOKENS, start)
    starts = *range(start, last, _MAX_TOKENS // 2), last
    return [Passage((at, min(at + _MAX_TOKENS, end)), function) for at in starts]


def functions_of(query: Query) -> list[Span]:
    """Give a text's functions. Where none were found, cut it at what looks like a definition."""
    words, lines = query.tokens.words, query.tokens.lines
    if query.functions != [(0, len(words))]:
        return query.functions
    defining = [at for at, word in enumerate(words) if word in _DEFINITIONS]
    starts = np.searchsorted(lines, lines[defining]).tolist()
    return list(pairwise(sorted({0, *starts, len(words)})))


def _cut(functions: list[Span]) -> Iterator[Passage]:
    for number, (start, end) in enumerate(functions):
        yield from parts_of((start, end))
        following = functions[number + 1 : number + _MAX_JOINED_FUNCTIONS]
        if ends := [last for _, last in following if last - start <= _MAX_TOKENS]:
            yield Passage((start, ends[-1]), (start, ends[-1]), is_joined=True)


@cache
def _is_branch() -> NDArray[np.bool_]:
    """Say of each code whether it is a branch's, be that a keyword of its language or a method."""
    return np.isin(np.arange(NAME), tokenize(_BRANCHES, "c").codes % NAME)


def _bits(words: Words, language: str) -> NDArray[np.float64]:
    """Weigh words by the shipped table. Those of one string go together, and so count for less."""
    bits = _MOST_BITS - np.log2(projects_using_in(language, words.keys) + 1.0)
    bits /= np.sqrt(np.bincount(words.positions)[words.positions])
    return np.asarray(np.round(bits * _STEPS_A_BIT) / _STEPS_A_BIT)
