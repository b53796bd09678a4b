"""The findings that a session has met, kept so that they can be known again as their code moves."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from memlens.agents import words
from memlens.agents.changes.phrases import Flow, phrases_of, share_in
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

    def on_branch(self, name: str) -> "Claim":
        return replace(self, statement=f"{self.statement}, on the branch {words.as_name(name)}")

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


def claimed(found: Sequence[Claim], known: list[Claim], others: Sequence[Claim]) -> list[Claim]:
    """Give those of some findings that are this agent's, and bring `known` up to date with them.

    The first agent to meet a finding has it, unless another's own edit wrote it.
    """
    claims = []
    for claim in found:
        ours, theirs = claim.among(known), claim.among(others)
        if theirs and (not ours or (theirs.is_by_edit and not ours.is_by_edit)):
            known[:] = [one for one in known if one is not ours]
        elif ours:
            ours.is_by_edit |= claim.is_by_edit
            claims.append(replace(claim, is_released=ours.is_released))
        else:
            claims.append(claim)
    known += [claim for claim in claims if not claim.among(known)]
    return claims


def still_there(known: Sequence[Claim], reported: Sequence[Claim], flow: Flow) -> list[Claim]:
    """Find earlier warnings whose code is still in the change, though the audit passes it now.

    Its source may have left the index, or it may have been touched up or stripped of a comment.
    """
    warnings, found = [claim for claim in reported if claim.is_warning], list[Claim]()
    for claim in known:
        is_missing = claim.is_warning and not any(map(claim.overlaps, (*warnings, *found)))
        if is_missing and (file := flow.place_of(claim.shapes)):
            found.append(replace(claim, file_name=str(file), cell=None, lines=None))
    return found
