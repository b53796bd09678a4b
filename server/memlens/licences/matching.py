"""Finding ScanCode's rules in a text.

The rules that share the most shingles with the text are aligned with it, word by word. The best
alignment is a match: it explains the most words, and has the fewest left over on either side. The
text before it, after it and in its gaps is then searched in the same way. Short rules come last,
and must appear exactly.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from memlens.base.alignment import Run, Span, align, longest_run
from memlens.licences.rulebook import Kind, Rule, rulebook
from memlens.licences.words import (
    SHINGLE_WORDS,
    SHORT_RULE_WORDS,
    Ids,
    Word,
    run_hashes,
    shingles,
)

# This many rules are aligned at a time, and no more than this many times, until one matches.
_CANDIDATES_AT_ONCE = 12
_MAX_ROUNDS = 5
# A rule is a candidate if the text has this share of its shingles.
_MIN_SHARED_SHINGLES = 0.4
# A match needs this share of a rule's words. In a brief rule, each word matters more.
_MIN_COVERAGE = 0.6
_MIN_BRIEF_COVERAGE = 0.8
_BRIEF_RULE_WORDS = 30
# Words that a text may put into a rule, such as copyright lines, beyond the rule's own length.
_SLACK_WORDS = 40
# What a word costs an alignment if only one side has it, where a matched word gains 1.
_WORD_COST = 0.7
_NAME_COST = 0.1  # of a word that no rule has
_VERSION_COST = 2.5
_DECISIVE_COST = 6.0
_CHOICE_WORDS = ("or", "either", "dual", "alternatively", "choice")
_VERSIONS = ("1", "1.1", "2", "2.1", "3", "4")
# Words that tell one licence from its nearest relative.
_DECISIVE_WORDS = """affero agpl lesser later noncommercial noderivatives noderivs sharealike
    nc nd sa advertising endorse"""


@dataclass(frozen=True)
class Match:
    """A rule, and the runs of a text's words that agree with it."""

    rule: Rule
    runs: Sequence[Run]
    score: float

    @property
    def start(self) -> int:
        return self.runs[0].start

    @property
    def end(self) -> int:
        return self.runs[-1].end

    @property
    def size(self) -> int:
        return sum(run.size for run in self.runs)

    @property
    def gaps(self) -> list[Span]:
        """The text's words inside the match that the rule does not have."""
        return [(a.end, b.start) for a, b in pairwise(self.runs) if a.end < b.start]


def find_matches(words: Sequence[Word], sentence_starts: set[int]) -> list[Match]:
    """Give the matches in the text's order. No word is in two of them."""
    word_ids = rulebook().word_ids
    ids = np.array([word_ids.get(word.spelling, 0) for word in words], np.uint16)
    text = _Text(ids, sentence_starts)
    matches: list[Match] = []
    pending = [(0, len(words))]
    while pending:
        start, end = pending.pop()
        if match := text.best_match(start, end):
            matches.append(match)
            pending += [(start, match.start), *match.gaps, (match.end, end)]
        else:
            matches += text.short_matches(start, end)
    return sorted(matches, key=lambda match: match.start)


