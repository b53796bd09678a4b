"""Whether added lines are mere comments, in a language that has no grammar."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate

from memlens.syntax.grammarless import ROWS
from memlens.syntax.grammarless.scanning import non_code
from memlens.syntax.languages import Language


class PatternedProgram:
    """Code, and where its strings and comments are. Lines count from 1."""

    def __init__(self, language: Language, code: str) -> None:
        self._row, self._code = ROWS[language.name], code
        self._starts, self._spans = line_starts(code), [*non_code(code, self._row)]
        # A line end before the text lets a pattern forbid its very start.
        verbatim = re.finditer(self._row.verbatim, f"\n{code}", re.MULTILINE)
        self._closed = (
            [(start, end) for start, end, _ in self._spans],
            [(match.start() - 1, match.end() - 1) for match in verbatim],
        )

    def is_within_text(self, line: int) -> bool:
        """Whether the line end before this line is in a string, or wherever no comment may go."""
        line_end = self._starts[line - 1] - 1
        if line == len(self._starts):  # after a last line, which gets its end with the comment
            return self._ends_continued(len(self._code))
        for spans in self._closed:
            at = bisect_right(spans, line_end, key=lambda span: span[0])
            if at and line_end < spans[at - 1][1]:
                return True
        return self._ends_continued(line_end)

    def _ends_continued(self, line_end: int) -> bool:
        """Whether a line ends in a mark that joins it to the next, which is no string's end."""
        at = bisect_right(self._spans, line_end - 1, key=lambda span: span[0])
        if not at or self._spans[at - 1][1:] != (line_end, False):
            return False
        return self._code.startswith(("\\", "`\n", "_", "&", "..."), self._spans[at - 1][0])

    def is_kept_by(self, texts: Mapping[int, str]) -> bool:
        """Whether these, each before its line, are comments, and the rest reads as it did."""
        if any(map(self.is_within_text, texts)):
            return False
        edited, copied, size = list[str](), 0, 0
        added = set[tuple[int, int, bool]]()
        for line, text in texts.items():
            edited += self._code[copied : self._starts[line - 1]], text
            size, copied = size + len(edited[-2]), self._starts[line - 1]
            lines = re.finditer(r"\S[^\n]*", text)
            added.update((size + own.start(), size + own.end(), True) for own in lines)
            size += len(text)
        code = "".join([*edited, self._code[copied:]])
        spans = [*non_code(code, self._row)]
        others = [code[span[0] : span[1]] for span in spans if span not in added]
        return added.issubset(spans) and others == [self._code[a:b] for a, b, _ in self._spans]


def line_starts(code: str | bytes) -> list[int]:
    """Give each line's offset, and then that of the text's end."""
    lines = code.split("\n") if isinstance(code, str) else code.split(b"\n")
    starts = accumulate((len(line) + 1 for line in lines), initial=0)
    return [min(start, len(code)) for start in starts]
