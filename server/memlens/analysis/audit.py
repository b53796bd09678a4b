"""An audit: the verdicts on a workspace, and every count and sentence that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from memlens.analysis.exemptions import Exemption
from memlens.analysis.gate import Gate, hold
from memlens.analysis.searched import NO_INDEX, Searched
from memlens.analysis.verdicts import Status, Verdict
from memlens.detectors.membership.projects import ProjectVerdict, judge_project
from memlens.detectors.membership.significance import MembershipTest
from memlens.findings.finding import Finding
from memlens.findings.regeneration import Regeneration
from memlens.findings.rules import COPIED, MEMBERSHIP
from memlens.source.changes import Change
from memlens.source.discovery import Skipped
from memlens.syntax.ignores import ANY_CODE


@dataclass(frozen=True)
class Audit:
    test: MembershipTest | None  # None without a model
    verdicts: Sequence[Verdict]
    skipped: Sequence[Skipped]
    root: Path = field(default_factory=Path)  # of the repository, or else the current folder
    change: Change | None = None
    exemptions: Sequence[Exemption] = ()
    fail_on: str = "never"
    searched: Searched | None = None  # None without an index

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
    def copies(self) -> int:
        return sum(finding.code == COPIED for finding in self.findings)

    @property
    def headline(self) -> str:
        flags = sum(finding.code == MEMBERSHIP for finding in self.findings)
        sentences = (
            self.searched.headline(self.copies) if self.searched else "",
            self.test.headline(flags, self.scored) if self.test else "",
        )
        return " ".join(filter(None, sentences)) or "No model and no index examined this code."

    @property
    def expected_by_chance(self) -> float:
        return self.test.expected_by_chance(self.scored) if self.test else 0.0

    @property
    def blind_spots(self) -> str:
        languages = {verdict.region.language.name for verdict in self.verdicts}
        return self.test.blind_spots(languages) if self.test else "No model examined this code."

    @property
    def search_limits(self) -> str:
        return self.searched.limits if self.searched else NO_INDEX

    @cached_property
    def project(self) -> ProjectVerdict:
        """The verdict on the whole. Accepted functions count too, and a repeated one once."""
        scores = {
            v.function.key: v.score for v in self.verdicts if v.function and v.score is not None
        }
        verdict = judge_project(list(scores.values()), self.test.calibration if self.test else None)
        if self.change is None:
            return verdict
        reason = "Only changed functions were scored."
        return ProjectVerdict("inconclusive", reason, verdict.functions, verdict.unseen_projects)

    @cached_property
    def gate(self) -> Gate | None:
        if self.fail_on == "never":
            return None
        gate = hold(self.fail_on, self.test, self.verdicts, is_change=self.change is not None)
        return (
            replace(gate, message=f"{gate.message} Any copy of that severity fails it.")
            if self.searched
            else gate
        )

    @property
    def accepted(self) -> int:
        """Count the places whose findings are all accepted."""
        return sum(verdict.status == "accepted" for verdict in self.verdicts)

    def count(self, status: Status) -> int:
        return sum(verdict.status == status for verdict in self.functions)

    def accepting_all(self, reason: str) -> "Audit":
        return replace(self, verdicts=[v.accepting({ANY_CODE: reason}) for v in self.verdicts])
