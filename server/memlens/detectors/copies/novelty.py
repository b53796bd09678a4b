"""Telling the copies that a change added from those that its file had before.

Code is compared by phrases: short runs of token shapes, which comments, layout and names do not
alter. Each phrase of the earlier text excuses one phrase now. So an old copy is excused wherever
it moves in its file, while a second paste of it, or more of the same source, is not.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from memlens.base.alignment import Run, Span
from memlens.syntax.outline import Outline
from memlens.syntax.tokens import Codes, Tokens, shape_string, tokenize

# Long enough that other code seldom has the same phrase by chance.
_PHRASE_TOKENS = 6
# A match may take in a token or two of the code beside it, which makes no copy longer.
_MIN_NEW_TOKENS = 3
# A rewrite is its source's only in part, so an edit to less than this share leaves it the old one.
_MIN_NEW_SHARE = 0.25
# Formatters add and remove these.
_BRACKETS = tokenize("(){}", "c").codes


class EarlierCode:
    """The phrases of a text before a change, less those that have excused a copy already."""

    def __init__(self, versions: Iterable[Iterable[Tokens]]) -> None:
        """There is a version for each side of a merge. What both have counts once."""
        self._phrases: Counter[str] = Counter()
        for version in versions:
            self._phrases |= Counter(p for tokens in version for p in _phrases(tokens.codes))

    def excuses(self, tokens: Tokens, runs: Sequence[Run]) -> bool:
        """Say whether these matching runs were there before, and use up their phrases."""
        old_tokens, new_tokens = self._used_up(tokens, [(run.start, run.end) for run in runs])
        return old_tokens > 0 and new_tokens < _MIN_NEW_TOKENS

    def excuses_most(self, tokens: Tokens, span: Span) -> bool:
        """Say whether most of a rewrite was there before, and use up its phrases."""
        old_tokens, new_tokens = self._used_up(tokens, [span])
        return new_tokens < _MIN_NEW_SHARE * (old_tokens + new_tokens)

    def _used_up(self, tokens: Tokens, spans: Sequence[Span]) -> tuple[int, int]:
        """Count the old tokens of some spans, and the new ones."""
        old_tokens = new_tokens = 0
        for span in spans:
            phrases = list(_phrases(tokens.codes[slice(*span)]))
            if not phrases:
                continue
            is_old = np.zeros(len(phrases) + _PHRASE_TOKENS - 1, bool)
            for start, phrase in enumerate(phrases):
                if self._phrases[phrase]:
                    self._phrases[phrase] -= 1
                    is_old[start : start + _PHRASE_TOKENS] = True
            old_tokens += int(is_old.sum())
            new_tokens += int((~is_old).sum())
        return old_tokens, new_tokens


def unmoved_lines(outline: Outline) -> set[int]:
    """Number the lines that a diff leaves in place, which tell the older of two like copies."""
    lines = [line.strip() for line in outline.text.split("\n")]
    earlier = [line.strip() for line in (outline.earlier or "").split("\n")]
    # The hint makes it try first whether few lines differ, which is quick in a large file.
    steps = Levenshtein.opcodes(earlier, lines, score_hint=64)
    kept = (range(step.dest_start, step.dest_end) for step in steps if step.tag == "equal")
    return {number + 1 for numbers in kept for number in numbers}


def _phrases(codes: Codes) -> Iterator[str]:
    text = shape_string(codes[~np.isin(codes, _BRACKETS)])
    return (text[at : at + _PHRASE_TOKENS] for at in range(len(text) - _PHRASE_TOKENS + 1))
