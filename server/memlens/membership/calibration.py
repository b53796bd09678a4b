"""Scores of functions that a model cannot have seen, which turn any score into a p-value."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memlens.errors import MemlensError
from memlens.membership.methods import DEFAULT, Components, Method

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

    def of(self, method: Method) -> "Calibration | None":
        """None where it was made without this method."""
        scored = [o for o in self.observations if method.component in o.components]
        return Calibration(self.identities, scored, method.component) if scored else None

    @cached_property
    def _scores(self) -> list[float]:
        return sorted(observation.components[self.component] for observation in self.observations)

    @property
    def size(self) -> int:
        return len(self.observations)

    @property
    def smallest_fpr(self) -> float:
        return 1 / (self.size + 1)

    def p_value(self, value: float) -> float:
        at_least_as_high = self.size - bisect_left(self._scores, value)
        return (1 + at_least_as_high) / (self.size + 1)

    def require_resolution(self, fpr: float) -> None:
        if fpr < self.smallest_fpr:
            usable = math.ceil(self.smallest_fpr * 1e5) / 1e5
            raise MemlensError(
                f"An fpr of {fpr:g} is below 1/{self.size + 1:,}, the smallest p-value that a "
                f"calibration of {self.size:,} functions can give. Use an fpr of {usable:g} or "
                f"more, or calibrate on at least {math.ceil(1 / fpr) - 1:,} functions."
            )
