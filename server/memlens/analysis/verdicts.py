"""All that is known about one place: a unit, or other lines that have a finding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from memlens.analysis.leads import Age, Line, distinctive_lines
from memlens.base.wording import rarity
from memlens.detectors.membership.detector import MembershipDetector
from memlens.detectors.membership.methods import MIN_NOVEL_TOKENS
from memlens.detectors.membership.openings import opening_of
from memlens.detectors.membership.tokens import Token
from memlens.findings.copies import Copy
from memlens.findings.finding import Finding, Place, Way
from memlens.findings.regeneration import Regeneration
from memlens.findings.secrets import Leak
from memlens.syntax.functions import Function
from memlens.syntax.ignores import ANY_CODE, is_a_reason
from memlens.syntax.regions import Region
from memlens.syntax.units import MIN_CHARACTERS, Unit

Status = Literal["flagged", "not_flagged", "too_short", "uncalibrated", "accepted"]
_LACKS_A_REASON = {
    "comment": "The ignore comment does not count: a denied copy needs a reason, and it has none.",
    "baseline": "The baseline entry does not count: a denied copy needs a reason, and it has none.",
}


@dataclass(frozen=True)
class Verdict:
    place: Place
    status: Status = "not_flagged"
    summary: str = ""
    score: float | None = None
    p_value: float | None = None
    findings: tuple[Finding, ...] = ()  # those that are open
    accepted: tuple[Finding, ...] = ()
    regeneration: Regeneration | None = None
    tokens: Sequence[Token] = ()  # these two are slow to find, so few verdicts have them
    age: Age | None = None
    is_private: bool = False  # the target is a fine-tune, so the code is nothing to search for
    read_to: int | None = None  # the last line that was scored, after an early exit
    first_score: float | None = None  # where an audit may exit early

    @property
    def region(self) -> Region:
        return self.place.region

    @property
    def unit(self) -> Unit | None:
        return self.region if isinstance(self.region, Unit) else None

    @property
    def function(self) -> Function | None:
        return self.region if isinstance(self.region, Function) else None

    @property
    def copy(self) -> Copy | None:
        found = (finding.evidence for finding in (*self.findings, *self.accepted))
        return next((evidence for evidence in found if isinstance(evidence, Copy)), None)

    @property
    def strength(self) -> tuple[int, bool, float]:
        return *max((f.strength for f in self.findings), default=(0, False)), self.score or 0

    @property
    def lines_to_search(self) -> list[Line]:
        if self.is_private or any(isinstance(f.evidence, Leak) for f in self.findings):
            return []
        return distinctive_lines(self.region, self.tokens)

    def accepting(self, reasons: Mapping[str, str]) -> "Verdict":
        """Accept the findings whose codes have a reason, in a comment or in `reasons`."""
        if not self.findings:
            return self
        ways: dict[Way, Mapping[str, str]] = {"comment": self.region.ignores, "baseline": reasons}

        def settled(finding: Finding) -> Finding:
            if finding.reason is not None:
                return finding
            for way, given in ways.items():
                for reason in (given[code] for code in (finding.code, ANY_CODE) if code in given):
                    if is_a_reason(reason) or not finding.is_denied_copy:
                        return replace(finding, reason=reason, settled_by=way, why_unsettled="")
                    finding = replace(finding, why_unsettled=_LACKS_A_REASON[way])
            return finding

        findings = [*map(settled, self.findings), *self.accepted]
        still_open = tuple(finding for finding in findings if finding.reason is None)
        sentences = [
            f.words.message if f in still_open else f"Accepted ({f.reason}). {f.words.message}"
            for f in findings
        ]
        return replace(
            self,
            status="flagged" if still_open else "accepted",
            summary=" ".join(sentences),
            findings=still_open,
            accepted=tuple(finding for finding in findings if finding.reason is not None),
        )


def scored(place: Place, unit: Unit, membership: MembershipDetector) -> Verdict | None:
    """Say what its score alone means, if that is known yet."""
    # Asked first, since an audit's thread may add the score at any moment.
    is_known = unit.is_too_short or unit.key in membership.scores.raw
    (score, p_value), test = membership.result(unit), membership.test.of(unit.kind)
    if score is None:
        return Verdict(place, "too_short", too_short(unit)) if is_known else None
    if p_value is None:
        return Verdict(place, "uncalibrated", test.uncalibrated_notice, score)
    summary = f"Not flagged: {rarity(p_value, unit.kind)}{test.method.by_name}."
    read_to = None
    if membership.is_partial(unit):
        read_to = unit.line_at(len(opening_of(unit.text) or ""))
        summary += f" The score is partial: it ends at line {read_to}."
    first = membership.first_score(unit)
    return Verdict(
        place, "not_flagged", summary, score, p_value, read_to=read_to, first_score=first
    )


def too_short(unit: Unit) -> str:
    if unit.is_too_short:
        why = f"it has {len(unit.text)} characters, and a score needs {MIN_CHARACTERS}"
    else:
        why = f"it has fewer than {MIN_NOVEL_TOKENS} tokens that are neither syntax nor repeats"
    return f"Too short to score: {why}."
