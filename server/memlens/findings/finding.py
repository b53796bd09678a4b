"""A finding: its code, severity, place and evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from memlens.base.wording import place
from memlens.findings.rules import RULES, Rule, Severity, Words
from memlens.syntax.outline import Document
from memlens.syntax.regions import Region

Way = Literal["baseline", "comment", "attribution"]  # to settle a finding


@dataclass(frozen=True)
class Place:
    path: Path | None
    cell: int | None
    region: Region
    row: int | None = None  # of training data, and then the region's lines are the record's

    @classmethod
    def of(cls, document: Document, region: Region) -> "Place":
        return cls(document.path, document.outline.cell, region)

    def __str__(self) -> str:
        if self.row:
            return f"{self.path}, row {self.row}"
        return place(str(self.path), self.cell, self.region.start_line)


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    place: Place
    evidence: object  # of the type that its rule describes
    reason: str | None = None  # why it was accepted
    remark: str = ""  # what the other kind of evidence says about the same lines
    fields: Mapping[str, Any] = field(default_factory=dict)  # the same, for JSON
    settled_by: Way | None = None

    def attributed(self) -> "Finding":
        return replace(self, reason="attributed", settled_by="attribution")

    @property
    def rule(self) -> Rule:
        return RULES[self.code]

    @cached_property
    def words(self) -> Words:
        own = self.rule.describe(self.evidence)
        if not self.remark:
            return own
        message, details = f"{own.message} {self.remark}", [*own.details, self.remark]
        return replace(own, message=message, details=details, fields={**own.fields, **self.fields})

    @property
    def strength(self) -> tuple[int, bool]:
        return self.rule.rank, self.severity == "warning"
