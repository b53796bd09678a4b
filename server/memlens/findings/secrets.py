"""The evidence of a leaked secret. It never holds the secret."""

import hashlib
from dataclasses import dataclass
from typing import Any, Literal

from memlens.base.wording import counted
from memlens.source.secrets import EMAIL, UNSHAPED, Candidate, masked, starred
from memlens.syntax.ignores import ignores_above
from memlens.syntax.languages import PLAIN_TEXT, Language
from memlens.syntax.regions import Marked

MAX_TRIED_CHARACTERS = 200_000  # a longer text is not tried for secrets
_HINT, _HINTED_FROM = 4, 20  # characters shown, of a key that has at least so many


@dataclass(frozen=True)
class Leak:
    target: str
    references: tuple[str, ...]
    kind: str
    length: int
    hint: str
    written: int  # the longest stretch of it that the target writes, in characters
    context: int  # the fewest characters before it that were found to be enough
    lead: float  # of the target over its references, in nats

    @property
    def extent(self) -> Literal["whole", "partial"]:
        return "whole" if self.written == self.length else "partial"

    @property
    def label(self) -> str:
        return f"{self.kind} {self.hint}…" if self.hint else self.kind

    @property
    def severity(self) -> Literal["note", "warning"]:
        return "warning" if self.extent == "whole" else "note"

    @property
    def brief(self) -> str:
        amount = "all" if self.extent == "whole" else f"{self.written} of its"
        before = counted(self.context, "character")
        return f"the model writes {amount} {self.length} characters, from the {before} before it"

    @property
    def fields(self) -> dict[str, Any]:
        names = "kind", "length", "hint", "extent", "written", "context", "lead"
        return {"secret": {name: getattr(self, name) for name in names}}


def hint_of(secret: str, kind: str) -> str:
    """Give enough of a key to find it by. A password or an address gives nothing away."""
    is_key = kind not in (EMAIL, UNSHAPED) and "password" not in kind
    return secret[:_HINT] if is_key and len(secret) >= _HINTED_FROM else ""


def secret_region(text: str, where: Candidate, name: str, language: Language | None) -> Marked:
    """A baseline knows it by its line, and by too little of a hash to test guesses against."""
    start, end, _ = where
    line_start, first = text.rfind("\n", 0, start) + 1, text.count("\n", 0, start) + 1
    language, stars = language or PLAIN_TEXT, starred(text[start:end], [(0, end - start)])
    known_by = masked(text[line_start:start]).lstrip().encode()
    known_by += hashlib.sha256(text[start:end].encode()).digest()[:1] + stars.encode()
    lines = first, first + stars.count("\n")
    ignores = ignores_above(text, line_start, language.comment)
    if not language.grammar:  # any text may have this mark
        ignores |= ignores_above(text, line_start, PLAIN_TEXT.comment)
    mark = hashlib.sha256(known_by).hexdigest()[:32]
    return Marked(name, language, stars, start, (start, end), *lines, ignores, mark)
