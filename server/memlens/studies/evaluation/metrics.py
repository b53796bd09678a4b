"""AUROC and detection at fixed false-positive rates, with bootstrap intervals."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memlens.studies.evaluation.folds import Labels, Scores

FPRS = (0.01, 0.05)
_RESAMPLES, _AT_ONCE = 1_000, 100
# Resampling fewer projects than this, for either label, says little about their spread.
_FEWEST_PROJECTS = 5

_Weights = NDArray[np.float64]  # (resamples, functions): how often each was drawn


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"

    @property
    def percent(self) -> str:
        return f"{self.value:.0%} ({100 * self.low:.0f} to {100 * self.high:.0f})"


@dataclass(frozen=True)
class Performance:
    members: int
    non_members: int
    resampled: str  # projects or functions
    auroc: Estimate
    detection: Mapping[float, Estimate | None]  # None where non-members are too few for that rate


def performance(scores: Scores, labels: Labels, projects: Sequence[str]) -> Performance | None:
    """None without both labels."""
    members, others = int(labels.sum()), int((~labels).sum())
    if not members or not others:
        return None
    units = np.unique(projects, return_inverse=True)[1]
    has_projects = min(len(set(units[labels])), len(set(units[~labels]))) >= _FEWEST_PROJECTS
    resamples = _resamples(units if has_projects else np.arange(len(labels)), labels)
    observed = _figures(scores, labels, np.ones((1, len(labels))))[0]
    drawn = np.concatenate([_figures(scores, labels, weights) for weights in resamples])
    low, high = np.quantile(drawn, [0.025, 0.975], axis=0)
    auroc, *rates = (Estimate(*map(float, row)) for row in zip(observed, low, high, strict=True))
    detection = {f: rate if others >= 1 / f else None for f, rate in zip(FPRS, rates, strict=True)}
    return Performance(
        members, others, "projects" if has_projects else "functions", auroc, detection
    )


def _resamples(units: NDArray[np.intp], labels: Labels) -> Iterator[_Weights]:
    """Units of members, of non-members and of both are drawn apart, so no label goes missing."""
    generator, count = np.random.default_rng(0), units.max() + 1
    holds = [np.bincount(units[labels == label], minlength=count) > 0 for label in (True, False)]
    kinds = holds[0] + 2 * holds[1]
    for _ in range(_RESAMPLES // _AT_ONCE):
        draws = np.zeros((_AT_ONCE, count))
        for kind in np.unique(kinds):
            size = int((kinds == kind).sum())
            draws[:, kinds == kind] = generator.multinomial(size, [1 / size] * size, _AT_ONCE)
        yield draws[:, units]


def _figures(scores: Scores, labels: Labels, weights: _Weights) -> Scores:
    """(resamples, figures): AUROC, and detection at each rate. Tied scores stand or fall as one."""
    order = np.argsort(-scores)
    ties = np.flatnonzero(np.diff(scores[order], prepend=np.inf))
    found, wrong = (
        np.add.reduceat(weights[:, order] * side[order], ties, axis=1) for side in (labels, ~labels)
    )
    found, wrong = (counts / counts.sum(axis=1, keepdims=True) for counts in (found, wrong))
    tpr, fpr = found.cumsum(axis=1), wrong.cumsum(axis=1)
    auroc = (wrong * (tpr - found / 2)).sum(axis=1)
    rates = [np.where(fpr <= limit + 1e-9, tpr, 0).max(axis=1) for limit in FPRS]
    return np.stack([auroc, *rates], axis=1).clip(0, 1)
