"""Baselines that never ask a model. What they can tell apart says nothing about membership."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from memlens.studies.evaluation.dataset import Example
from memlens.studies.evaluation.folds import Places, Scores, cross_fit, labels_of

_WORD = r"\w+|[^\w\s]"


def length(examples: Sequence[Example]) -> Scores:
    """Nothing is fitted. Like a two-sided test, it counts a difference in either direction."""
    sizes = np.array([len(example.snippet.text) for example in examples], dtype=np.float64)
    return sizes if roc_auc_score(labels_of(examples), sizes) > 0.5 else -sizes


def bag_of_words(examples: Sequence[Example]) -> Scores | None:
    """Logistic regression on TF-IDF (arXiv 2406.16201)."""
    texts, labels = [e.snippet.text for e in examples], labels_of(examples)

    def fit_and_score(seen: Places, held_out: Places) -> Scores:
        words = TfidfVectorizer(token_pattern=_WORD, lowercase=False, sublinear_tf=True)
        model = LogisticRegression(C=10, class_weight="balanced", max_iter=1_000)
        model.fit(words.fit_transform(texts[n] for n in seen), labels[seen])
        return np.asarray(model.decision_function(words.transform(texts[n] for n in held_out)))

    return cross_fit(examples, fit_and_score)


BASELINES = {"length": length, "bag-of-words": bag_of_words}
