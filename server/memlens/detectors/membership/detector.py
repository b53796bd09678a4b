"""The membership detector: it flags a function whose score is rare in unseen code."""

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
from memlens.syntax.functions import Function
from memlens.syntax.outline import Document


@dataclass(frozen=True)
class Scores:
    """One method's results, by a function's key. Tokens are large, so few are kept."""

    raw: dict[str, float | None] = field(default_factory=dict)
    tokens: dict[str, Sequence[Token]] = field(default_factory=dict)


class MembershipDetector:
    needs: Need = "model"

    def __init__(self, resources: Resources) -> None:
        assert resources.tracer
        settings, self.scorer = resources.settings, MembershipScorer(resources.tracer)
        self.test = MembershipTest.find(self.scorer.models, settings.fpr, settings.method)
        self.scores: Scores = resources.results.setdefault(self.test.method, Scores())

    def examine(self, documents: Sequence[Document], progress: Progress) -> None:
        functions = (f for document in documents for f in document.outline.functions)
        new = {f.key: f for f in functions if f.is_scorable and f.key not in self.scores.raw}
        examined = self.scorer.examine(
            [f.snippet for f in new.values()], self.test.method, progress
        )
        for function, scored in zip(new.values(), examined, strict=True):
            self.scores.raw[function.key] = scored.score
            if (self.result(function)[1] or 1) <= self.test.fpr:
                self.scores.tokens[function.key] = scored.tokens

    def findings(self, document: Document) -> Iterator[Finding]:
        test = self.test
        for function in document.outline.functions:
            if (p_value := self.result(function)[1]) and p_value <= test.fpr:
                severity: Severity = "warning" if p_value <= test.fpr * WARNING_SHARE else "note"
                evidence = HighScore(test.models.target.title, p_value, test.method.by_name)
                yield Finding(MEMBERSHIP, severity, Place.of(document, function), evidence)

    def result(self, function: Function) -> tuple[float | None, float | None]:
        """Give the score that users see, and its p-value."""
        score = self.test.standardize(self.scores.raw.get(function.key), function.language.name)
        return score, self.test.p_value(score)

    def tokens(self, function: Function, progress: Progress = silent) -> Sequence[Token]:
        if function.key not in self.scores.tokens:
            (scored,) = self.scorer.examine([function.snippet], self.test.method, progress)
            self.scores.raw[function.key] = scored.score if function.is_scorable else None
            self.scores.tokens[function.key] = scored.tokens
        return self.scores.tokens[function.key]
