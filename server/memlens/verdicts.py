"""From a function's score to what a user is told about it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from memlens.functional.records import Regeneration
from memlens.membership.methods import DEFAULT, FIRST_DEFAULT, MIN_NOVEL_TOKENS, Method
from memlens.membership.projects import ProjectVerdict, judge_project
from memlens.membership.store import Stored, find_calibration
from memlens.model.resolve import Pair
from memlens.syntax.functions import MIN_CHARACTERS, Function
from memlens.syntax.ignores import ANY_CODE
from memlens.syntax.languages import TITLES

Status = Literal["flagged", "not_flagged", "too_short", "uncalibrated", "accepted"]
Severity = Literal["note", "warning"]
# A baseline's reasons for a function, by finding code. Asked only when there is a finding.
Acceptances = Callable[[Function], Mapping[str, str]]

MEMBERSHIP, VERBATIM, FUNCTIONAL = "membership", "verbatim", "functional"
WARNING_SHARE = 0.1  # of fpr
CAVEAT = (
    "A flag is a lead, not proof of training. It names no source or licence, and its error rate "
    "does not hold for code that this same model wrote."
)


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    certainty: str | None = None  # of a functional finding: likely or confirmed
    reason: str | None = None  # why it was accepted


@dataclass(frozen=True)
class Verdict:
    function: Function
    status: Status
    summary: str
    score: float | None = None
    p_value: float | None = None
    findings: tuple[Finding, ...] = ()
    accepted: tuple[Finding, ...] = ()
    regeneration: Regeneration | None = None

    @property
    def has_membership_finding(self) -> bool:
        return any(finding.code == MEMBERSHIP for finding in self.findings)

    @property
    def strength(self) -> tuple[bool, bool, float]:
        """Code that the model writes back is stronger evidence than any score."""
        written_back = [finding for finding in self.findings if finding.code != MEMBERSHIP]
        return (
            any(f.severity == "warning" for f in written_back),
            bool(written_back),
            self.score or 0,
        )

    def accepting(self, reasons: Mapping[str, str]) -> "Verdict":
        """`reasons` are by finding code."""
        if not self.findings:
            return self
        findings = [
            replace(f, reason=reasons.get(f.code, reasons.get(ANY_CODE))) for f in self.findings
        ]
        findings += self.accepted
        still_open = tuple(finding for finding in findings if finding.reason is None)
        sentences = [
            f.message if f in still_open else f"Accepted ({f.reason}). {f.message}"
            for f in findings
        ]
        return replace(
            self,
            status="flagged" if still_open else "accepted",
            summary=" ".join(sentences),
            findings=still_open,
            accepted=tuple(finding for finding in findings if finding.reason is not None),
        )

    def brief(self, finding: Finding) -> str:
        if finding.code == MEMBERSHIP:
            return rarity(self.p_value or 1)
        if finding.code == VERBATIM:
            return "the model writes it back, word for word or nearly"
        return f"the model writes its logic back in other words ({finding.certainty})"


def rarity(p_value: float) -> str:
    if p_value > 0.2:
        return f"about {p_value:.0%} of unseen functions score this high"
    return f"about 1 in {one_in(p_value)} unseen functions scores this high"


def one_in(p_value: float) -> str:
    """Two figures are all that a calibration can vouch for."""
    return f"{round(float(f'{1 / p_value:.2g}')):,}"


def too_short(function: Function) -> Verdict:
    if function.is_too_short:
        why = f"it has {len(function.text)} characters, and a score needs {MIN_CHARACTERS}"
    else:
        why = f"it has fewer than {MIN_NOVEL_TOKENS} tokens that are neither syntax nor repeats"
    return Verdict(function, "too_short", f"Too short to score: {why}.")


@dataclass(frozen=True)
class Judge:
    """Holds one method's scores against one calibration, at one false-positive rate."""

    pair: Pair
    stored: Stored | None
    fpr: float
    method: Method = DEFAULT
    lacks_method: bool = False  # there is a calibration, made without this method

    @classmethod
    def find(cls, pair: Pair, method: Method, fpr: float) -> "Judge":
        whole = find_calibration(pair.identities)
        if whole and method == DEFAULT and whole.calibration.score_version == FIRST_DEFAULT.version:
            method = FIRST_DEFAULT
        stored = whole.of(method) if whole else None
        return cls(pair, stored, fpr, method, lacks_method=bool(whole and not stored))

    def __post_init__(self) -> None:
        if self.stored:
            self.stored.calibration.require_resolution(self.fpr)

    def verdict(
        self,
        function: Function,
        score: float | None,
        accepted: Acceptances,
        regeneration: Regeneration | None = None,
    ) -> Verdict:
        """`score` is the method's own. The verdict has it as users see it."""
        shown = self.standardize(score, function.language.name)
        verdict = replace(self._membership(function, shown), regeneration=regeneration)
        findings = (*self._written_back(regeneration), *verdict.findings)
        if not findings:
            return verdict
        return replace(verdict, findings=findings).accepting(
            {**accepted(function), **function.ignores}
        )

    def standardize(self, score: float | None, language: str) -> float | None:
        if score is None or not self.stored:
            return score
        return self.stored.calibration.standardize(score, language)

    @property
    def formula(self) -> str:
        """Completes "The score is ..."."""
        if not (self.stored and self.stored.calibration.spreads):
            return self.method.formula
        return f"{self.method.formula}, in standard deviations above unseen code in its language"

    def project(self, verdicts: Iterable[Verdict]) -> ProjectVerdict:
        """Accepted functions count too, and a repeated one counts once."""
        scores = {v.function.key: v.score for v in verdicts if v.score is not None}
        calibration = self.stored.calibration if self.stored else None
        return judge_project(list(scores.values()), calibration)

    def p_value(self, score: float | None) -> float | None:
        return None if score is None or not self.stored else self.stored.calibration.p_value(score)

    def _membership(self, function: Function, score: float | None) -> Verdict:
        if score is None:
            return too_short(function)
        if (p_value := self.p_value(score)) is None:
            return Verdict(function, "uncalibrated", self.uncalibrated_notice, score)
        how_rare = rarity(p_value) + ("" if self.method.is_default else f" by {self.method.name}")
        if p_value > self.fpr:
            summary = f"Not flagged: {how_rare}."
            return Verdict(function, "not_flagged", summary, score, p_value)
        severity: Severity = "warning" if p_value <= self.fpr * WARNING_SHARE else "note"
        message = f"{self.pair.target.title} may have memorized this function: {how_rare}."
        finding = Finding(MEMBERSHIP, severity, message)
        return Verdict(function, "flagged", message, score, p_value, findings=(finding,))

    def _written_back(self, regeneration: Regeneration | None) -> list[Finding]:
        best = regeneration.best if regeneration else None
        if best is None or best.outcome == "none":
            return []
        references = " or ".join(reference.title for reference in self.pair.references)
        others = f"{references} does not" if len(self.pair.references) == 1 else "no reference does"
        target, how = self.pair.target.title, f"from its signature, and {others}"
        doubt = ""
        if not self.pair.is_fine_tune:
            doubt = f" {references} may have seen this code too, and be too small to recall it."
        if best.outcome == VERBATIM:
            message = f"{target} writes this function back {how}.{doubt}"
            return [Finding(VERBATIM, "warning", message)]
        message = (
            f"{target} writes this function's logic back in other words {how} "
            f"({best.outcome}: {best.reason}).{doubt}"
        )
        severity: Severity = "warning" if best.outcome == "confirmed" else "note"
        return [Finding(FUNCTIONAL, severity, message, best.outcome)]

    def expected_by_chance(self, scored: int) -> float:
        return scored * self.fpr if self.stored else 0.0

    def headline(self, flagged: int, scored: int) -> str:
        if self.stored is None:
            scope = f" for {self.method.name}" if self.lacks_method else ""
            return f"{scored:,} scored, none judged: the models are not calibrated{scope}."
        functions = "function" if scored == 1 else "functions"
        expected = self.expected_by_chance(scored)
        return (
            f"{flagged:,} of {scored:,} scored {functions} flagged; "
            f"{expected:,.{2 if expected < 1 else 1}f} expected by chance."
        )

    @property
    def uncalibrated_notice(self) -> str:
        name = self.method.name
        scope = f" for {name}" if self.lacks_method else ""
        flag = f" --method {name}" if self.method.is_slow else ""
        return (
            f"{self.pair.target.title} is not calibrated{scope}, so no score can be flagged. "
            f"Run `memlens calibrate{flag}` with the same model and references."
        )

    def blind_spots(self, languages: set[str]) -> str:
        """What a function without a flag may still be."""
        target = self.pair.target
        cutoff = f"data ends in {target.cutoff}" if target.cutoff else "cutoff is not known"
        detection = self.stored.detection if self.stored else None
        if not self.method.is_default:
            rate = f"`memlens evaluate` measures how much memorized code {self.method.name} finds."
        elif detection is None:
            rate = "How much memorized code this calibration finds has not been measured."
        else:
            known = [name for name in TITLES if name in languages & detection.languages.keys()]
            rates = ", ".join(f"{TITLES[name]} {detection.languages[name]:.0%}" for name in known)
            rate = (
                f"At a false-positive rate of {detection.fpr:.0%} it finds {detection.overall:.0%} "
                f"of widely copied functions{f' ({rates})' if rates else ''}."
            )
        return (
            f"Not flagged does not mean original. {target.title}'s training {cutoff}, and it "
            f"says nothing about what another model learned. {rate}"
        )
