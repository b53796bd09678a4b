"""Fitting on some projects and testing on the others."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from memlens.studies.evaluation.dataset import Example

Places = NDArray[np.intp]
Labels = NDArray[np.bool_]
Scores = NDArray[np.float64]

FOLDS = 5


def labels_of(examples: Sequence[Example]) -> Labels:
    return np.array([example.is_member for example in examples])


def folds(labels: Labels, projects: Sequence[str]) -> list[Places]:
    """Two to five parts that share no project and each have both labels, or else none.

    scikit-learn's grouped folds may hold one label only. Scores from such folds, once pooled, rank
    the labels backwards, and so hide the very differences that the baselines are there to show.
    """
    units = np.unique(projects, return_inverse=True)[1]
    shares = np.stack([np.bincount(units, side) / max(side.sum(), 1) for side in (labels, ~labels)])
    for count in range(FOLDS, 1, -1):
        filled, fold_of = np.zeros((count, 2)), np.zeros(shares.shape[1])
        for unit in np.argsort(-shares.sum(axis=0), kind="stable"):
            fold_of[unit] = emptiest = (filled @ shares[:, unit]).argmin()
            filled[emptiest] += shares[:, unit]
        if filled.all():
            return [np.flatnonzero(fold_of[units] == fold) for fold in range(count)]
    return []


def cross_fit(
    examples: Sequence[Example], fit_and_score: Callable[[Places, Places], Scores], least: int = 1
) -> Scores | None:
    """Each example's score from a fit on other projects, with at least `least` of each label.

    None where the projects do not allow that.
    """
    labels, scores = labels_of(examples), np.zeros(len(examples))
    parts = folds(labels, [example.project for example in examples])
    splits = [(np.setdiff1d(np.arange(len(examples)), part), part) for part in parts]
    if not splits or any(np.bincount(labels[seen]).min() < least for seen, _ in splits):
        return None
    for seen, held_out in splits:
        scores[held_out] = fit_and_score(seen, held_out)
    return scores