class _Text:
    """A text's words, in the forms that searching needs."""

    def __init__(self, ids: Ids, sentence_starts: set[int]) -> None:
        self._ids, self._spelled, self._shingles = ids, _spelled(ids), shingles(ids)
        self._costs, self._sentence_starts = _running_costs(ids), sentence_starts

    def best_match(self, start: int, end: int) -> Match | None:
        match = self._best_candidate(start, end)
        if match is None:
            return None
        # Shingles from other licences in the text may have crowded out the best rule for this one.
        near = max(match.start - _SLACK_WORDS, start), min(match.end + _SLACK_WORDS, end)
        closer = self._best_candidate(*near) if near != (start, end) else None
        return closer if closer and closer.score > match.score else match

    def short_matches(self, start: int, end: int) -> Iterator[Match]:
        """Find the short rules. Of those that overlap, the one with more telling words is taken."""
        found = []
        for size in range(1, min(SHORT_RULE_WORDS, end - start) + 1):
            for at, number in rulebook().short_rules(run_hashes(self._ids[start:end], size)):
                rule, run = rulebook().rule(number), Run(start + at, 0, size)
                # The end of one sentence and the start of the next make no name, and no choice.
                is_fragile = size <= SHINGLE_WORDS or " OR " in rule.expression
                is_divided = not self._sentence_starts.isdisjoint(range(run.start + 1, run.end))
                if not (is_fragile and is_divided):
                    found.append(Match(rule, [run], self._costs[run.end] - self._costs[run.start]))
        taken: set[int] = set()
        for match in sorted(found, key=lambda match: -round(match.score, 3)):
            if taken.isdisjoint(positions := range(match.start, match.end)):
                taken.update(positions)
                yield match

    def _best_candidate(self, start: int, end: int) -> Match | None:
        if end - start < SHORT_RULE_WORDS:
            return None
        book = rulebook()
        shared = book.shared_shingles(self._shingles[start : end - SHINGLE_WORDS + 1])
        numbers = np.flatnonzero(shared > _MIN_SHARED_SHINGLES * book.shingle_counts)
        missing = book.shingle_counts[numbers] - shared[numbers]
        ranked = numbers[np.argsort(missing / 2 - shared[numbers], kind="stable")].tolist()
        for first in range(0, _MAX_ROUNDS * _CANDIDATES_AT_ONCE, _CANDIDATES_AT_ONCE):
            rules = map(book.rule, ranked[first : first + _CANDIDATES_AT_ONCE])
            matches = [match for rule in rules if (match := self._aligned(rule, start, end))]
            if matches:
                return max(matches, key=lambda match: (match.score, match.rule.relevance))
        return None

    def _aligned(self, rule: Rule, start: int, end: int) -> Match | None:
        spelled, whole = _spelled(rule.words), (0, len(rule.words))
        anchor = longest_run(self._spelled, spelled, (start, end), whole, SHINGLE_WORDS)
        if anchor is None:
            return None
        # Further away, the rule's words would be found in another copy of it.
        start = max(start, anchor.start - int(1.5 * anchor.source_start) - _SLACK_WORDS)
        end = min(end, anchor.end + int(1.5 * (whole[1] - anchor.source_end)) + _SLACK_WORDS)
        runs = align(self._spelled, spelled, (start, end), whole, anchor.size, 1)
        runs = self._trimmed(_without_strays(runs))
        is_matched = np.zeros(len(rule.words), bool)
        for run in runs:
            is_matched[run.source_start : run.source_end] = True
        if not _is_enough(rule, runs, is_matched) or self._is_a_relative(rule, runs, is_matched):
            return None
        added = sum(self._gap_cost(a, b) for a, b in pairwise(runs))
        dropped = _word_costs()[rule.words[~is_matched]].sum()
        return Match(rule, runs, float(is_matched.sum() - added - dropped))

    def _is_a_relative(self, rule: Rule, runs: list[Run], is_matched: NDArray[np.bool_]) -> bool:
        """Whether the text is that of another version or variant, however alike the rest is."""
        in_rule, matched = set(rule.words.tolist()), set(rule.words[is_matched].tolist())
        versions = re.findall(r"(?<=-)\d+(?:\.[1-9]\d*)?", rule.expression)
        needed = _decisive_ids() | {rulebook().word_ids.get(version, 0) for version in versions}
        if rule.kind is not Kind.TEXT and not is_matched[_name_positions(rule)].all():
            return True
        gaps = (self._ids[a.end : b.start].tolist() for a, b in pairwise(runs))
        inserted = {word for gap in gaps if len(gap) <= SHINGLE_WORDS for word in gap}
        return bool(needed & in_rule - matched or _decisive_ids() & inserted - in_rule)

    def _gap_cost(self, before: Run, after: Run) -> float:
        return float(self._costs[after.start] - self._costs[before.end])

    def _trimmed(self, runs: list[Run]) -> list[Run]:
        """Keep the stretch of runs that gains the most over the cost of its gaps."""
        best, best_gain, first, gain = (0, 1), 0.0, 0, 0.0
        for number, run in enumerate(runs):
            if number:
                gain -= self._gap_cost(runs[number - 1], run) / 2
            if gain < 0:
                first, gain = number, 0.0
            gain += run.size
            if gain > best_gain:
                best, best_gain = (first, number + 1), gain
        return runs[slice(*best)]


def _without_strays(runs: list[Run]) -> list[Run]:
    """Drop a word or two that agree far from any other run, and so by chance."""
    long_runs = [run for run in runs if run.size >= SHINGLE_WORDS]

    def is_near(run: Run) -> bool:
        distances = (max(other.start - run.end, run.start - other.end) for other in long_runs)
        return any(distance <= SHINGLE_WORDS for distance in distances)

    return [run for run in runs if run.size >= SHINGLE_WORDS or is_near(run)]


def _is_enough(rule: Rule, runs: list[Run], is_matched: NDArray[np.bool_]) -> bool:
    size, coverage = len(rule.words), is_matched.mean()
    if coverage < rule.minimum_coverage / 100 or not is_matched[rule.is_required].all():
        return False
    if size <= _BRIEF_RULE_WORDS:
        is_compact = runs[-1].end - runs[0].start <= 1.5 * size
        if coverage < _MIN_BRIEF_COVERAGE or not is_compact:
            return False
    return bool(coverage >= _MIN_COVERAGE) and _keeps_the_choice(rule, is_matched)


def _keeps_the_choice(rule: Rule, is_matched: NDArray[np.bool_]) -> bool:
    """A text that has two licences' names offers no choice without the words that make it one."""
    if " OR " not in rule.expression:
        return True
    is_choosing = np.isin(rule.words, [rulebook().word_ids[word] for word in _CHOICE_WORDS])
    if len(rule.words) > _BRIEF_RULE_WORDS:
        return not is_choosing.any() or bool(is_matched[is_choosing].any())
    return bool(is_matched[is_choosing].all() if is_choosing.any() else is_matched.all())


def _name_positions(rule: Rule) -> list[int]:
    """Find the word that names a notice's licence: the one before its first "license"."""
    places = np.flatnonzero(rule.words[1:] == rulebook().word_ids["license"])
    return [int(place) for place in places[:1]]


def _spelled(ids: Ids) -> str:
    return ids.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def _running_costs(ids: Ids) -> NDArray[np.float64]:
    return np.append(0.0, np.cumsum(_word_costs()[ids]))


@cache
def _word_costs() -> NDArray[np.float64]:
    costs = np.full(len(rulebook().word_ids), _WORD_COST)
    costs[0] = _NAME_COST
    costs[[rulebook().word_ids[number] for number in _VERSIONS]] = _VERSION_COST
    costs[list(_decisive_ids())] = _DECISIVE_COST
    return costs


@cache
def _decisive_ids() -> frozenset[int]:
    return frozenset(rulebook().word_ids[word] for word in _DECISIVE_WORDS.split())
