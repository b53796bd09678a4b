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
    has_unnamed_terms: bool = False  # it forbids something, in words that are no known licence's
    is_attribution: bool = False  # it is a snippet, as `attribute` writes one
    stated_in: str | None = None  # the licence file of its folder, where no comment says it

    @property
    def states_terms(self) -> bool:
        return self.licence.is_named or self.has_unnamed_terms

    @property
    def is_denied(self) -> bool:
        """Whether it gives a licence, or other terms, that the project does not allow."""
        return self.states_terms and not self.ruling.is_allowed

    @property
    def sentence(self) -> str:
        speaker = self.stated_in or f"Line {self.comment_line}"
        return f'{speaker} says: "{self.quote}"'

    def details(self) -> Iterator[str]:
        yield self.sentence
        yield from self.licence_details()

    @property
    def fields(self) -> dict[str, Any]:
        fields = super().fields
        licence = self.licence.expression if self.licence.is_named else None
        fields["source"] |= {"url": self.source.url, "licence": licence}
        place = {"file": self.stated_in} if self.stated_in else {}
        return fields | {"declaration": {"line": self.comment_line, "text": self.quote} | place}
