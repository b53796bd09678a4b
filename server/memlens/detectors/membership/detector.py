"""The membership detector: it flags a unit whose score is rare in unseen code."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from memlens.base.progress import Progress, part_of, silent
from memlens.base.sequences import batches
from memlens.detectors.membership.openings import goes_on, opening_of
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
    openings: dict[str, float | None] = field(default_factory=dict)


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
        self.exits_early = not settings.full_scores

    def examine(
        self, documents: Sequence[Document], progress: Progress, in_full: Container[str] = ()
    ) -> None:
        """Score the units. Those whose keys are `in_full` get no early exit."""
        units = [unit for document in documents for unit in document.outline.units]
        self.score(units, in_full, progress, keep=True)

    def score(
        self,
        units: Sequence[Unit],
        in_full: Container[str] = (),
        progress: Progress = silent,
        *,
        keep: bool = False,
    ) -> None:
        """Score the units that have no score yet, and with `keep` hold the tokens of flags."""
        new = self._new(units)
        done, total = 0, sum(len(unit.text) for unit in new)
        for group in self._groups(new):
            size = sum(len(unit.text) for unit in group)
            self._score_group(group, in_full, part_of(progress, done / total, size / total), keep)
            done += size

    def _groups(self, units: Sequence[Unit]) -> Iterator[Sequence[Unit]]:
        """Split units into runs whose openings the host can hold until their texts follow."""
        tracer = self.scorer.tracer
        while units:  # the first answer may change both the size and `can_alternate`
            runs = batches(units, tracer.request_characters, self._opening_size)
            yield (group := next(runs) if tracer.can_alternate else units)
            units = units[len(group) :]

    def _score_group(
        self, units: Sequence[Unit], in_full: Container[str], progress: Progress, keep: bool
    ) -> None:
        known, method = self.scores.openings, self.test.method
        openings = {
            unit.key: replace(unit.snippet, text=text)
            for unit in units
            if unit.key not in known and unit.key not in in_full and (text := self._opening(unit))
        }
        first = sum(len(opening.text) for opening in openings.values())
        share = first / (first + sum(self._opening_size(u) or len(u.text) for u in units))
        examined = self.scorer.recall(
            [*openings.values()], method, part_of(progress, 0, share), are_openings=True
        )
        known.update(zip(openings, [scored.score for scored in examined], strict=True))
        rest = [unit for unit in units if unit.key in in_full or not self.is_partial(unit)]
        snippets, progress = [unit.snippet for unit in rest], part_of(progress, share, 1 - share)
        recalled = []
        for unit, scored in zip(rest, self.scorer.recall(snippets, method, progress), strict=True):
            self.scores.raw[unit.key] = scored.score
            if keep and (self.result(unit)[1] or 1) <= self.test.fpr:
                if scored.tokens:
                    self.scores.tokens[unit.key] = scored.shown
                else:
                    recalled.append(unit)
        examined = self.scorer.examine([unit.snippet for unit in recalled], method)
        self.scores.tokens.update(
            zip([u.key for u in recalled], [s.shown for s in examined], strict=True)
        )

    def _new(self, units: Iterable[Unit]) -> list[Unit]:
        """Give one of each text that has no full score."""
        new = {u.key: u for u in units if u.is_scorable and u.key not in self.scores.raw}
        return [*new.values()]

    def _first_pass(self, unit: Unit) -> MembershipTest | None:
        return self.test.of(unit.kind).first_pass if self.exits_early else None

    def _opening(self, unit: Unit) -> str | None:
        return opening_of(unit.text) if self._first_pass(unit) else None

    def _opening_size(self, unit: Unit) -> int:
        return len(self._opening(unit) or "")

    def is_partial(self, unit: Unit) -> bool:
        """Whether its opening alone has been scored, and is enough."""
        if unit.key in self.scores.raw or not (test := self._first_pass(unit)):
            return False
        p_value = test.p_value(self.first_score(unit))
        return p_value is not None and not goes_on(p_value, test.fpr)

    def first_score(self, unit: Unit) -> float | None:
        """Give its score before any choice to read on, which is fair to average over units."""
        if (test := self._first_pass(unit)) is None:
            return None
        if (score := self.scores.openings.get(unit.key)) is None:
            score = self.scores.raw.get(unit.key)
            test = self.test.of(unit.kind) if opening_of(unit.text) else test
        return test.standardize(score, unit.language.name)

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
        if test.first_pass and self.is_partial(unit):
            return (score := self.first_score(unit)), test.first_pass.p_value(score)
        score = test.standardize(self.scores.raw.get(unit.key), unit.language.name)
        return score, test.p_value(score)

    def tokens(self, unit: Unit, progress: Progress = silent) -> Sequence[Token]:
        if unit.key not in self.scores.tokens:
            (scored,) = self.scorer.examine([unit.snippet], self.test.method, progress)
            self.scores.raw[unit.key] = scored.score if unit.is_scorable else None
            self.scores.tokens[unit.key] = scored.shown
        return self.scores.tokens[unit.key]
