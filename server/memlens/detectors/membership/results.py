"""What the models have said of each unit, and the score and p-value that follow from it."""

from collections.abc import Sequence
from typing import NamedTuple

from memlens.base.bounded import Bounded
from memlens.detectors.membership import cascade, openings
from memlens.detectors.membership.restoring import Restored
from memlens.detectors.membership.significance import MembershipTest
from memlens.detectors.membership.tokens import Token
from memlens.syntax.units import Unit

# Results are kept for this many units. Each is more than one slice of an audit has.
_KEPT_SCORES = 200_000
_KEPT_TOKENS = 20_000


class Scores:
    """One method's results, by a unit's key."""

    def __init__(self) -> None:
        self.raw: Bounded[str, float | None] = Bounded(_KEPT_SCORES)
        self.openings: Bounded[str, float | None] = Bounded(_KEPT_SCORES)
        # Where the cascade stopped: the references that had read it, and the score by then.
        self.stopped: Bounded[str, tuple[int, float]] = Bounded(_KEPT_SCORES)
        self.restored: Bounded[str, Restored] = Bounded(_KEPT_SCORES)
        self.tokens_of_flags: Bounded[str, Sequence[Token]] = Bounded(_KEPT_TOKENS)
        self.tokens: dict[str, Sequence[Token]] = {}  # of open units, which the editor keeps


class Result(NamedTuple):
    """The score that users see, and its p-value."""

    value: float | None
    p_value: float | None
    is_partial: bool = False  # it is of an opening, or the cascade stopped, and that is enough
    references_read: int | None = None
    is_restored: bool = False


class Results:
    """Holds scores against a test. An audit that `exits_early` is content with partial ones."""

    def __init__(self, scores: Scores, test: MembershipTest, *, exits_early: bool) -> None:
        self._scores, self._test, self._exits_early = scores, test, exits_early

    def first_pass(self, unit: Unit) -> MembershipTest | None:
        """Give the test for its opening, if it may be left before the end."""
        test = self._test.of(unit.kind)
        return (
            test.first_pass if self._exits_early and test.vouches_for(unit.language.name) else None
        )

    def opening(self, unit: Unit) -> str | None:
        return openings.opening_of(unit.text) if self.first_pass(unit) else None

    def after(self, unit: Unit, references: int, score: float | None) -> Result | None:
        """Give its result if the cascade may stop at this score."""
        stage = self._test.of(unit.kind).stages.get(references)
        if not (self.first_pass(unit) and stage):
            return None
        value = stage.standardize(score, unit.language.name)
        p_value, is_long = stage.p_value(value), bool(self.opening(unit))
        if p_value is None or cascade.goes_on(p_value, self._test.fpr, is_opening=is_long):
            return None
        return Result(value, p_value, True, references)

    def partial(self, unit: Unit) -> Result | None:
        """Give its result, if it has no full score and needs none."""
        if unit.key in self._scores.raw or not (test := self.first_pass(unit)):
            return None
        if (stopped := self._scores.stopped.get(unit.key)) and (
            result := self.after(unit, *stopped)
        ):
            return result
        value = test.standardize(self._scores.openings.get(unit.key), unit.language.name)
        if (p_value := test.p_value(value)) is None or openings.goes_on(p_value, test.fpr):
            return None
        return Result(value, p_value, True)

    def first_score(self, unit: Unit) -> float | None:
        """Give its score before any choice to read on, which is fair to average over units."""
        if (test := self.first_pass(unit)) is None:
            return None
        if (stopped := self._scores.stopped.get(unit.key)) and (
            result := self.after(unit, *stopped)
        ):
            return result.value
        if (score := self._scores.openings.get(unit.key)) is None:
            score = self._scores.raw.get(unit.key)
            test = self._test.of(unit.kind) if self.opening(unit) else test
        return test.standardize(score, unit.language.name)

    def of(self, unit: Unit, *, restores: bool) -> Result:
        """Where names are restored, one test holds for both scores, even before the second."""
        language, test = unit.language.name, self._test.of(unit.kind)
        if restores and test.restoring:
            test = test.restoring
        value = test.standardize(self._scores.raw.get(unit.key), language)
        written = self.partial(unit) or Result(value, test.p_value(value, language))
        restored = self._scores.restored.get(unit.key) if restores else None
        if not (restored and restored.score is not None and test.calibration and written.p_value):
            return written
        value = test.calibration.standardize_restored(restored.score, language)
        p_value = test.p_value(value, language)
        if p_value is None or p_value > test.fpr or p_value >= written.p_value:
            return written
        # Where the written text is flagged too, it is the better evidence.
        is_restored = bool(restored.names) and written.p_value > test.fpr
        return Result(value, p_value, is_restored=is_restored)
