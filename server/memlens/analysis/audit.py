"""An audit: the verdicts on a workspace, and every count and sentence that follows from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.analysis.coverage import Coverage
from memlens.analysis.declared import DeclaredOrigin, declared_headline, declared_origins
from memlens.analysis.gate import Gate, decide_gate, has_examined
from memlens.analysis.scored import Scores
from memlens.analysis.searched import NO_INDEX, Searched
from memlens.analysis.subject import Subject, subject_at
from memlens.analysis.verdicts import Verdict
from memlens.base.wording import counted
from memlens.findings.baseline import Baselines
from memlens.findings.copies import Copy
from memlens.findings.finding import Finding
from memlens.findings.regeneration import Regeneration
from memlens.findings.rules import COPIED, SIMILAR
from memlens.source.changes import Change
from memlens.source.discovery import Skipped

if TYPE_CHECKING:
    from memlens.analysis.exemptions import Exemption
    from memlens.detectors.membership.significance import MembershipTest


@dataclass(frozen=True)
class Audit:
    """The record that every report draws on."""

    verdicts: Sequence[Verdict]
    skipped: Sequence[Skipped]
    coverage: Coverage
    searched: Searched | None  # None without an index
    test: "MembershipTest | None"  # None without a model
    missing_model: str = ""  # what one would add, if its extra is not installed
    root: Path = field(default_factory=Path)  # of the repository, or else the current folder
    home: Path = field(default_factory=Path)  # the first file or folder that was audited
    change: Change | None = None
    exemptions: Sequence["Exemption"] = ()
    fail_on: str = "never"
    refuses_exemptions: bool = False
    is_on_disk: bool = True  # or else it read standard input, or what is staged
    content: bytes | None = None  # of standard input
    flags: Mapping[str, Sequence[str]] = field(default_factory=dict)  # as they were typed

    @cached_property
    def subject(self) -> Subject:
        """The project's name and commit, and the time. Asking for them runs git."""
        return subject_at(self.home)

    @cached_property
    def scores(self) -> Scores:
        return Scores(self.test, self.verdicts, is_change=self.change is not None)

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

    @cached_property
    def similar(self) -> list[Finding]:
        """The matches that convention could explain, closest first, be they notes or not."""
        every = (f for v in self.verdicts for f in (*v.findings, *v.accepted, *v.similar))
        similar = (finding for finding in every if finding.code == SIMILAR)
        return sorted(similar, key=lambda finding: finding.strength, reverse=True)

    @property
    def denied_similar(self) -> int:
        """Count the similar matches that nobody has settled, and whose licences are not allowed."""
        copies = (finding.evidence for finding in self.similar if finding.reason is None)
        return sum(isinstance(copy, Copy) and not copy.ruling.is_allowed for copy in copies)

    @cached_property
    def declared_origins(self) -> list[DeclaredOrigin]:
        return declared_origins(self.findings)

    @property
    def regenerations(self) -> list[Regeneration]:
        return [verdict.regeneration for verdict in self.verdicts if verdict.regeneration]

    @property
    def copies(self) -> int:
        return sum(finding.code == COPIED for finding in self.findings)

    @property
    def headline(self) -> str:
        has_settled = any(finding.code == COPIED for finding in self.settled)
        searched = self.searched
        copies = [searched.headline(self.copies, has_settled=has_settled)] if searched else []
        examined = " ".join([*copies, *self.scores.headlines])
        examined = examined or "No model and no index examined this code."
        return f"{examined} {declared_headline(self.declared_origins)}".strip()

    @property
    def similar_sentence(self) -> str:
        """Count the similar matches, and say how to see them."""
        if not (count := sum(finding.reason is None for finding in self.similar)):
            return ""
        denied = self.denied_similar
        under = f", {denied:,} under a licence that is not allowed" if denied else ""
        matches = counted(count, "similar match", "similar matches")
        is_listed = any(finding.code == SIMILAR for finding in self.findings)
        how = "" if is_listed else " --similar lists them."
        return f"Not counted as copies: {matches} that convention could explain{under}.{how}"

    @property
    def blind_spots(self) -> str:
        if self.test is None:
            return f"No model examined this code. {self.missing_model}".strip()
        return self.test.blind_spots({verdict.region.language.name for verdict in self.verdicts})

    @property
    def search_limits(self) -> str:
        return self.searched.limits if self.searched else NO_INDEX

    @property
    def last_word(self) -> str:
        if findings := [finding for finding in self.findings if finding.code != SIMILAR]:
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
    def gate(self) -> Gate | None:
        if self.fail_on == "never":
            return None
        return decide_gate(
            self.fail_on,
            self.verdicts,
            self.scores,
            self.skipped,
            self.coverage,
            denied_similar=self.denied_similar,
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
        is_denied = any(finding.is_denied_copy for finding in self.findings)
        has_code = has_examined(self.verdicts, self.coverage) or self.not_searched or is_denied
        return not (has_code or self.change)

    @property
    def accepted(self) -> int:
        """Count the places whose findings are all accepted."""
        return sum(verdict.status == "accepted" for verdict in self.verdicts)

    def accepting(self, baselines: Baselines) -> "Audit":
        """Settle the open findings that have just been given entries in these baselines."""

        def decided(finding: Finding) -> Finding:
            entries = (b.entry_for(finding) for b in baselines.governing(finding.place.path))
            if finding.code == SIMILAR or not (entry := next(filter(None, entries), None)):
                return finding
            return replace(finding, decision=entry.as_decision()).accepted("baseline", entry.reason)

        verdicts = (replace(v, findings=tuple(map(decided, v.findings))) for v in self.verdicts)
        return replace(self, verdicts=[verdict.with_settled_apart() for verdict in verdicts])
