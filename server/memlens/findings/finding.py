"""A finding: its code, severity, place and evidence."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from memlens.base.wording import place
from memlens.findings.rules import RULES, Rule, Severity, Words
from memlens.syntax.outline import Document
from memlens.syntax.regions import Region


@dataclass(frozen=True)
class Place:
    path: Path | None
    cell: int | None
    region: Region

    @classmethod
    def of(cls, document: Document, region: Region) -> "Place":
        return cls(document.path, document.outline.cell, region)

    def __str__(self) -> str:
        return place(str(self.path), self.cell, self.region.start_line)


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    place: Place
    evidence: object  # of the type that its rule describes
    reason: str | None = None  # why it was accepted

    @property
    def rule(self) -> Rule:
        return RULES[self.code]

    @cached_property
    def words(self) -> Words:
        return self.rule.describe(self.evidence)

    @property
    def strength(self) -> tuple[int, bool]:
        return self.rule.rank, self.severity == "warning"
