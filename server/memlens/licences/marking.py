"""A text with its matches marked: which of them name its licence, and which words are left over."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise

from memlens.base.alignment import Span
from memlens.licences import legalese
from memlens.licences.combining import Named, named_by
from memlens.licences.matching import Match, find_matches
from memlens.licences.obligations import is_permissive
from memlens.licences.rulebook import Kind
from memlens.licences.words import words_of

# These say only that some terms are not open source.
GENERIC_RESTRICTION = re.compile(r"LicenseRef-scancode-(proprietary|commercial)-license")
# A name of up to this many words is a licence's only in a sentence about licensing.
_BARE_NAME_WORDS = 3
# A longer match is a whole notice, which the words around it do not undo.
_PHRASE_WORDS = 16
# A name's context is this many words on either side.
_CONTEXT_WORDS = 5
_SENTENCE_END = re.compile(r"(?i)(?<!\bv)(?<!\bver)[.!?](?=[\s*]|$)|\u3002|\n[^\w\n]*\n")
_GRANTING_WORDS = {"under", "licensed", "copyright", "released", "see"}


class Setting(Enum):
    """Where a text stands, which decides how likely its words are to be legal ones."""

    LICENCE_FILE = auto()
    HEADER = auto()
    CODE = auto()  # a comment further down, or a string


class MarkedText:
    """One text's words, sentences and matches. Positions count words, unless they say otherwise."""

    def __init__(self, text: str, setting: Setting) -> None:
        self.text, self.setting, self.words = text, setting, list(words_of(text))
        self._spellings = [word.spelling for word in self.words]
        starts = [word.start for word in self.words]
        ends = {bisect_left(starts, end.start()) for end in _SENTENCE_END.finditer(text)}
        self._bounds = sorted(ends | {0, len(starts)})
        self._left_over = list(self._spellings)
        self.matches = find_matches(self.words, ends)
        self.naming: list[Match] = []  # those that name this text's licence
        for match in self.matches:
            expression = named_by(match.rule)
            if expression == "" or (expression and self._counts(match)):
                self._mark(match)
        # If such a name is all that there is, it counts without a word about licensing.
        if not self.naming and setting is not Setting.CODE:
            for match in self.matches:
                if self._is_only_a_licence(match) and not self._is_set_aside(match):
                    self._mark(match)
        # Beside the licence that applies, one that does not is no unnamed term.
        if self.naming:
            for match in filter(self._is_set_aside, self.matches):
                self._explain(match)

    def _mark(self, match: Match) -> None:
        if named_by(match.rule):
            self.naming.append(match)
        self._explain(match)

    def _explain(self, match: Match) -> None:
        for run in match.runs:
            self._left_over[run.start : run.end] = "_" * run.size

    def sentences(self) -> Iterator[Span]:
        return pairwise(self._bounds)

    def sentence_around(self, start: int, end: int) -> Span:
        first = self._bounds[bisect_right(self._bounds, start) - 1]
        return first, self._bounds[bisect_left(self._bounds, end)]

    def spelled(self, start: int, end: int) -> str:
        return " ".join(self._spellings[start:end])

    def left_over(self, start: int, end: int) -> str:
        """Give these words, with "_" for each that a rule explains."""
        return " ".join(self._left_over[start:end])

    def characters(self, start: int, end: int) -> Span:
        return self.words[start].start, self.words[end - 1].end

    def written(self, start: int, end: int) -> str:
        return self.text[slice(*self.characters(start, end))]

    def named(self) -> Iterator[Named]:
        """Describe each naming match, with the words around it."""
        ends = sorted(run.end for match in self.naming for run in match.runs)
        for match in self.naming:
            earlier = bisect_right(ends, match.start)
            since = ends[earlier - 1] if earlier else 0
            yield Named(
                named_by(match.rule) or "",
                match.rule.kind,
                match.size,
                match.rule.relevance,
                self._is_granted(match),
                bool(match.rule.referenced_files),
                self.characters(match.start, match.end),
                preceding=self.left_over(since, match.start),
                words=self.spelled(match.start, match.end),
                following=self.left_over(
                    match.end, self.sentence_around(match.start, match.end)[1]
                ),
            )

    def _counts(self, match: Match) -> bool:
        """Whether a match speaks of this code's licence."""
        if match.size > _PHRASE_WORDS:
            return True
        if self._is_set_aside(match):
            return False
        expression = match.rule.expression
        is_inside_another = any(other.start < match.start < other.end for other in self.naming)
        if is_inside_another and (
            is_permissive(expression) or GENERIC_RESTRICTION.match(expression)
        ):
            return False  # what it adds is judged with the other words of that gap
        return match.size > _BARE_NAME_WORDS or self._is_a_licence_s_name(match)

    def _is_set_aside(self, match: Match) -> bool:
        """Whether its sentence denies it, or is about the authors' agreement with the project."""
        start, end = self.sentence_around(match.start, match.end)
        is_negated = legalese.negates(
            self.spelled(start, match.start), self.spelled(match.end, end)
        )
        return is_negated or legalese.is_about_contributors(self.spelled(start, end))

    def _is_a_licence_s_name(self, match: Match) -> bool:
        start, end = self.sentence_around(match.start, match.end)
        if self.setting is Setting.LICENCE_FILE and len(self.words) <= _PHRASE_WORDS:
            return True
        if self._is_only_a_licence(match) and legalese.gives_a_scope(self.spelled(start, end)):
            return True
        near = max(start, match.start - _CONTEXT_WORDS), min(end, match.end + _CONTEXT_WORDS)
        return legalese.is_legal_context(self.spelled(*near))

    def _is_only_a_licence(self, match: Match) -> bool:
        """Whether it is a strict licence's name that, unlike MIT or Ruby, means nothing else."""
        expression = named_by(match.rule)
        if not expression or is_permissive(expression) or GENERIC_RESTRICTION.match(expression):
            return False
        is_distinct = match.rule.relevance == 100 and len(self.spelled(match.start, match.end)) > 3
        return "GPL" in expression or is_distinct

    def _is_granted(self, match: Match) -> bool:
        """A mere name grants a licence after "under", as a field's value, or on its own line."""
        if match.rule.kind is not Kind.REFERENCE and match.size > _BARE_NAME_WORDS:
            return True
        start, _ = self.sentence_around(match.start, match.end)
        before = self._spellings[max(start, match.start - _CONTEXT_WORDS) : match.start + 2]
        if not _GRANTING_WORDS.isdisjoint(before):
            return True
        first = self.words[match.start].start
        head = self.text[self.text.rfind("\n", 0, first) + 1 : first].rpartition("|")[2]
        return len([*words_of(head)]) <= 1 or bool(legalese.COPYRIGHT.search(head))
