"""Finding terms that no known licence explains, among the words that its rules leave over.

The more surely a place holds legal text, the less it takes. Anywhere, a plain ban counts. Beside a
copyright line, any sentence counts that limits use or passing on. In a permissive licence's own
text or file, any further duty counts.
"""

import re

from memlens.base.alignment import Span
from memlens.licences import legalese
from memlens.licences.marking import GENERIC_RESTRICTION, MarkedText, Setting
from memlens.licences.matching import Match
from memlens.licences.obligations import is_permissive
from memlens.licences.rulebook import Kind

# Longer than this, a gap in a match is text of its own, and not a change to the rule's sentence.
_INSERTION_WORDS = 12
# A sentence introduces a licence that begins within this many words.
_INTRODUCTION_WORDS = 32
# A sentence's paragraph, and the one before it, are looked for this far back.
_NEARBY_CHARACTERS = 1_500
_COMMENT_END = re.compile(r"\*/|\n[ \t]*\n")
_PARAGRAPH_END = re.compile(r"\n[^\w\n]*\n")
_INTRODUCTION = re.compile(r"(?i)following|below|as follows|either|licen[cs]es\b|:")
_LICENCE_TITLE = re.compile(r"under the (?:terms of the )?(?:[A-Z][\w-]+[\s*#/]+)+Licen[cs]e")


def pointers(marked: MarkedText) -> list[str]:
    """Give the sentences that send the reader to another file."""
    texts = [match for match in marked.naming if match.rule.kind is Kind.TEXT]
    return [
        marked.written(start, end)
        for start, end in marked.sentences()
        if not any(match.start <= start < match.end for match in texts)
        and legalese.points_elsewhere(marked.spelled(start, end))
    ]


def unexplained_terms(marked: MarkedText, *, is_tagged: bool) -> Span | None:
    """Find the first sentence that sets terms which no match accounts for."""
    for match in marked.naming:
        if place := _alteration(marked, match):
            return marked.sentence_around(*place)
    judge = _SentenceJudge(marked, is_tagged=is_tagged)
    return next((span for span in marked.sentences() if judge.sets_terms(*span)), None)


def _alteration(marked: MarkedText, match: Match) -> Span | None:
    """Find where a text departs from its rule in a way that changes the terms."""
    if GENERIC_RESTRICTION.fullmatch(match.rule.expression):
        # Such a name cannot stand for a variant of its text, or for a rider on another licence.
        is_a_rider = any(is_permissive(other.rule.expression) for other in marked.naming)
        if match.gaps or is_a_rider:
            return (match.gaps or [(match.start, match.end)])[0]
    if not is_permissive(match.rule.expression):
        return None
    for start, end in match.gaps:
        is_an_insertion = end - start <= _INSERTION_WORDS
        if is_an_insertion and legalese.narrows(marked.written(start, end)):
            return start, end
    return None


class _SentenceJudge:
    """Judges one text's sentences."""

    def __init__(self, marked: MarkedText, *, is_tagged: bool) -> None:
        self._marked = marked
        self._has_a_licence = is_tagged or bool(marked.naming)
        self._is_permissive = all(is_permissive(m.rule.expression) for m in marked.naming)
        self._has_a_pointer = bool(pointers(marked))
        self._is_legal_text = (
            marked.setting is not Setting.CODE
            or self._has_a_licence
            or bool(legalese.COPYRIGHT.search(marked.text) or "licen" in marked.text.lower())
        )

    def sets_terms(self, start: int, end: int) -> bool:
        left_over = self._marked.left_over(start, end)
        if not self._is_legal_text or not left_over.strip("_ "):
            return False
        if legalese.restricts(left_over):
            return True
        # Copyleft has duties of its own, and a paid licence beside it only offers a way out.
        if self._is_permissive and self._is_a_further_term(left_over, start, end):
            return True
        return self._is_an_unnamed_grant(left_over, start, end)

    def _is_a_further_term(self, left_over: str, start: int, end: int) -> bool:
        if legalese.speaks_of_a_paid_licence(left_over):
            return True
        is_a_pointer = legalese.points_elsewhere(left_over) and " must " not in left_over
        if is_a_pointer or self._introduces_a_match(start, end):
            return False
        is_in_a_match = any(match.start < start < match.end for match in self._marked.naming)
        if self._marked.setting is Setting.LICENCE_FILE:
            return legalese.adds_a_duty(left_over)
        if is_in_a_match and legalese.adds_a_duty(left_over):
            return True
        return legalese.limits_something(left_over) and self._is_beside_legal_text(start, end)

    def _is_beside_legal_text(self, start: int, end: int) -> bool:
        """Whether its paragraph, or the one before in its comment, has a copyright or a licence."""
        marked = self._marked
        first, last = marked.characters(start, end)
        comment = _COMMENT_END.split(marked.text[max(first - _NEARBY_CHARACTERS, 0) : first])[-1]
        since = first - len("\n\n".join(_PARAGRAPH_END.split(comment)[-2:]))
        if any(m.start < end and since <= marked.words[m.end - 1].end for m in marked.naming):
            return True
        paragraph_end = _PARAGRAPH_END.search(marked.text, last)
        until = paragraph_end.start() if paragraph_end else len(marked.text)
        return bool(legalese.COPYRIGHT.search(marked.text, since, until))

    def _is_an_unnamed_grant(self, left_over: str, start: int, end: int) -> bool:
        marked, sentence = self._marked, self._marked.spelled(start, end)
        if any(start < match.end and match.start < end for match in marked.naming):
            return False
        if legalese.is_about_contributors(sentence):
            return False
        has_a_title = not self._has_a_licence and _LICENCE_TITLE.search(marked.written(start, end))
        if legalese.points_elsewhere(sentence) and not has_a_title:
            return False
        if legalese.grants(left_over):
            return not self._introduces_a_match(start, end)
        if self._has_a_licence or self._has_a_pointer or marked.setting is Setting.CODE:
            return False
        is_a_heading = end - start == 1 and end < len(marked.words)
        return legalese.speaks_of_a_licence(left_over) and not is_a_heading

    def _introduces_a_match(self, start: int, end: int) -> bool:
        """Whether it leads up to a licence, as "Some files are under these terms:" does."""
        first, last = self._marked.characters(start, end)
        if not _INTRODUCTION.search(self._marked.text, first, last + 1):
            return False
        is_in_a_file = self._marked.setting is Setting.LICENCE_FILE
        reach = _INTRODUCTION_WORDS * (4 if is_in_a_file else 1)
        later = (match.start for match in self._marked.naming if match.start >= start)
        return any(position <= end + reach for position in later)
