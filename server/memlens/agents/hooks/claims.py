"""The findings that a session has met, kept so that they can be known again as their code moves."""

import time
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from memlens.agents import words
from memlens.agents.changes.phrases import phrases_of, share_in
from memlens.agents.checking import path_of, shapes
from memlens.findings.finding import Finding

# A finding is one that was met before if that had this share of its phrases. So a copy that is
# touched up is not reported again, and one that grows by another function is.
_SAME_SHARE = 0.8
_PART_SHARE = 0.5


class Claim(Struct):
    """A finding in the agent's code."""

    file_name: str
    cell: int | None
    lines: tuple[int, int] | None  # None once the audit no longer reports it
    code: str
    is_warning: bool
    statement: str
    shapes: str
    time_ns: int
    is_by_edit: bool = False  # one of the agent's tools wrote it, so it is surely this agent's
    is_released: bool = False  # the agent was let go, and the person was told

    @classmethod
    def of(cls, finding: Finding, *, is_by_edit: bool = False) -> "Claim":
        region = finding.place.region
        return cls(
            str(path_of(finding)),
            finding.place.cell,
            (region.start_line, region.end_line),
            finding.code,
            finding.is_denied_copy,
            words.statement(finding),
            shapes(finding),
            time.time_ns(),
            is_by_edit,
        )

    @property
    def file(self) -> Path:
        return Path(self.file_name)

    def among(self, others: Iterable["Claim"]) -> "Claim | None":
        """Find the same finding among others."""
        return next(filter(self._is, others), None)

    def overlaps(self, other: "Claim") -> bool:
        """Whether either is much the same code as a part of the other, in whichever file."""
        pairs = (self.shapes, other.shapes), (other.shapes, self.shapes)
        is_part = any(share_in(one, phrases_of(two)) >= _PART_SHARE for one, two in pairs)
        return is_part or self.shapes == other.shapes

    def _is(self, other: "Claim") -> bool:
        if (self.file_name, self.code) != (other.file_name, other.code):
            return False
        if self.is_warning and not other.is_warning:
            return False
        is_alike = share_in(self.shapes, phrases_of(other.shapes)) >= _SAME_SHARE
        return is_alike or self.shapes == other.shapes
