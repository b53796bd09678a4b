"""What a passage shares with some indexed code, and whether that makes it a rewrite of that code.

Two programs that use one API or protocol share some rare words, and each has many of its own
around them. A rewrite has most of its source's rare words and few others, with the same steps
between them. Only the two texts and the shipped tables count, and not what else is indexed.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from memlens.base.alignment import Span
from memlens.index.search.passages import Word, Worded
from memlens.index.store.store import File
from memlens.index.vocabulary import projects_using_in, spelling, word_key
from memlens.packages.package import likely_language
from memlens.syntax.languages import detect_language
from memlens.syntax.tokens import tokenize

# A source may be this many times as long as its rewrite.
_MAX_LENGTH_RATIO = 1.5
# This many tokens are read on either side of a window, whose edges fall anywhere in a function.
_MARGIN_TOKENS = 128
# No more of a source is read. Longer lines are minified code, or data.
_MAX_EXCERPT_CHARACTERS = 100_000

# What each sign adds to the likeness. They were fitted by logistic regression, to tell rewrites
# from the windows that real projects' own functions find.
_SHARE_POINTS = 2.5
_SOURCE_SHARE_POINTS = 4.5
_ORDER_POINTS = 5.0
_BRANCH_POINTS = 1.25
_MESSAGE_POINTS = 0.4
_TEST_POINTS = -1.2
# No more branches or messages count.
_MAX_BRANCHES = 4
_MAX_MESSAGES = 2

# Languages differ most in these, so they are not steps.
_PUNCTUATION = frozenset([*"(){}[].:$", "->", "::"])
# Three words or more, and not in capitals, as a protocol's labels are.
_MESSAGE = re.compile(r"[A-Za-z]{2}\S* [a-z]+ .*[A-Za-z]{2}")
_TEST = re.compile(r"(?:^|[/_.-])(?:[Tt]est(?:s|ing)?|specs?)[/_.-]|Tests?\.\w+$")


class Excerpt:
    """Some whole lines of an indexed file. Tokenizing all of it would take too long."""

    def __init__(self, file: File, span: Span) -> None:
        self.file, self.language = file, language_of(file)
        first, last = file.lines_of(max(span[0] - _MARGIN_TOKENS, 0), span[1] + _MARGIN_TOKENS)
        text = "\n".join(file.read().split("\n", last)[first - 1 : last])
        self.worded = _worded(text[:_MAX_EXCERPT_CHARACTERS], self.language)
        self._first_line = first

    def line_of(self, token: int) -> int:
        """Give the file's line on which one of the excerpt's tokens starts."""
        return int(self.worded.tokens.lines[token]) + self._first_line - 1

    def span_of(self, first: int, last: int) -> Span | None:
        """Give the excerpt's tokens on these lines of the file, if it has any."""
        lines = self.worded.tokens.lines + self._first_line - 1
        start, end = np.searchsorted(lines, [first, last + 1]).tolist()
        return (start, end) if start < end else None


@dataclass(frozen=True)
class Resemblance:
    """A span of the examined text beside a span of an excerpt. Positions count their tokens."""

    span: Span
    excerpt: Excerpt
    source_span: Span
    words: dict[int, float]  # the bits of the rare words that both have, by their first positions
    share: float  # of the bits of all our rare words
    source_share: float  # of the bits of all the source's
    ordered_bits: float  # of those that come in the same order
    pairs: list[tuple[int, int]]  # the steps that both have, in the same order
    order: float  # their share of all the steps of the two
    branches: int  # of the side that has fewer
    messages: int  # that share some words
    private_names: int  # that both have, and hardly any other file

    @property
    def bits(self) -> float:
        return sum(self.words.values())

    @property
    def source_lines(self) -> tuple[int, int]:
        start, end = self.source_span
        return self.excerpt.line_of(start), self.excerpt.line_of(end - 1)

    @property
    def likeness(self) -> float:
        """How much more it looks like a rewrite than like another use of the same API."""
        return (
            _SHARE_POINTS * self.share
            + _SOURCE_SHARE_POINTS * self.source_share
            + _ORDER_POINTS * self.order
            + _BRANCH_POINTS * min(self.branches, _MAX_BRANCHES)
            + _MESSAGE_POINTS * min(self.messages, _MAX_MESSAGES)
            + _TEST_POINTS * is_test(self.excerpt.file.path)
        )


