"""The evidence of a copy: whose lines they are, and under what licence."""

import hashlib
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from memlens.licences.licence import Licence, Ruling
from memlens.syntax.regions import Region

_LISTED = 3
_NOT_RULED_ON = Ruling(False, "", "", ())


@dataclass(frozen=True)
class Source:
    name: str
    version: str | None
    purl: str | None
    path: str
    start_line: int
    end_line: int
    row: int | None = None  # of training data
    found_in: str | None = None  # the indexed project that vendors it
    found_in_purl: str | None = None

    @property
    def title(self) -> str:
        if self.row:
            return f"{self.name}, row {self.row}"
        return f"{self.name} {self.version}" if self.version else self.name

    @property
    def lines(self) -> str:
        return f"{self.path}:{self.start_line}-{self.end_line}"

    def __str__(self) -> str:
        if self.row and self.path == self.name:
            return self.title
        return f"{self.title}, {self.lines}" + (f" in {self.found_in}" if self.found_in else "")

    @property
    def fields(self) -> dict[str, Any]:
        always = ("version", "purl")
        return {name: v for name, v in asdict(self).items() if v is not None or name in always}


@dataclass(frozen=True)
class Copy:
    lines: tuple[int, int]  # the first and last, of the examined text
    shapes: bytes  # a digest of their tokens, without names
    source: Source
    licence: Licence
    text: str  # the source's lines
    why: str  # this source is named first
    others: Sequence[Source]
    bits: int
    tokens: int
    aligned: int
    renamed: int  # distinct names
    ruling: Ruling = _NOT_RULED_ON

    @property
    def record(self) -> Source | None:
        """The closest record of training data that has these lines."""
        return next((source for source in (self.source, *self.others) if source.row), None)

    def details(self) -> Iterator[str]:
        names = f"{self.renamed} name{'s' * (self.renamed > 1)} changed"
        yield (
            f"Source: {self.source}. {self.aligned:,} of {self.tokens:,} tokens match"
            + (f", with {names}." if self.renamed else ".")
        )
        stated = f"Licence: {self.licence.expression}{', from' if self.licence.is_named else ':'}"
        notices = (self.licence.copyright or "").split("\n")
        more = f"; and {len(notices) - _LISTED} more" if len(notices) > _LISTED else ""
        yield f"{stated} {self.licence.where}. {'; '.join(notices[:_LISTED])}{more}".rstrip()
        yield f"{self.ruling.obligation} {self.ruling.why}".strip()
        if self.others:
            more = f"; and {len(self.others) - _LISTED} more" * (len(self.others) > _LISTED)
            listed = "; ".join(map(str, self.others[:_LISTED]))
            yield f"Also in: {listed}{more}. {self.source.name} comes first because {self.why}."

    @property
    def fields(self) -> dict[str, Any]:
        licence = self.licence
        stated = {"licence": licence.expression, "licence_from": licence.where}
        return {
            "source": self.source.fields | stated | {"copyright": licence.copyright},
            **({"row": self.record.row} if self.record else {}),
            "policy": {
                "allowed": self.ruling.is_allowed,
                "reason": self.ruling.why,
                "obligation": self.ruling.obligation,
            },
            "origin_reason": self.why,
            "other_sources": [other.fields for other in self.others],
            "match": {n: getattr(self, n) for n in ("bits", "tokens", "aligned", "renamed")},
        }


@dataclass(frozen=True)
class CopiedLines(Region):
    """A baseline knows them by their shapes, source and licence, so they may be renamed."""

    shapes: bytes  # a digest
    source: str  # its name
    licence: str
    # Whether the licence asks for more than another one did, or is denied where that was not.
    is_stricter_than: Callable[[str], bool] = field(compare=False, repr=False)

    @property
    def fingerprint(self) -> str:
        return self._fingerprint_under(self.licence)

    def accepted_as(self, fingerprints: Container[str], licences: Iterable[str]) -> Iterator[str]:
        """Find the acceptances of these lines under another licence that still hold."""
        for licence in licences:
            fingerprint = self._fingerprint_under(licence)
            if fingerprint in fingerprints and not self.is_stricter_than(licence):
                yield fingerprint

    def _fingerprint_under(self, licence: str) -> str:
        return hashlib.sha256(self.shapes + f"{self.source} {licence}".encode()).hexdigest()[:32]
