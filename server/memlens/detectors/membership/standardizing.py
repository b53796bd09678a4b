"""The centre and spread of unseen scores in each language.

Against a reference with another tokenizer and other training data, ordinary code scores several
times as widely in one language as in another. One threshold then serves only the widest.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

# With fewer, the error of the estimate costs more than standardizing gains.
_MIN_FUNCTIONS = 100
_MIN_BEYOND_THE_LARGEST_PROJECT = 30
# But a language that takes the spread of all can be flagged far too often. So a calibration that
# vouches for each language makes do with this share of both.
_EAGER_SHARE = 0.4
_LEAST_DEVIATION = 1e-3


@dataclass(frozen=True)
class Standardizer:
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def of(cls, scores: Sequence[float]) -> "Standardizer":
        mean = math.fsum(scores) / len(scores)
        variance = math.fsum((score - mean) ** 2 for score in scores) / len(scores)
        return cls(mean, max(math.sqrt(variance), _LEAST_DEVIATION))

    def standardize(self, score: float) -> float:
        return (score - self.mean) / self.deviation


class Standardizers:
    """A language with too little code takes the spread of all. If none has enough, scores stay."""

    def __init__(self, rows: Iterable[tuple[str, str, float]], *, is_eager: bool = False) -> None:
        """Each row has a language, a project and a score."""
        self._scores: dict[str | None, dict[str, list[float]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for language, project, score in rows:
            self._scores[language][project].append(score)
            self._scores[None][project].append(score)
        share = _EAGER_SHARE if is_eager else 1
        self._enough = {n for n, own in self._scores.items() if n and _is_enough(own, share)}
        self._found: dict[tuple[str | None, str | None], Standardizer] = {}

    def __bool__(self) -> bool:
        return bool(self._enough)

    def find(self, language: str, without: str | None = None) -> Standardizer:
        """A calibration's own function is placed `without` its project, as a new one would be."""
        if not self:
            return Standardizer()
        key = language if language in self._enough else None, without
        if key not in self._found:
            others = (own for project, own in self._scores[key[0]].items() if project != without)
            self._found[key] = Standardizer.of([score for own in others for score in own])
        return self._found[key]


def _is_enough(projects: Mapping[str, Sequence[float]], share: float) -> bool:
    sizes = [len(scores) for scores in projects.values()]
    return sum(sizes) >= max(
        share * _MIN_FUNCTIONS, max(sizes) + share * _MIN_BEYOND_THE_LARGEST_PROJECT
    )
