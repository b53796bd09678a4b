"""A verdict on a whole project, against how much unseen projects differ from each other.

Functions in a project are alike. A test that took them as independent would find most large
unseen projects guilty, since each has a level of its own.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Literal

from memlens.detectors.membership.calibration import Calibration
from memlens.detectors.membership.standardizing import Standardizer

LEVEL = 0.05
MIN_PROJECTS = 19  # the fewest that can give a p-value of LEVEL
MIN_FUNCTIONS = 20


@dataclass(frozen=True)
class ProjectVerdict:
    verdict: Literal["evidence_of_training", "none_found", "inconclusive"]
    reason: str
    functions: int
    unseen_projects: int
    score: float | None = None
    p_value: float | None = None

    @property
    def sentence(self) -> str:
        title = {"none_found": "no evidence of training found"}.get(self.verdict, self.verdict)
        return f"Workspace: {title.replace('_', ' ')}. {self.reason}"


def judge_project(scores: Sequence[float], calibration: Calibration | None) -> ProjectVerdict:
    """`scores` are those of distinct functions, standardized by this calibration."""
    projects = calibration.scores_by_project.values() if calibration else []
    unseen = [own for own in projects if len(own) >= MIN_FUNCTIONS]
    counts = len(scores), len(unseen)
    if len(unseen) < MIN_PROJECTS:
        reason = (
            f"A verdict needs a calibration with {MIN_PROJECTS} projects of {MIN_FUNCTIONS} "
            f"functions or more, and there {'is' if len(unseen) == 1 else 'are'} {len(unseen)}."
        )
        return ProjectVerdict("inconclusive", reason, *counts)
    if len(scores) < MIN_FUNCTIONS:
        reason = f"A verdict needs {MIN_FUNCTIONS} distinct scored functions, not {len(scores)}."
        return ProjectVerdict("inconclusive", reason, *counts)
    mean = fmean(scores)
    as_high = sum(_chance_of_reaching(mean, len(scores), own) for own in unseen)
    p_value = (1 + as_high) / (len(unseen) + 1)
    above = sum(mean > fmean(own) for own in unseen)
    share = "all" if above == len(unseen) else f"{above} of"
    reason = (
        f"On average its {len(scores):,} functions score above {share} {len(unseen)} "
        f"unseen projects (p = {p_value:.2g})."
    )
    if p_value <= LEVEL:
        reason += f" Up to 1 in {1 / LEVEL:.0f} unseen projects gets this verdict by chance."
        return ProjectVerdict("evidence_of_training", reason, *counts, mean, p_value)
    reason += " That does not rule training out, least of all for a part of it."
    return ProjectVerdict("none_found", reason, *counts, mean, p_value)


def _chance_of_reaching(mean: float, size: int, scores: Sequence[float]) -> float:
    """That `size` of these functions average this much. A few vary more than a whole project."""
    spread = Standardizer.of(scores)
    if size >= len(scores):
        return float(spread.mean >= mean)
    error = spread.deviation * math.sqrt((len(scores) - size) / (size * (len(scores) - 1)))
    return 1 - NormalDist(spread.mean, error).cdf(mean)
