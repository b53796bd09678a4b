"""All that is known about one place: a unit, or other lines that have a finding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, TypeVar

from memlens.analysis.leads import Age, Line, distinctive_lines
from memlens.detectors.membership.score import Score
from memlens.findings.copies import Copy
from memlens.findings.finding import Finding, Place
from memlens.findings.regeneration import Regeneration
from memlens.findings.secrets import Leak
from memlens.syntax.functions import Function
from memlens.syntax.regions import Region
from memlens.syntax.units import Unit

if TYPE_CHECKING:
    from memlens.detectors.membership.tokens import Token

T = TypeVar("T")
Status = Literal["flagged", "not_flagged", "too_short", "uncalibrated", "accepted"]
_NO_SCORE = Score()


@dataclass(frozen=True)
class Verdict:
    """One place's findings, and the other evidence on it, such as a score or its age."""

    place: Place
    findings: tuple[Finding, ...] = ()  # those that are open
    accepted: tuple[Finding, ...] = ()
    evidence: tuple[object, ...] = ()
    similar: tuple[Finding, ...] = ()  # matches that convention could explain, open or settled

    @property
    def region(self) -> Region:
        return self.place.region

    @property
    def unit(self) -> Unit | None:
        return self.region if isinstance(self.region, Unit) else None

    @property
    def function(self) -> Function | None:
        return self.region if isinstance(self.region, Function) else None

    def evidence_of(self, kind: type[T]) -> T | None:
        """Give its evidence of one kind, whether that stands alone or behind a finding."""
        findings = *self.findings, *self.accepted, *self.similar
        every = (*self.evidence, *(finding.evidence for finding in findings))
        return next((evidence for evidence in every if isinstance(evidence, kind)), None)

    @property
    def copy(self) -> Copy | None:
        return self.evidence_of(Copy)

    @property
    def score(self) -> Score:
        return self.evidence_of(Score) or _NO_SCORE

    @property
    def regeneration(self) -> Regeneration | None:
        return self.evidence_of(Regeneration)

    @property
    def age(self) -> Age | None:
        return self.evidence_of(Age)

    @property
    def status(self) -> Status:
        if self.findings:
            return "flagged"
        return "accepted" if self.accepted else self.score.status

    @property
    def summary(self) -> str:
        sentences = [finding.words.message for finding in (*self.findings, *self.similar)]
        for finding in self.accepted:
            outcome = "Not a copy" if finding.outcome == "not_a_copy" else "Accepted"
            sentences.append(f"{outcome} ({finding.reason}). {finding.words.message}")
        return " ".join(sentences) or self.score.summary

    @property
    def strength(self) -> tuple[int, bool, float, float]:
        strengths = [finding.strength for finding in self.findings] or [(0, False, 0.0)]
        return *max(strengths), self.score.value or 0

    @property
    def lines_to_search(self) -> list[Line]:
        if self.score.is_private or self.evidence_of(Leak) is not None:
            return []
        return distinctive_lines(*self.as_scored, self.region.text)

    @property
    def as_scored(self) -> tuple[Region, Sequence["Token"]]:
        """The text that its score is of, which may have restored names, and that text's tokens."""
        restored = self.score.restored
        if restored and restored.tokens and self.score.is_restored:
            return replace(self.region, text=restored.text), restored.tokens
        return self.region, self.score.tokens

    @property
    def restored_names(self) -> Mapping[str, str]:
        return self.score.restored.names if self.score.restored else {}

    @property
    def telling_names(self) -> Mapping[str, str]:
        """The restored names, where there is a finding for them to be evidence of."""
        return self.restored_names if self.findings or self.accepted else {}

    def with_settled_apart(self) -> "Verdict":
        """Move the findings that have been settled to `accepted`."""
        findings = [*self.findings, *self.accepted]
        return replace(
            self,
            findings=tuple(finding for finding in findings if finding.reason is None),
            accepted=tuple(finding for finding in findings if finding.reason is not None),
        )
