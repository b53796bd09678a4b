"""Whether two runs differ: Mann-Whitney U, with Bonferroni's correction and an effect size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from scipy.stats import mannwhitneyu

from memlens.studies.sensitivity.measures import MEASURES, Series

ALPHA = 0.05


@dataclass(frozen=True)
class Comparison:
    measure: str
    first: str
    second: str
    u: float
    p_value: float
    p_adjusted: float
    effect_size: float  # rank-biserial correlation: 1 if all of the first are higher, -1 if lower
    auroc: float  # the chance that an item of the first is higher than one of the second

    @property
    def is_significant(self) -> bool:
        return self.p_adjusted < ALPHA


def compare(series: Sequence[Series]) -> list[Comparison]:
    """Two models on one data set, and two data sets on one model."""
    tests = [
        (measure, one, other)
        for one, other in combinations(series, 2)
        for measure in MEASURES
        if (one.model == other.model or one.data == other.data)
        and one.values(measure)
        and other.values(measure)
    ]
    found = []
    for measure, one, other in tests:
        left, right = one.values(measure), other.values(measure)
        u, p_value = map(float, mannwhitneyu(left, right))
        p_value = 1.0 if math.isnan(p_value) else p_value  # every value is the same
        auroc, adjusted = u / (len(left) * len(right)), min(1.0, p_value * len(tests))
        found.append(
            Comparison(measure, one.title, other.title, u, p_value, adjusted, 2 * auroc - 1, auroc)
        )
    return found
