"""The evidence of a match with an indexed source: which lines agree, and in what."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from memlens.findings.declarations import Declaration
from memlens.findings.provenance import Lines, Provenance, Source, listed

# A part of a copy with fewer bits is in all kinds of code. No match has fewer.
MIN_BITS = 70

# Token by token; or by its rare words, in the source's language or in another.
MatchKind = Literal["copy", "rewrite", "port"]


class Closest(NamedTuple):
    """Indexed code that has some of a function's rare words, which may be too few for a match."""

    source: Source
    grounds: str  # a sentence on what the two share

    @property
    def fields(self) -> dict[str, Any]:
        return {"source": self.source.fields, "why": self.grounds}


class MatchedLine(NamedTuple):
    """One line of the examined text within a match."""

    number: int
    shapes: bytes  # of its tokens, two bytes each
    aligned: int  # tokens that the source has too
    bits: float
    source_lines: Lines | None  # where it has them


@dataclass(frozen=True, kw_only=True)
class Copy(Provenance):
    """Lines that match an indexed source. Where convention could explain that, it `is_similar`."""

    kind: MatchKind = "copy"
    source_language: str = ""  # of a rewrite or a port
    matched: Sequence[MatchedLine] = ()
    text: str = ""  # the source's, from its first line that was taken to its last
    why: str = ""  # this source is named first
    others: Sequence[Source] = ()
    relicensed: str = ""  # a sentence, if another release has this code under another licence
    renamed: int = 0  # distinct names
    grounds: str = ""  # a sentence on what the two share, or on what could explain it
    weight: float = 0  # of those grounds, by which copies are sorted
    is_similar: bool = False
    declaration: Declaration | None = None  # a comment that says so too
    replaces_declaration: bool = False  # which has no other origin or lines to tell of

    @property
    def tokens(self) -> int:
        return sum(len(line.shapes) for line in self.matched) // 2

    @property
    def aligned(self) -> int:
        return sum(line.aligned for line in self.matched)

    @property
    def bits(self) -> int:
        return round(sum(line.bits for line in self.matched))

    @property
    def record(self) -> Source | None:
        """The closest record of training data that has these lines."""
        return next((source for source in (self.source, *self.others) if source.row), None)

    @property
    def matched_source(self) -> Source:
        """The source that `text` is from. A reviewer may have named another as the origin."""
        return self.others[0] if self.others and not self.source.ranges else self.source

    def part(self, first: int, last: int) -> "Copy | None":
        """Give what lies on these lines. Give None if that alone would be no match."""
        if first <= self.lines[0] and self.lines[1] <= last:
            return self
        inside = [line for line in self.matched if first <= line.number <= last]
        aligned = [line.number for line in inside if line.aligned]
        if not aligned or sum(line.bits for line in inside if line.aligned) < MIN_BITS:
            return None
        matched = [line for line in inside if aligned[0] <= line.number <= aligned[-1]]
        ranges = tuple(_ranges_with(matched, self.source.ranges)) or self.source.ranges
        top = self.source.ranges[0][0]
        return replace(
            self,
            lines=(aligned[0], aligned[-1]),
            source=replace(self.source, ranges=ranges),
            matched=matched,
            text="\n".join(self.text.split("\n")[ranges[0][0] - top : ranges[-1][1] - top + 1]),
        )

    def details(self) -> Iterator[str]:
        yield self.grounds
        if self.declaration:
            yield self.declaration.sentence
        names = f"{self.renamed} name{'s' * (self.renamed > 1)} changed"
        yield (
            f"Source: {self.source}. {self.aligned:,} of {self.tokens:,} tokens match"
            + (f", with {names}." if self.renamed else ".")
        )
        if versions := self.source.versions:
            held = f"{len(versions):,} indexed versions, from {versions[0]} to {versions[-1]}"
            yield f"The same code is in {held}. {self.relicensed}".strip()
        yield from self.licence_details()
        if self.others:
            others = listed([*map(str, self.others)])
            yield f"Also in: {others}. {self.source.name} comes first because {self.why}."

    @property
    def fields(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in ("bits", "tokens", "aligned", "renamed")}
        return {
            **super().fields,
            **({"row": self.record.row} if self.record else {}),
            **({"declaration": self.declaration.fields["declaration"]} if self.declaration else {}),
            "origin_reason": self.why,
            "other_sources": [other.fields for other in self.others],
            "match": counts | {"kind": self.kind, "why": self.grounds},
        }


def _ranges_with(matched: Sequence[MatchedLine], ranges: Sequence[Lines]) -> Iterator[Lines]:
    """Narrow each of the source's ranges to what these lines have of it."""
    numbers = [number for line in matched for number in line.source_lines or ()]
    for first, last in ranges:
        if inside := [number for number in numbers if first <= number <= last]:
            yield min(inside), max(inside)
