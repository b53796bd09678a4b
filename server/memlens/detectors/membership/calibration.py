"""Scores of functions that a model cannot have seen, which turn any score into a p-value."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from memlens.base.errors import MemlensError
from memlens.detectors.membership.methods import DEFAULT, DEFAULTS, Components, Method
from memlens.detectors.membership.openings import OPENING
from memlens.detectors.membership.standardizing import Standardizers

MIN_FUNCTIONS = 19  # enough for a false-positive rate of 5%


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
        name, rows = self.component, self.observations
        if name != DEFAULT.component or not any(OPENING in o.components for o in rows):
            return None
        scores = ({name: o.components.get(OPENING, o.components[name])} for o in rows)
        cut = [Observation(o.project, o.language, o.length, next(scores)) for o in rows]
        return replace(self, observations=cut, blocks=())

    @property
    def score_version(self) -> int:
        return next(
            (v for v, m in DEFAULTS.items() if m.component == self.component), DEFAULT.version
        )

    @cached_property
    def standardizers(self) -> Standardizers:
        """Only the default is standardized. The published methods stay as they were published."""
        used = self.observations if self.component == DEFAULT.component else ()
        return Standardizers((o.language, o.project, o.components[self.component]) for o in used)

    def standardize(self, score: float, language: str) -> float:
        """The score that users see, and that `p_value` takes."""
        return self.standardizers.find(language).standardize(score)

    @cached_property
    def scores_by_project(self) -> Mapping[str, Sequence[float]]:
        scores = defaultdict(list)
        for o in self.observations:
            spread = self.standardizers.find(o.language, without=o.project)
            scores[o.project].append(spread.standardize(o.components[self.component]))
        return dict(scores)

    @cached_property
    def scores(self) -> list[float]:
        return sorted(score for scores in self.scores_by_project.values() for score in scores)

    @property
    def size(self) -> int:
        return len(self.observations)

    @property
    def smallest_fpr(self) -> float:
        return 1 / (self.size + 1)

    def p_value(self, value: float) -> float:
        at_least_as_high = self.size - bisect_left(self.scores, value)
        return (1 + at_least_as_high) / (self.size + 1)

    def require_resolution(self, fpr: float) -> None:
        if fpr < self.smallest_fpr:
            usable = math.ceil(self.smallest_fpr * 1e5) / 1e5
            raise MemlensError(
                f"An fpr of {fpr:g} is below 1/{self.size + 1:,}, the smallest p-value that a "
                f"calibration of {self.size:,} functions can give. Use an fpr of {usable:g} or "
                f"more, or calibrate on at least {math.ceil(1 / fpr) - 1:,} functions."
            )


def threshold(scores: Sequence[float], fpr: float) -> float:
    """Find the value above which a score has p <= fpr, among these sorted unseen scores."""
    allowed = int(fpr * (len(scores) + 1) + 1e-9)
    return scores[-allowed] if allowed else math.inf
