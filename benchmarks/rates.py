"""Shares of flagged functions, averaged over projects, with intervals from resampling projects."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from memlens.detectors.membership.calibration import Calibration, Observation, threshold
from memlens.detectors.membership.restoring import RESTORED
from memlens.report.extraction import extraction
from memlens.syntax.languages import TITLES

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
        self.calibration, self._fpr = Calibration((), unseen, component, by_language=True), fpr
        self._without: dict[str, Calibration] = {}

    @cached_property
    def _resampled(self) -> dict[str, Scores]:
        """Each language's threshold, in each resample of the unseen projects."""
        scores = self.calibration.scores_by_project
        pools = [
            (np.array(scores[name]), np.array([o.language for o in own]))
            for name, own in by_project(self.calibration.observations).items()
        ]
        drawn = defaultdict(list)
        for pick in np.random.default_rng(0).integers(len(pools), size=(_RESAMPLES, len(pools))):
            values, languages = map(np.concatenate, zip(*(pools[i] for i in pick), strict=True))
            overall = threshold(np.sort(values).tolist(), self._fpr)
            for name in TITLES:
                drawn[name].append(
                    max(overall, own_threshold(values[languages == name], self._fpr))
                )
        return {name: np.array(own) for name, own in drawn.items()}

    def without(self, project: str) -> Calibration:
        if project not in self._without:
            self._without[project] = without(self.calibration, project)
        return self._without[project]

    def false_positives(self, unseen: Iterable[Observation]) -> Rate:
        """Each project is judged by a calibration without it."""
        projects = by_project(unseen)
        shares = [self._share(own, self.without(name)) for name, own in projects.items()]
        return _rate(projects, np.array(shares), np.tile(shares, (_RESAMPLES, 1)))

    def detection(self, others: Iterable[Observation]) -> Rate:
        """The interval also resamples the calibration's projects, which moves the thresholds."""
        projects, resampled = by_project(others), []
        for own in projects.values():
            limits = np.stack([self._resampled[o.language] for o in own], axis=1)
            resampled.append(np.mean(np.array(shown(own, self.calibration)) > limits, axis=1))
        shares = np.array([self._share(own, self.calibration) for own in projects.values()])
        return _rate(projects, shares, np.stack(resampled, axis=1))

    def _share(self, project: Sequence[Observation], calibration: Calibration) -> float:
        return fmean(flagged(project, calibration, self._fpr))


def own_threshold(scores: Scores, fpr: float) -> float:
    """Find the value above which at most `fpr` of one language's unseen scores are as high."""
    return float(np.sort(scores)[-1 - int(fpr * len(scores) + 1e-9)]) if len(scores) else -np.inf


def without(calibration: Calibration, project: str) -> Calibration:
    others = [o for o in calibration.observations if o.project != project]
    return replace(calibration, observations=others)


def shown(observations: Iterable[Observation], calibration: Calibration) -> list[float]:
    """The scores as written that an audit would give."""
    component = calibration.component
    return [calibration.standardize(o.components[component], o.language) for o in observations]


def flagged(rows: Sequence[Observation], calibration: Calibration, fpr: float) -> list[bool]:
    """Whether an audit with full scores would flag each."""
    scores = shown(rows, calibration)
    if calibration.restores:
        restored = (
            calibration.standardize_restored(r.components[RESTORED], r.language) for r in rows
        )
        scores = [*map(max, scores, restored)]
    return [calibration.p_value(s, r.language) <= fpr for r, s in zip(rows, scores, strict=True)]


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
