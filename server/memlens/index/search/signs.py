"""What a match shares with its source that the task does not dictate.

Two authors of one idiom agree on its skeleton, and differ in the details between: where one has
this argument, the other has that. They choose other names, messages and comments. A copier keeps
some of those, or else keeps a long run of steps with nothing put in the place of any. So there are
two ways to be a copy, and `Signs.strength` is the better of them.

Each sign is a sum, or the best stretch of one. So no code that is added to a copy weakens it.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from memlens.index.search.generators import helper_lines
from memlens.index.search.matches import Holder, Match
from memlens.index.search.query import Query
from memlens.index.search.scoring import best_stretch
from memlens.index.search.shared_comments import shared_comments
from memlens.index.search.stretches import source_ranges
from memlens.index.store.store import File
from memlens.index.vocabulary import private_among, rarity_of, spelling
from memlens.syntax.comments import Comment
from memlens.syntax.tokens import NAME, Codes

# The order of the code makes a copy by itself at this many bits.
_ORDER_BITS = 250
# What each aligned token adds to that, however ordinary: few idioms are long and unbroken.
_LENGTH_BITS = 0.5
# What it costs where the two have different tokens in one place, as two authors of an idiom do.
_REPLACED_BITS = 25
# What it costs where the examined text has more. To leave code out costs nothing.
_INSERTED_BITS = 10
# Each token of such a gap costs a bit more, up to this many.
_MAX_GAP_BITS = 20

# The author's choices make a copy at this many bits, with half of the order's.
_CHOICE_BITS = 180
# What the two gain by sharing one of these, if no other project has it.
_PHRASE_BITS = 45
_VARIABLE_BITS = 55
_MESSAGE_BITS = 75
_CONSTANT_BITS = 10
# What they gain by a private name of any kind, such as a helper's.
_PRIVATE_NAME_BITS = 50
# No more of those count, since the API of a library that the table does not know looks private.
_MAX_PRIVATE_NAMES = 2
# A shorter name is a coinage that two authors could both make.
_MIN_PRIVATE_NAME_CHARACTERS = 6
# A run that is the same word for word gains the bits that it has beyond these.
_ORDINARY_RUN_BITS = 70

# A token lies in a table if literals are this share of the tokens around it.
_TABLE_SHARE = 0.4
_TABLE_WINDOW_TOKENS = 21
# All of a match's tables are worth no more. A standard gives everyone the same.
_MAX_TABLE_BITS = 100
# But a string with this many plain words is someone's writing, even in a table.
_MIN_SENTENCE_WORDS = 5
# A number up to this one is a count, a shift or an index, and nobody's choice.
_MAX_ORDINARY_NUMBER = 64

_INTEGER = re.compile(r"(?:0x([0-9a-f]+)|(\d{1,40}))[ul]*")
_MESSAGE = re.compile(r"[a-z]{2}\S* .*[a-z]{2}")
_PLAIN_WORD = re.compile(r"(?<= )[a-z]+\b")
# A name before one of these is a function's, a package's or a type's, and may be an API's.
_AFTER_NO_VARIABLE = {"(", ".", "::", "!", "<"}

_Mask = NDArray[np.bool_]
_Bits = NDArray[np.float64]


@dataclass(frozen=True)
class Signs:
    """The signs of copying in one match. Each mapping gives a shared word's rarity, up to 1."""

    order_bits: float  # of the best stretch of code, whatever its names
    order_tokens: int
    verbatim_bits: float  # of the best run that is the same word for word
    verbatim_tokens: int
    comments: dict[int, float]  # by line: the sum of the shared phrases' rarities
    variables: dict[str, float]
    private_names: Sequence[str]
    messages: dict[str, float]
    constants: dict[str, float]
    is_table: bool  # for the most part
    is_helper: bool  # of a compiler, for the most part

    @property
    def strength(self) -> float:
        """How far it goes towards a copy, which has 1 or more."""
        choices = (
            _PHRASE_BITS * sum(self.comments.values())
            + _VARIABLE_BITS * sum(self.variables.values())
            + _PRIVATE_NAME_BITS * min(len(self.private_names), _MAX_PRIVATE_NAMES)
            + _MESSAGE_BITS * sum(self.messages.values())
            + _CONSTANT_BITS * sum(self.constants.values())
            + max(self.verbatim_bits - _ORDINARY_RUN_BITS, 0)
        )
        return max(self.order_bits / _ORDER_BITS, (choices + self.order_bits / 2) / _CHOICE_BITS)