def language_of(file: File) -> str:
    known = detect_language(file.path, text := file.read())
    return known.name if known else likely_language(text)


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def by_words(ours: Worded, span: Span, excerpt: Excerpt) -> Resemblance | None:
    """Compare a span with the part of an excerpt that has most of its rare words."""
    our_words, size = ours.words_in(span), len(excerpt.worded.tokens.words)
    keys = {key for _, key, _ in our_words}
    theirs = [word for word in excerpt.worded.words_in((0, size)) if word[1] in keys]
    if not theirs:
        return None
    theirs = _densest(theirs, int(_MAX_LENGTH_RATIO * (span[1] - span[0])))
    keys = {key for _, key, _ in theirs}
    shared = [at for at, key, _ in our_words if key in keys]
    # The source is taken to have as much as we do before the first shared word, and after the last.
    start, end = theirs[0][0] - (shared[0] - span[0]), theirs[-1][0] + (span[1] - shared[-1])
    return compared(ours, span, excerpt, (max(start, 0), min(end, size)))


def compared(ours: Worded, span: Span, excerpt: Excerpt, source_span: Span) -> Resemblance:
    theirs = excerpt.worded
    our_words, their_words = ours.words_in(span), theirs.words_in(source_span)
    our_bits = {key: bits for _, key, bits in reversed(our_words)}
    their_bits = {key: bits for _, key, bits in reversed(their_words)}
    places = {key: at for at, key, _ in reversed(our_words) if key in their_bits}
    words: dict[int, float] = {}
    for key, at in sorted(places.items(), key=lambda item: item[1]):
        words[at] = words.get(at, 0) + our_bits[key]
    bits = sum(words.values())
    only_theirs = sum(value for key, value in their_bits.items() if key not in places)

    left, right = ([key for _, key, _ in w if key in places] for w in (our_words, their_words))
    in_order = {left[at] for at, _ in _common(left, right)}
    (our_places, left), (their_places, right) = _steps(ours, span), _steps(theirs, source_span)
    pairs = [(our_places[at], their_places[source_at]) for at, source_at in _common(left, right)]

    tokens = ours.tokens
    names = np.array([key for key, at in places.items() if not tokens.is_literal[at]], np.uint32)
    return Resemblance(
        span,
        excerpt,
        source_span,
        words,
        share=bits / max(sum(our_bits.values()), 1),
        source_share=bits / max(bits + only_theirs, 1),
        ordered_bits=sum(our_bits[key] for key in in_order),
        pairs=pairs,
        order=2 * len(pairs) / max(len(left) + len(right), 1),
        branches=min(ours.branches_in(span), theirs.branches_in(source_span)),
        messages=sum(is_message(tokens.words[at]) for at in words),
        private_names=int((projects_using_in(tokens.language, names) == 0).sum()),
    )


def is_message(token: str) -> bool:
    return bool(_MESSAGE.search(token[:300]))


def _densest(words: list[Word], width: int) -> list[Word]:
    """Find the shortest stretch, of at most `width` tokens, whose distinct words have most bits."""
    counts, bits_of = Counter[int](), {key: bits for _, key, bits in words}
    total, first, best, best_stretch = 0.0, 0, (0.0, 0), slice(0, 1)
    for last, (at, key, _) in enumerate(words):
        counts[key] += 1
        if counts[key] == 1:
            total += bits_of[key]
        while counts[oldest := words[first][1]] > 1 or at - words[first][0] > width:
            counts[oldest] -= 1
            if not counts[oldest]:
                total -= bits_of[oldest]
            first += 1
        if (worth := (total, words[first][0] - at)) > best:
            best, best_stretch = worth, slice(first, last + 1)
    return words[best_stretch]


def _steps(worded: Worded, span: Span) -> tuple[list[int], list[int]]:
    """Give the position and the key of each token that another language could have too."""
    words = worded.tokens.words
    places = [at for at in range(*span) if words[at] not in _PUNCTUATION]
    return places, [_step_key(words[at]) for at in places]


@lru_cache(maxsize=1 << 14)
def _step_key(token: str) -> int:
    return word_key(spelling(token.lstrip("$@")))


def _common(ours: list[int], theirs: list[int]) -> list[tuple[int, int]]:
    """Pair the items of a longest common subsequence."""
    from rapidfuzz.distance import LCSseq  # slow to import, and most code has no candidate

    blocks = LCSseq.editops(ours, theirs).as_matching_blocks()
    return [(block.a + n, block.b + n) for block in blocks for n in range(block.size)]


@lru_cache(maxsize=64)
def _worded(text: str, language: str) -> Worded:
    return Worded(tokenize(text, language))
