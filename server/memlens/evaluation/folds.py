"""Fitting on some projects and testing on the others."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold

from memlens.evaluation.dataset import Example

Places = NDArray[np.intp]
Labels = NDArray[np.bool_]
Scores = NDArray[np.float64]

FOLDS = 5


def labels_of(examples: Sequence[Example]) -> Labels:
    return np.array([example.is_member for example in examples])


def folds(labels: Labels, projects: Sequence[object]) -> list[Places]:
    """Up to five parts that share no project, with the labels as evenly spread as may be."""
    count = min(FOLDS, len(set(projects)), max(labels.sum(), (~labels).sum()))
    if count < 2:
        return []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about a label with fewer rows than folds
        parts = StratifiedGroupKFold(count).split(labels, labels, projects)
        return [held_out for _, held_out in parts if len(held_out)]


def cross_fit(
    examples: Sequence[Example], fit_and_score: Callable[[Places, Places], Scores], least: int = 1
) -> Scores | None:
    """Each example's score from a fit on other projects, with at least `least` of each label.

    None where the projects do not allow that.
    """
    labels, scores = labels_of(examples), np.zeros(len(examples))
    parts = folds(labels, [example.project for example in examples])
    splits = [(np.setdiff1d(np.arange(len(examples)), part), part) for part in parts]
    if not splits or any(
        np.bincount(labels[seen], minlength=2).min() < least for seen, _ in splits
    ):
        return None
    for seen, held_out in splits:
        scores[held_out] = fit_and_score(seen, held_out)
    return scores