def signs_of(
    text: str, comments: Sequence[Comment], query: Query, match: Match, holder: Holder
) -> Signs:
    """Compare a match in `text`, which has these comments, with one file that holds it."""
    tokens, start, end = query.tokens, match.start, match.end
    spans = zip(tokens.starts[start:end].tolist(), tokens.ends[start:end].tolist(), strict=True)
    words = [text[first:last] for first, last in spans]
    partners = holder.partners(start, end)
    # Code that is repeated here, and matches one place in the source again, says nothing new.
    is_counted = np.zeros(end - start, bool)
    is_counted[np.unique(partners, return_index=True)[1]] = True
    is_helper = _is_helper(holder.file, partners)
    is_counted &= (partners >= 0) & ~is_helper & ~_is_overriding(words, tokens.lines[start:end])
    is_same = is_counted & (tokens.codes[start:end] == holder.file.codes()[partners])

    is_literal, in_table = tokens.is_literal[start:end], _in_table(query, start, end)
    is_round = np.zeros(end - start, bool)
    is_round[is_literal] = [_is_round(words[n]) for n in np.flatnonzero(is_literal)]
    gains = holder.gains_in(start, end).astype(float)
    gains[(gains > 0) & (is_round | ~is_counted)] = 0
    shape_gains = gains - np.where(is_same, _spelling_gains(query, start, end), 0)

    shape_gains += _LENGTH_BITS * is_counted
    order_gains = _capped(shape_gains, in_table) - _gap_costs(holder, start, end)
    order_bits, order = best_stretch(order_gains)
    is_break = ~is_same | (np.diff(partners, prepend=-1) != 1)
    verbatim_bits, verbatim = best_stretch(np.where(is_break, -1e6, gains * ~in_table))
    chosen = np.flatnonzero(is_same & is_literal & ~is_round)
    literals = rarity_of(
        {words[n] for n in chosen if not in_table[n] or _is_sentence(words[n])}, tokens.language
    )
    is_name = is_same & (tokens.codes[start:end] >= NAME)
    return Signs(
        order_bits,
        int(is_counted[order].sum()),
        verbatim_bits,
        len(is_same[verbatim]),
        comments=dict(shared_comments(comments, query, match, holder)),
        variables=rarity_of(_variables(words, is_name), tokens.language),
        private_names=private_among(
            _shared_names(words, tokens.codes[start:end] * ~is_helper, holder), tokens.language
        ),
        messages={w: rarity for w, rarity in literals.items() if _MESSAGE.search(spelling(w))},
        constants={w: rarity for w, rarity in literals.items() if w[0].isdigit()},
        is_table=bool(2 * (in_table & is_counted).sum() > is_counted.sum()),
        is_helper=bool(2 * is_helper.sum() > (partners >= 0).sum()),
    )


def _is_overriding(words: Sequence[str], lines: NDArray[np.int64]) -> _Mask:
    """Say of each token whether its line declares an override, which a base class dictates."""
    lasts = np.flatnonzero(np.diff(lines, append=-1)).tolist()
    return np.isin(lines, [lines[last] for last in lasts if words[last] == "override"])


def _is_helper(file: File, partners: NDArray[np.int64]) -> _Mask:
    """Say of each token whether it is aligned with what a compiler wrote into the source."""
    if not (helpers := _helper_lines(file)):
        return np.zeros(len(partners), bool)
    return np.isin(file.lines_of(*partners.tolist()), helpers) & (partners >= 0)


@lru_cache(maxsize=32)
def _helper_lines(file: File) -> list[int]:
    return list(helper_lines(file.path, file.read()))


def _spelling_gains(query: Query, start: int, end: int) -> _Bits:
    """Give what each token has gained by its spelling alone, if the source has that too."""
    is_first_use = query.previous_use[start:end] < start
    is_name = query.tokens.codes[start:end] >= NAME
    return np.where(is_first_use & is_name, query.spelling_bits[start:end], 0.0)


def _in_table(query: Query, start: int, end: int) -> _Mask:
    """Say of each token whether it lies among literals, or in an enumeration."""
    reach = _TABLE_WINDOW_TOKENS // 2
    around = np.convolve(query.tokens.is_literal[start:end], np.ones(_TABLE_WINDOW_TOKENS))
    is_dense = around[reach:-reach] >= _TABLE_SHARE * _TABLE_WINDOW_TOKENS
    return np.asarray(is_dense | (query.entries[start:end] > 0))


def _capped(gains: _Bits, in_table: _Mask) -> _Bits:
    """Shrink the gains within tables, so that they sum to no more than tables are worth."""
    is_capped = in_table & (gains > 0)
    share = _MAX_TABLE_BITS / max(gains[is_capped].sum(), _MAX_TABLE_BITS)
    return np.where(is_capped, share * gains, gains)


def _is_round(literal: str) -> bool:
    """Whether it is a small number, a mask of adjacent bits, or one digit and zeros."""
    if not (integer := _INTEGER.fullmatch(spelling(literal))):
        return False
    number = int(integer[1], 16) if integer[1] else int(integer[2])
    carried = number + (number & -number)  # one bit, if the number's bits are adjacent
    is_one_digit = bool(integer[2]) and len(integer[2].strip("0")) == 1
    return number <= _MAX_ORDINARY_NUMBER or carried.bit_count() == 1 or is_one_digit


def _is_sentence(literal: str) -> bool:
    return len(_PLAIN_WORD.findall(literal)) >= _MIN_SENTENCE_WORDS


def _gap_costs(holder: Holder, start: int, end: int) -> _Bits:
    """Give what each gap between two runs costs, at the gap's first token."""
    costs = np.zeros(end - start)
    for before, after in pairwise(holder.runs):
        if size := after.start - before.end:
            is_inserted = after.source_start == before.source_end
            cost = _INSERTED_BITS if is_inserted else _REPLACED_BITS
            costs[before.end - start] = cost + min(size, _MAX_GAP_BITS)
    return costs


def _variables(words: Sequence[str], is_shared_name: _Mask) -> set[str]:
    """Pick the names that an author chose: those that stand for a value, and more than once."""
    places = np.flatnonzero(is_shared_name).tolist()
    uses, following = Counter(words[n] for n in places), [*words[1:], ""]
    values = {words[n] for n in places if following[n] not in _AFTER_NO_VARIABLE}
    # Anyone would name a value after its type.
    types = {spelling(word) for word in set(words) if word[0].isupper()}
    return {name for name in values if uses[name] > 1 and spelling(name) not in types}


def _shared_names(words: Sequence[str], codes: Codes, holder: Holder) -> set[str]:
    """Pick the long names that the source has too, even on lines that were edited or moved."""
    source = holder.file.codes()
    theirs = np.concatenate([source[start:end] for start, end in source_ranges(holder.runs)])
    shared = {words[n] for n in np.flatnonzero((codes >= NAME) & np.isin(codes, theirs)).tolist()}
    return {n for n in shared if len(spelling(n)) >= _MIN_PRIVATE_NAME_CHARACTERS}
