"""An audit: the verdicts on a workspace, and every count and sentence that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from memlens.analysis.exemptions import Exemption
from memlens.analysis.gate import Gate, hold
from memlens.analysis.verdicts import Status, Verdict
from memlens.detectors.membership.projects import ProjectVerdict, judge_project
from memlens.detectors.membership.significance import MembershipTest
from memlens.findings.finding import Finding
from memlens.findings.regeneration import Regeneration
from memlens.findings.rules import MEMBERSHIP
from memlens.source.changes import Change
from memlens.source.discovery import Skipped
from memlens.syntax.ignores import ANY_CODE


@dataclass(frozen=True)
class Audit:
    test: MembershipTest
    verdicts: Sequence[Verdict]
    skipped: Sequence[Skipped]
    root: Path = field(default_factory=Path)  # of the repository, or else the current folder
    change: Change | None = None
    exemptions: Sequence[Exemption] = ()
    fail_on: str = "never"

    @cached_property
    def functions(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.function]

    @cached_property
    def scored(self) -> int:
        return sum(verdict.score is not None for verdict in self.verdicts)

    @cached_property
    def flagged(self) -> list[Verdict]:
        """The places with an open finding, strongest first."""
        flagged = (verdict for verdict in self.verdicts if verdict.findings)
        return sorted(flagged, key=lambda verdict: verdict.strength, reverse=True)

    @property
    def findings(self) -> list[Finding]:
        """The open ones, strongest first."""
        return [finding for verdict in self.flagged for finding in verdict.findings]

    @property
    def regenerations(self) -> list[Regeneration]:
        return [verdict.regeneration for verdict in self.verdicts if verdict.regeneration]

    @property
    def headline(self) -> str:
        return self.test.headline(sum(f.code == MEMBERSHIP for f in self.findings), self.scored)

    @property
    def blind_spots(self) -> str:
        return self.test.blind_spots({verdict.region.language.name for verdict in self.verdicts})

    @cached_property
    def project(self) -> ProjectVerdict:
        """The verdict on the whole. Accepted functions count too, and a repeated one once."""
        scores = {
            v.function.key: v.score for v in self.verdicts if v.function and v.score is not None
        }
        verdict = judge_project(list(scores.values()), self.test.calibration)
        if self.change is None:
            return verdict
        reason = "Only changed functions were scored."
        return ProjectVerdict("inconclusive", reason, verdict.functions, verdict.unseen_projects)

    @cached_property
    def gate(self) -> Gate | None:
        if self.fail_on == "never":
            return None
        return hold(self.fail_on, self.test, self.verdicts, is_change=self.change is not None)

    def count(self, status: Status) -> int:
        return sum(verdict.status == status for verdict in self.functions)

    def accepting_all(self, reason: str) -> "Audit":
        return replace(self, verdicts=[v.accepting({ANY_CODE: reason}) for v in self.verdicts])
