"""A finding: its code, severity, place and evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from memlens.base.wording import place
from memlens.findings.copies import Copy
from memlens.findings.decisions import Decision
from memlens.findings.rules import COPIED, DECLARED, RULES, Rule, Severity, Words
from memlens.syntax.ignores import is_a_reason
from memlens.syntax.outline import Document
from memlens.syntax.regions import Region

Way = Literal["baseline", "comment", "attribution"]  # to settle a finding
ATTRIBUTED = "attributed"  # the reason of a copy that is in a snippet
_LACKS_A_REASON = {
    "comment": "The ignore comment does not count: a denied copy needs a reason, and it has none.",
    "baseline": "The baseline entry does not count: a denied copy needs a reason, and it has none.",
}


@dataclass(frozen=True)
class Place:
    path: Path | None
    cell: int | None
    region: Region
    row: int | None = None  # of training data, and then the region's lines are the record's

    @classmethod
    def of(cls, document: Document, region: Region) -> "Place":
        return cls(document.path, document.outline.cell, region)

    @property
    def identity(self) -> tuple[object, ...]:
        """The same for one place, however its path was typed."""
        return self.path and self.path.resolve(), self.cell, self.region.start

    def __str__(self) -> str:
        if self.row:
            return f"{self.path}, row {self.row}"
        return place(str(self.path), self.cell, self.region.start_line)


@dataclass(frozen=True)
class Finding:
    """What a detector found at one place, and what was decided about it."""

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
    decision: Decision | None = None  # in a baseline, whether or not that settles it

    @property
    def is_denied_copy(self) -> bool:
        """Whether it is someone else's code, under a licence that is not allowed."""
        return self.code in (COPIED, DECLARED) and self.severity == "warning"

    @property
    def outcome(self) -> Literal["accepted", "attributed", "not_a_copy"] | None:
        """How it was settled, if it was."""
        if self.reason is None:
            return None
        if self.settled_by == "attribution":
            return "attributed"
        is_dismissed = self.decision is not None and self.decision.kind == "not_a_copy"
        return "not_a_copy" if is_dismissed and self.settled_by == "baseline" else "accepted"

    def attributed(self, reason: str = ATTRIBUTED) -> "Finding":
        return replace(self, reason=reason, settled_by="attribution", why_unsettled="")

    def accepted(self, way: Way, reason: str | None) -> "Finding":
        """Settle it, if it is open and there is a reason. A denied copy needs a real one."""
        if reason is None or self.reason is not None:
            return self
        if self.is_denied_copy and not is_a_reason(reason):
            return replace(self, why_unsettled=_LACKS_A_REASON[way])
        return replace(self, reason=reason, settled_by=way, why_unsettled="")

    @property
    def rule(self) -> Rule:
        return RULES[self.code]

    @cached_property
    def words(self) -> Words:
        words = self.rule.describe(self.evidence)
        remarks = [remark for remark in (self.remark, self.why_unsettled) if remark]
        message, details = " ".join([words.message, *remarks]), [*words.details, *remarks]
        fields = {**words.fields, **self.fields}
        if self.outcome:
            fields["decision"] = self.outcome
        if decision := self.decision:
            fields |= decision.fields
            if decision.signature and self.settled_by == "baseline":
                details.append(f"Decided {decision.signature}.")
        return replace(words, message=message, details=details, fields=fields)

    @property
    def strength(self) -> tuple[int, bool, float]:
        """What findings are sorted by. The greatest is listed first."""
        weight = self.evidence.weight if isinstance(self.evidence, Copy) else 0
        return self.rule.rank, self.severity == "warning", weight
