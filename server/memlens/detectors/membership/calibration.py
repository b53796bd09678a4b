"""Scores of functions that a model cannot have seen, which turn any score into a p-value."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from memlens.base.errors import MemlensError
from memlens.detectors.membership import cascade, openings
from memlens.detectors.membership.methods import DEFAULT, DEFAULTS, Components, Method
from memlens.detectors.membership.openings import DEFAULT_FPR, OPENING
from memlens.detectors.membership.restoring import NO_SCORE, RESTORED
from memlens.detectors.membership.standardizing import Standardizers

MIN_FUNCTIONS = 19  # enough for a false-positive rate of 5%
# To vouch for a language takes so many of its units, or at a higher fpr fewer in proportion.
_MIN_UNITS_OF_A_LANGUAGE = 50
# In standard deviations. It leaves most of the false-positive rate to the score as written.
_RESTORED_HANDICAP = 0.3
AUDITED = "audited"  # a score that is standardized already


@dataclass(frozen=True)
class Observation:
    project: str
    language: str
    length: int
    components: Components


@dataclass(frozen=True)
class Calibration:
    identities: tuple[str, ...]  # the target's, then each reference's
    observations: Sequence[Observation]
    component: str = DEFAULT.component  # the one that p-values are for
    blocks: Sequence[Observation] = field(default_factory=list)  # `observations` are functions
    rebuilt_ids: bool = False  # made with the tokenizers as transformers rebuilds them
    by_language: bool = False  # its rate holds in each language, and it judges only those it knows
    restores: bool = False  # each function counts by the higher of its two scores

    def of(self, method: Method) -> "Calibration | None":
        """None where it was made without this method."""
        scored, blocks = (
            [o for o in own if method.component in o.components]
            for own in (self.observations, self.blocks)
        )
        own = replace(self, observations=scored, component=method.component, blocks=blocks)
        return own if scored else None

    @cached_property
    def first_pass(self) -> "Calibration | None":
        """The same units, each long one by its opening. None where it holds no openings."""
        if not self._has(OPENING):
            return None
        return self._scored_by(lambda o: o.components.get(OPENING, o.components[self.component]))

    @cached_property
    def stages(self) -> Mapping[int, "Calibration"]:
        """The same units, by how many references have read them: see `cascade`."""
        names = {n: cascade.stage_name(n) for n in range(1, len(self.identities) - 1)}
        if not (self.first_pass and all(map(self._has, names.values()))):
            return {}
        return {n: self._scored_by(_component(name)) for n, name in names.items()}

    def as_audited(self, fpr: float) -> "Calibration | None":
        """The same units, each by the standardized score that an audit's first pass leaves."""
        if not self.stages:
            return self.first_pass
        return self._scored_by(lambda o: self.after_first_pass(o, fpr)[0], AUDITED)

    def after_first_pass(self, o: Observation, fpr: float) -> tuple[float, bool]:
        """Give the score that an audit's first pass leaves for a unit, and whether that is all."""
        is_long, first_pass = OPENING in o.components, self.first_pass or self
        for references, stage in self.stages.items():
            if (score := o.components.get(cascade.stage_name(references))) is not None:
                value = stage.held_out(score, o)
                if not cascade.goes_on(stage.p_value(value), fpr, is_opening=is_long):
                    return value, True
        value = first_pass.held_out(o.components.get(OPENING, o.components[self.component]), o)
        return value, is_long and not openings.goes_on(first_pass.p_value(value), fpr)

    @cached_property
    def restoring(self) -> "Calibration | None":
        """The same, for a run that also restores names. None where it was made without that."""
        return replace(self, restores=True) if self._has(RESTORED) else None

    def _has(self, name: str) -> bool:
        is_default = self.component == DEFAULT.component
        return is_default and any(name in o.components for o in self.observations)

    def _scored_by(
        self, score_of: Callable[[Observation], float | None], name: str = DEFAULT.component
    ) -> "Calibration":
        rows = [
            Observation(o.project, o.language, o.length, {name: score})
            for o in self.observations
            if (score := score_of(o)) is not None
        ]
        return replace(self, observations=rows, component=name, blocks=())

    @property
    def score_version(self) -> int:
        return next(
            (v for v, m in DEFAULTS.items() if m.component == self.component), DEFAULT.version
        )

    @cached_property
    def standardizers(self) -> Standardizers:
        """Only the default is standardized. The published methods stay as they were published."""
        return self._standardizers(self.component if self.component == DEFAULT.component else "")

    @cached_property
    def _restored_standardizers(self) -> Standardizers:
        return self._standardizers(RESTORED)

    def _standardizers(self, name: str) -> Standardizers:
        scores = ((o, o.components.get(name, NO_SCORE)) for o in self.observations)
        rows = ((o.language, o.project, score) for o, score in scores if score > NO_SCORE)
        return Standardizers(rows, is_eager=self.by_language)

    def standardize(self, score: float, language: str) -> float:
        """The score that users see, and that `p_value` takes."""
        return self.standardizers.find(language).standardize(score)

    def standardize_restored(
        self, score: float, language: str, without: str | None = None
    ) -> float:
        """Put a score under restored names on the scale of those as written."""
        spread = self._restored_standardizers.find(language, without)
        return spread.standardize(score) - _RESTORED_HANDICAP * bool(self._restored_standardizers)

    def held_out(self, score: float, o: Observation) -> float:
        """Standardize one of its own units' scores without that project, as a new one would be."""
        return self.standardizers.find(o.language, without=o.project).standardize(score)

    @cached_property
    def _values(self) -> list[tuple[Observation, float]]:
        """Each unit that counts, with the score that users would see."""
        values = [(o, self.held_out(o.components[self.component], o)) for o in self.observations]
        if not self.restores:
            return values
        return [
            (
                o,
                max(
                    value, self.standardize_restored(o.components[RESTORED], o.language, o.project)
                ),
            )
            for o, value in values
            if RESTORED in o.components
        ]

    @cached_property
    def scores_by_project(self) -> Mapping[str, Sequence[float]]:
        scores = defaultdict(list)
        for o, value in self._values:
            scores[o.project].append(value)
        return dict(scores)

    @cached_property
    def _scores_by_language(self) -> Mapping[str, Sequence[float]]:
        scores = defaultdict(list)
        for o, value in sorted(self._values, key=lambda pair: pair[1]):
            scores[o.language].append(value)
        return dict(scores)

    @cached_property
    def scores(self) -> list[float]:
        return sorted(value for _, value in self._values)

    @property
    def size(self) -> int:
        return len(self.scores if self.restores else self.observations)

    @property
    def smallest_fpr(self) -> float:
        return 1 / (self.size + 1)

    def p_value(self, value: float, language: str | None = None) -> float:
        """Give how often unseen code scores this high: all of it, or this language's if more."""
        p_value = (1 + self.size - bisect_left(self.scores, value)) / (self.size + 1)
        if self.by_language and (own := self._scores_by_language.get(language or "")):
            return max(p_value, (len(own) - bisect_left(own, value)) / len(own))
        return p_value

    def vouches_for(self, language: str, fpr: float) -> bool:
        if not self.by_language:
            return True
        return len(self._scores_by_language.get(language, ())) >= units_to_vouch(fpr)

    def require_resolution(self, fpr: float) -> None:
        if fpr < self.smallest_fpr:
            usable = math.ceil(self.smallest_fpr * 1e5) / 1e5
            raise MemlensError(
                f"An fpr of {fpr:g} is below 1/{self.size + 1:,}, the smallest p-value that a "
                f"calibration of {self.size:,} functions can give. Use an fpr of {usable:g} or "
                f"more, or calibrate on at least {math.ceil(1 / fpr) - 1:,} functions."
            )


def units_to_vouch(fpr: float) -> int:
    return math.ceil(_MIN_UNITS_OF_A_LANGUAGE * min(1, DEFAULT_FPR / fpr) - 1e-9)


def _component(name: str) -> Callable[[Observation], float | None]:
    return lambda observation: observation.components.get(name)


def threshold(scores: Sequence[float], fpr: float) -> float:
    """Find the value above which a score has p <= fpr, among these sorted unseen scores."""
    allowed = int(fpr * (len(scores) + 1) + 1e-9)
    return scores[-allowed] if allowed else math.inf
