"""An audit: the verdicts on a workspace, and every count and sentence that follows from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from memlens.analysis.coverage import Coverage
from memlens.analysis.exemptions import Exemption
from memlens.analysis.gate import Gate, hold
from memlens.analysis.searched import NO_INDEX, Searched
from memlens.analysis.verdicts import Status, Verdict
from memlens.base.wording import counted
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
    coverage: Coverage
    searched: Searched | None  # None without an index
    root: Path = field(default_factory=Path)  # of the repository, or else the current folder
    change: Change | None = None
    exemptions: Sequence[Exemption] = ()
    fail_on: str = "never"
    refuses_exemptions: bool = False
    is_on_disk: bool = True  # or else it read standard input, or what is staged
    flags: Mapping[str, Sequence[str]] = field(default_factory=dict)  # as they were typed

    @cached_property
    def functions(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.function]

    @cached_property
    def blocks(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.unit and not verdict.function]

    @cached_property
    def scored(self) -> int:
        return sum(verdict.score is not None for verdict in self.functions)

    @cached_property
    def partial(self) -> int:
        """Count the functions and blocks that were scored by their openings alone."""
        return sum(verdict.read_to is not None for verdict in self.verdicts)

    @cached_property
    def block_counts(self) -> dict[str, float]:
        scored = sum(verdict.score is not None for verdict in self.blocks)
        chance = self.test.of("block").expected_by_chance(scored) if self.test else 0.0
        flagged = sum(verdict.status == "flagged" for verdict in self.blocks)
        return {"scored": scored, "flagged": flagged, "expected_by_chance": round(chance, 6)}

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
    def settled(self) -> list[Finding]:
        return [finding for verdict in self.verdicts for finding in verdict.accepted]

    @property
    def regenerations(self) -> list[Regeneration]:
        return [verdict.regeneration for verdict in self.verdicts if verdict.regeneration]

    @property
    def copies(self) -> int:
        return sum(finding.code == COPIED for finding in self.findings)

    @property
    def headline(self) -> str:
        flags = sum(f.code == MEMBERSHIP for verdict in self.functions for f in verdict.findings)
        blocks, flagged = (int(self.block_counts[name]) for name in ("scored", "flagged"))
        sentences = (
            self.searched.headline(self.copies) if self.searched else "",
            self.test.headline(flags, self.scored)
            if self.test and (self.scored or not blocks)
            else "",
            self.test.of("block").headline(flagged, blocks) if self.test and blocks else "",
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

    @property
    def last_word(self) -> str:
        if findings := self.findings:
            warnings = sum(finding.severity == "warning" for finding in findings)
            kinds = {"warning": warnings, "note": len(findings) - warnings}
            return f"To review: {' and '.join(counted(n, k) for k, n in kinds.items() if n)}."
        sources = counted(len(self.searched.sources), "indexed source") if self.searched else ""
        model = f"{self.test.models.target.title}'s memory" if self.test else ""
        searched = " and ".join(filter(None, (sources, model)))
        if not searched:
            return "This is no clearance: nothing was searched."
        lines = counted(self.coverage.examined_lines, "line")
        return f"This is no clearance: it compared {lines} only with {searched}."

    @cached_property
    def project(self) -> ProjectVerdict:
        """The verdict on the whole. Accepted functions count too, and a repeated one once."""
        scored = {v.unit.key: v for v in self.functions if v.unit and v.score is not None}
        first = [v.first_score for v in scored.values() if v.first_score is not None]
        test = self.test.first_pass if self.test and first else self.test
        scores = first or [v.score for v in scored.values() if v.score is not None]
        verdict = judge_project(scores, test.calibration if test else None)
        if self.change is None:
            return verdict
        reason = "Only changed functions were scored."
        return ProjectVerdict("inconclusive", reason, verdict.functions, verdict.unseen_projects)

    @cached_property
    def gate(self) -> Gate | None:
        if self.fail_on == "never":
            return None
        return hold(
            self.fail_on,
            self.test,
            self.verdicts,
            self.skipped,
            self.coverage,
            is_change=self.change is not None,
            is_self_approved=self.refuses_exemptions and bool(self.exemptions),
        )

    @property
    def not_searched(self) -> list[Skipped]:
        """What should have been searched, and could not be. Each fails a gate."""
        return [item for item in self.skipped if item.effect == "not_searched"]

    @property
    def is_void(self) -> bool:
        """Whether there was no code to examine. A change may well have none."""
        has_code = self.coverage.examined_lines or self.flagged or self.settled or self.not_searched
        return not (has_code or self.change)

    @property
    def accepted(self) -> int:
        """Count the places whose findings are all accepted."""
        return sum(verdict.status == "accepted" for verdict in self.verdicts)

    def count(self, status: Status) -> int:
        return sum(verdict.status == status for verdict in self.functions)

    def accepting_all(self, reason: str) -> "Audit":
        return replace(self, verdicts=[v.accepting({ANY_CODE: reason}) for v in self.verdicts])
