"""Shares of flagged functions, averaged over projects, with intervals from resampling projects."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memlens.membership.calibration import Observation

Scores = NDArray[np.float64]

_RESAMPLES = 2_000


@dataclass(frozen=True)
class Rate:
    value: float
    draws: Scores  # the same figure in each resample of the projects
    functions: int
    projects: int

    def __str__(self) -> str:
        if self.projects < 2:
            return f"{self.value:.1%}"
        low, high = np.quantile(self.draws, [0.025, 0.975])
        return f"{self.value:.1%} ({100 * low:.1f} to {100 * high:.1f})"

    def __sub__(self, other: "Rate") -> "Rate":
        return Rate(
            self.value - other.value, self.draws - other.draws, self.functions, self.projects
        )


def threshold(unseen: Scores, fpr: float) -> float:
    """A score has p <= fpr exactly when it is above this."""
    allowed = int(fpr * (len(unseen) + 1) + 1e-9)
    return float(np.sort(unseen)[-allowed]) if allowed else np.inf


class Trial:
    """One method, calibrated on the unseen projects. Resamples are paired between trials."""

    def __init__(self, unseen: Sequence[Observation], component: str, fpr: float) -> None:
        self._component = component
        projects = self._by_project(unseen)
        pools = list(projects.values())
        self._threshold = threshold(np.concatenate(pools), fpr)
        self._without = {
            name: threshold(np.concatenate([s for n, s in projects.items() if n != name]), fpr)
            for name in projects
        }
        picks = np.random.default_rng(0).integers(len(pools), size=(_RESAMPLES, len(pools)))
        self._resampled = np.array(
            [threshold(np.concatenate([pools[i] for i in pick]), fpr) for pick in picks]
        )

    def false_positives(self, unseen: Iterable[Observation]) -> Rate:
        """Each project is judged by a calibration without it."""
        projects = self._by_project(unseen)
        shares = np.array([np.mean(s > self._without[name]) for name, s in projects.items()])
        return _rate(projects, shares, np.tile(shares, (_RESAMPLES, 1)))

    def detection(self, others: Iterable[Observation]) -> Rate:
        """The interval also resamples the calibration's projects, which moves the threshold."""
        projects = self._by_project(others)
        shares = np.array([np.mean(s > self._threshold) for s in projects.values()])
        resampled = [np.mean(s > self._resampled[:, None], axis=1) for s in projects.values()]
        return _rate(projects, shares, np.stack(resampled, axis=1))

    def _by_project(self, observations: Iterable[Observation]) -> dict[str, Scores]:
        scores = defaultdict(list)
        for observation in observations:
            scores[observation.project].append(observation.components[self._component])
        return {project: np.array(values) for project, values in scores.items()}


def _rate(projects: dict[str, Scores], shares: Scores, resampled: Scores) -> Rate:
    picks = np.random.default_rng(1).integers(len(projects), size=resampled.shape)
    draws = np.take_along_axis(resampled, picks, axis=1).mean(axis=1)
    return Rate(float(shares.mean()), draws, sum(map(len, projects.values())), len(projects))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines) + "\n"
