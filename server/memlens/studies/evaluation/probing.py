"""Fitting SERSEM's probes: a small classifier on each layer, of which the best five are kept."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from memlens.base.progress import Progress, part_of
from memlens.detectors.membership.probes import Classifier, Floats, ensemble
from memlens.studies.evaluation.dataset import Example
from memlens.studies.evaluation.folds import (
    FOLDS,
    Labels,
    Places,
    Scores,
    cross_fit,
    folds,
    labels_of,
)

FEWEST = FOLDS  # of each label, so that each part of the split below can have both
_HIDDEN_UNITS, _BEST_LAYERS = 128, 5
_BATCH, _MAX_EPOCHS, _PATIENCE = 32, 50, 3


def held_out_scores(
    examples: Sequence[Example], pooled: Floats, progress: Progress
) -> Scores | None:
    """`pooled` has the shape (examples, layers, features)."""
    done = 0

    def fit_and_score(seen: Places, held_out: Places) -> Scores:
        nonlocal done
        step = part_of(progress, done / len(examples), len(held_out) / len(examples))
        classifiers = fit([examples[n] for n in seen], pooled[seen], step)
        done += len(held_out)
        return ensemble(classifiers, pooled[held_out])

    return cross_fit(examples, fit_and_score, FEWEST)


def fit(examples: Sequence[Example], pooled: Floats, progress: Progress) -> dict[int, Classifier]:
    """60% of the examples fit each layer's classifier, 20% stop it, and 20% rank the layers."""
    labels = labels_of(examples)
    stopping, ranking, *rest = _fifths(labels, [example.project for example in examples])
    fitting = np.concatenate(rest)
    classifiers, merit = {}, {}
    for layer in range(pooled.shape[1]):
        progress("Fitting probes", layer / pooled.shape[1])
        features = pooled[:, layer]
        classifiers[layer] = _train(features, labels, fitting, stopping)
        outputs = classifiers[layer].probabilities(features[ranking])
        merit[layer] = roc_auc_score(labels[ranking], outputs), -log_loss(labels[ranking], outputs)
    best = sorted(merit, key=merit.__getitem__, reverse=True)[:_BEST_LAYERS]
    return {layer: classifiers[layer] for layer in best}


def _fifths(labels: Labels, projects: Sequence[str]) -> list[Places]:
    """By project where each part then has both labels. This split yields no reported figure."""
    parts = folds(labels, projects)
    if len(parts) == FOLDS:
        return parts
    by_label = np.argsort(labels, kind="stable")
    return [by_label[first::FOLDS] for first in range(FOLDS)]


def _train(features: Floats, labels: Labels, fitting: Places, stopping: Places) -> Classifier:
    scaler = StandardScaler().fit(features[fitting])
    scaled = scaler.transform(features)
    weights = compute_sample_weight("balanced", labels[fitting])
    network = MLPClassifier(
        (_HIDDEN_UNITS,),
        batch_size=min(_BATCH, len(fitting)),
        random_state=np.random.RandomState(0),  # an int would shuffle each epoch alike
    )
    losses: list[float] = []
    while len(losses) < _MAX_EPOCHS and (not losses or min(losses) in losses[-_PATIENCE:]):
        network.partial_fit(scaled[fitting], labels[fitting], weights, classes=[False, True])
        losses.append(log_loss(labels[stopping], network.predict_proba(scaled[stopping])[:, 1]))
        if losses[-1] == min(losses):
            best = [part.copy() for part in (*network.coefs_, *network.intercepts_)]
    hidden, output, hidden_bias, output_bias = best
    hidden = hidden / scaler.scale_[:, None]  # the scaling goes into the weights
    parts = hidden, hidden_bias - scaler.mean_ @ hidden, output, output_bias
    return Classifier(*(part.astype(np.float32) for part in parts))
