"""A comment's lines, joined into running text. A line break stays where it ends a sentence."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

from memlens.detectors.declared import phrases
from memlens.detectors.declared.blocks import Line

# A phrase's sentence is read this far on either side of it.
REACH_CHARACTERS = 300
# Nobody wraps a comment at a smaller width, so a shorter line was ended on purpose.
_MIN_WRAP_CHARACTERS = 40
_MARKUP = re.compile(r"\*(\w+)\*|</?(?:p|br|li|para|summary|remarks) ?/?>")
# A header's field, as "Last Modified:" is, or a word that goes on no name.
_SENTENCE_START = re.compile(
    r"[A-Z][\w-]*(?: [\w-]+){0,2}:(?: |$)"
    r"|(?:This|These|The|It|We|See|Copyright|Licen[cs]ed|Released|Public [Dd]omain)\b"
)
_UNFINISHED = re.compile(
    r"(?i)(?:[,:(&/-]|'s|\b(?:an?|and|at|by|for|from|in|is|of|off|on|or|the|to|under|upon|with))$"
)


class Paragraph:
    """Some lines of a comment, joined into one text."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines
        words = [" ".join(_MARKUP.sub(r"\1", line.words).split()) for line in lines]
        joined = (_separator(line, following) + following for line, following in pairwise(words))
        self.text = words[0] + "".join(joined)
        self._starts = [0, *accumulate(len(line) + 1 for line in words)]

    def line_at(self, offset: int) -> Line:
        return self._lines[bisect_right(self._starts, offset) - 1]

    def before(self, offset: int) -> str:
        """Give the start of the sentence. A capital at the start of a line begins one too."""
        opens_a_line = self._starts[bisect_right(self._starts, offset) - 1] == offset
        if opens_a_line and (self.text[offset].isupper() or self.text[offset - 2] == ")"):
            return ""
        earlier = self.text[max(offset - REACH_CHARACTERS, 0) : offset]
        return phrases.SENTENCE_END.split(earlier)[-1]


def _separator(line: str, following: str) -> str:
    """Headers put one fact on each line, with no full stop, and a name must not run on."""
    if not following[:1].isupper() or line.endswith((".", "!", "?", ";")):
        return " "
    first_word, _, more = following.partition(" ")
    # One word alone is more often the end of a name.
    is_cut_short = bool(more) and len(line) + len(first_word) < _MIN_WRAP_CHARACTERS
    if (is_cut_short or _SENTENCE_START.match(following)) and not _UNFINISHED.search(line):
        return "\n"
    return " "
