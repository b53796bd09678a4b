"""Shares of flagged functions, averaged over projects, with intervals from resampling projects."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from memlens.detectors.membership.calibration import Calibration, Observation, threshold
from memlens.report.extraction import extraction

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


class Trial:
    """One method, calibrated on the unseen projects. Resamples are paired between trials."""

    def __init__(self, unseen: Sequence[Observation], component: str, fpr: float) -> None:
        self.calibration, self._fpr = Calibration((), unseen, component), fpr
        pools = [np.array(own) for own in self.calibration.scores_by_project.values()]
        self._threshold = threshold(self.calibration.scores, fpr)
        picks = np.random.default_rng(0).integers(len(pools), size=(_RESAMPLES, len(pools)))
        self._resampled = np.array(
            [threshold(sorted(np.concatenate([pools[i] for i in pick])), fpr) for pick in picks]
        )
        self._without: dict[str, Calibration] = {}

    def without(self, project: str) -> Calibration:
        if project not in self._without:
            self._without[project] = without(self.calibration, project)
        return self._without[project]

    def false_positives(self, unseen: Iterable[Observation]) -> Rate:
        """Each project is judged by a calibration without it."""
        projects, shares = by_project(unseen), []
        for name, own in projects.items():
            calibration = self.without(name)
            shares.append(
                fmean(calibration.p_value(s) <= self._fpr for s in shown(own, calibration))
            )
        return _rate(projects, np.array(shares), np.tile(shares, (_RESAMPLES, 1)))

    def detection(self, others: Iterable[Observation]) -> Rate:
        """The interval also resamples the calibration's projects, which moves the threshold."""
        projects = by_project(others)
        scores = [np.array(shown(own, self.calibration)) for own in projects.values()]
        shares = np.array([np.mean(s > self._threshold) for s in scores])
        resampled = [np.mean(s > self._resampled[:, None], axis=1) for s in scores]
        return _rate(projects, shares, np.stack(resampled, axis=1))


def without(calibration: Calibration, project: str) -> Calibration:
    others = [o for o in calibration.observations if o.project != project]
    return replace(calibration, observations=others)


def shown(observations: Iterable[Observation], calibration: Calibration) -> list[float]:
    """The scores that an audit would give."""
    component = calibration.component
    return [calibration.standardize(o.components[component], o.language) for o in observations]


def by_project(observations: Iterable[Observation]) -> dict[str, list[Observation]]:
    projects = defaultdict(list)
    for observation in observations:
        projects[observation.project].append(observation)
    return dict(projects)


def share(count: float, total: int) -> str:
    """With Wilson's interval at 95%."""
    rate = extraction(round(count), total)
    return f"{count / total:.1%} ({100 * rate.low:.1f} to {100 * rate.high:.1f})"


def _rate(projects: dict[str, list[Observation]], shares: Scores, resampled: Scores) -> Rate:
    picks = np.random.default_rng(1).integers(len(projects), size=resampled.shape)
    draws = np.take_along_axis(resampled, picks, axis=1).mean(axis=1)
    return Rate(float(shares.mean()), draws, sum(map(len, projects.values())), len(projects))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines) + "\n"
