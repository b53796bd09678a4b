"""The evidence that code's own comments give: that it came from elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from memlens.findings.provenance import Provenance


@dataclass(frozen=True, kw_only=True)
class Declaration(Provenance):
    """A comment that names another origin, licence or author. `lines` are the code it covers."""

    comment_line: int
    quote: str  # the words that declare it, on one line

    @property
    def is_denied(self) -> bool:
        """Whether it gives a licence, or other terms, that the project does not allow."""
        return self.licence.is_named and not self.ruling.is_allowed

    @property
    def sentence(self) -> str:
        return f'Line {self.comment_line} says: "{self.quote}"'

    def details(self) -> Iterator[str]:
        yield self.sentence
        yield from self.licence_details()

    @property
    def fields(self) -> dict[str, Any]:
        return super().fields | {"declaration": {"line": self.comment_line, "text": self.quote}}
