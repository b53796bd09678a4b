"""What a model scores: a function, or a block of other statements."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from memlens.syntax.regions import Region
from memlens.syntax.snippets import Snippet

MIN_CHARACTERS = 200
MAX_LINE_LENGTH = 2_000


@dataclass(frozen=True)
class Unit(Region):
    kind: ClassVar[str]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def snippet(self) -> Snippet:
        return Snippet(self.language, self.text)

    @cached_property
    def key(self) -> str:
        """Units with one key have one score. A mask depends on the grammar as well."""
        return f"{self.digest} {self.language.grammar} {self.language.entry_point}"

    @property
    def is_scorable(self) -> bool:
        return not self.is_too_short and not self.skip_reason

    @property
    def is_too_short(self) -> bool:
        return len(self.text) < MIN_CHARACTERS

    @cached_property
    def skip_reason(self) -> str | None:
        if len(self.text) <= MAX_LINE_LENGTH:
            return None
        longest = max(map(len, self.text.split("\n")))
        if longest <= MAX_LINE_LENGTH:
            return None
        return f"has a line of {longest:,} characters, and the limit is {MAX_LINE_LENGTH:,}"
