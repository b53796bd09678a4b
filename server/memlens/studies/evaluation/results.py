"""One method's scores on labelled data, and what they amount to.

The baselines here never ask a model. What they can tell apart says nothing about membership.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from memlens.studies.evaluation.dataset import Example
from memlens.studies.evaluation.folds import Labels, Places, Scores, cross_fit, labels_of
from memlens.studies.evaluation.metrics import Performance, performance
from memlens.syntax.languages import TITLES
from memlens.syntax.units import MIN_CHARACTERS

_LENGTH_LIMITS = (MIN_CHARACTERS, 300, 500, 1_000, 2_000)
# A weaker baseline cannot account for a result that anyone would report.
_SEPARABLE_AUROC = 0.6
_WORD = r"\w+|[^\w\s]"


@dataclass(frozen=True, eq=False)
class Result:
    examples: Sequence[Example]
    scores: Scores | None  # None where there are too few projects to fit and test it

    @cached_property
    def labels(self) -> Labels:
        return labels_of(self.examples)

    @cached_property
    def overall(self) -> Performance | None:
        return self._among(lambda example: True)

    @cached_property
    def by_language(self) -> dict[str, Performance]:
        return self._split(lambda example: example.snippet.language.name, list(TITLES))

    @cached_property
    def by_length(self) -> dict[str, Performance]:
        bands = [_band(size) for size in (0, *_LENGTH_LIMITS)]
        return self._split(lambda example: _band(len(example.snippet.text)), bands)

    def _split(self, part_of: Callable[[Example], str], parts: list[str]) -> dict[str, Performance]:
        def within(part: str) -> Performance | None:
            return self._among(lambda example: part_of(example) == part)

        return {part: found for part in parts if (found := within(part))}

    def _among(self, is_chosen: Callable[[Example], bool]) -> Performance | None:
        if self.scores is None:
            return None
        chosen = np.flatnonzero([is_chosen(example) for example in self.examples])
        projects = [self.examples[n].project for n in chosen.tolist()]
        return performance(self.scores[chosen], self.labels[chosen], projects)


def _band(size: int) -> str:
    for low, high in zip((0, *_LENGTH_LIMITS), _LENGTH_LIMITS, strict=False):
        if size < high:
            return f"{low}-{high - 1}"
    return f"{_LENGTH_LIMITS[-1]}+"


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


def model_free(examples: Sequence[Example]) -> dict[str, Result]:
    return {name: Result(examples, baseline(examples)) for name, baseline in BASELINES.items()}


def separability(baselines: Mapping[str, Result]) -> str | None:
    """A sentence, if these baselines tell the labels apart."""
    aurocs = {name: result.overall.auroc for name, result in baselines.items() if result.overall}
    strong = [
        f"{name} reaches AUROC {auroc}"
        for name, auroc in aurocs.items()
        if auroc.value >= _SEPARABLE_AUROC and auroc.low > 0.5
    ]
    return f"The data is separable without a model: {', and '.join(strong)}." if strong else None
