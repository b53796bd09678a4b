"""The membership detector: it flags a unit whose score is rare in unseen code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from memlens.base.progress import Progress, silent
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.detectors.membership.significance import WARNING_SHARE, MembershipTest
from memlens.detectors.membership.tokens import Token
from memlens.detectors.protocol import Need, Resources
from memlens.findings.evidence import HighScore
from memlens.findings.finding import Finding, Place
from memlens.findings.rules import MEMBERSHIP, Severity
from memlens.syntax.outline import Document
from memlens.syntax.units import Unit


@dataclass(frozen=True)
class Scores:
    """One method's results, by a unit's key. Tokens are large, so few are kept."""

    raw: dict[str, float | None] = field(default_factory=dict)
    tokens: dict[str, Sequence[Token]] = field(default_factory=dict)


class MembershipDetector:
    name = "membership"
    needs: Need = "model"

    def __init__(self, resources: Resources) -> None:
        assert resources.tracer
        settings, tracer = resources.settings, resources.tracer
        self.test = test = MembershipTest.find(tracer.models, settings.fpr, settings.method)
        self.scorer = MembershipScorer(tracer, rebuilt_ids=test.rebuilt_ids)
        self.scores: Scores = resources.results.setdefault(
            (test.method, test.rebuilt_ids), Scores()
        )

    def examine(self, documents: Sequence[Document], progress: Progress) -> None:
        units = (unit for document in documents for unit in document.outline.units)
        new = {u.key: u for u in units if u.is_scorable and u.key not in self.scores.raw}
        examined = self.scorer.examine(
            [u.snippet for u in new.values()], self.test.method, progress
        )
        for unit, scored in zip(new.values(), examined, strict=True):
            self.scores.raw[unit.key] = scored.score
            if (self.result(unit)[1] or 1) <= self.test.fpr:
                self.scores.tokens[unit.key] = scored.shown

    def findings(self, document: Document) -> Iterator[Finding]:
        test = self.test
        for unit in document.outline.units:
            if (p_value := self.result(unit)[1]) and p_value <= test.fpr:
                severity: Severity = "warning" if p_value <= test.fpr * WARNING_SHARE else "note"
                evidence = HighScore(
                    test.models.target.title, p_value, test.method.by_name, unit.kind
                )
                yield Finding(MEMBERSHIP, severity, Place.of(document, unit), evidence)

    def result(self, unit: Unit) -> tuple[float | None, float | None]:
        """Give the score that users see, and its p-value."""
        test = self.test.of(unit.kind)
        score = test.standardize(self.scores.raw.get(unit.key), unit.language.name)
        return score, test.p_value(score)

    def tokens(self, unit: Unit, progress: Progress = silent) -> Sequence[Token]:
        if unit.key not in self.scores.tokens:
            (scored,) = self.scorer.examine([unit.snippet], self.test.method, progress)
            self.scores.raw[unit.key] = scored.score if unit.is_scorable else None
            self.scores.tokens[unit.key] = scored.shown
        return self.scores.tokens[unit.key]
