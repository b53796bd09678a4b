"""A finding: its code, severity, place and evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from memlens.base.wording import place
from memlens.findings.copies import Copy
from memlens.findings.rules import COPIED, DECLARED, RULES, Rule, Severity, Words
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
    why_unsettled: str = ""  # why a comment or a baseline entry that names it does not count
    is_advisory: bool = False  # as a note, it fails no gate

    @property
    def is_denied_copy(self) -> bool:
        """Whether it is someone else's code, under a licence that is not allowed."""
        return self.code in (COPIED, DECLARED) and self.severity == "warning"

    def attributed(self) -> "Finding":
        return replace(self, reason="attributed", settled_by="attribution")

    @property
    def rule(self) -> Rule:
        return RULES[self.code]

    @cached_property
    def words(self) -> Words:
        words = self.rule.describe(self.evidence)
        remarks = [remark for remark in (self.remark, self.why_unsettled) if remark]
        message, details = " ".join([words.message, *remarks]), [*words.details, *remarks]
        fields = {**words.fields, **self.fields}
        return replace(words, message=message, details=details, fields=fields)

    @property
    def strength(self) -> tuple[int, bool, float]:
        """What findings are sorted by. The greatest is listed first."""
        weight = self.evidence.weight if isinstance(self.evidence, Copy) else 0
        return self.rule.rank, self.severity == "warning", weight
