"""A stretch of a file that a finding can be about."""

import hashlib
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from memlens.source.lines import LineIndex
from memlens.syntax.languages import Language


@dataclass(frozen=True)
class Region:
    """Offsets count characters of the file, and lines count from 1."""

    name: str
    language: Language
    text: str
    start: int
    name_span: tuple[int, int]  # what an editor underlines
    start_line: int
    end_line: int
    ignores: Mapping[str, str]  # the reasons in its ignore comments, by finding code

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def overlaps(self, other: "Region") -> bool:
        return self.start < other.end and other.start < self.end

    def line_at(self, offset: int) -> int:
        """The file's line for an offset in the function's own text."""
        return self.start_line + self._lines.line_of(offset)

    @cached_property
    def _lines(self) -> LineIndex:
        return LineIndex(self.text)

    @cached_property
    def fingerprint(self) -> str:
        """Names it in a baseline. It survives a move, even to another depth."""
        return hashlib.sha256(textwrap.dedent(self.text).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Marked(Region):
    """A region whose text is not kept as it is, and so cannot give its fingerprint."""

    mark: str

    @property
    def fingerprint(self) -> str:
        return self.mark
