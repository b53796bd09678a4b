"""Scores that were tried as the default for fine-tunes, on the adapter alone."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from sklearn.metrics import roc_auc_score

from benchmarks.leads import steadiness
from benchmarks.leaks.trial import Trial
from benchmarks.rates import table
from benchmarks.scoring import FPR, with_models
from memlens.detectors.membership.calibration import threshold
from memlens.detectors.membership.methods import (
    FINE_TUNE_DEFAULT,
    METHODS,
    MIN_NOVEL_TOKENS,
    Reading,
)
from memlens.detectors.membership.scores import count_of, gain_share
from memlens.syntax.languages import PLAIN_TEXT
from memlens.syntax.snippets import Snippet

_WINDOWS = 2, 3, 4, 6, 9, 13, 18, 25


def _advantages(reading: Reading) -> list[float]:
    return [token.advantage for token in reading.tokens]


def _windows(reading: Reading) -> float:
    """After arXiv 2601.02751."""
    own = _advantages(reading)
    return fmean(
        fmean(sum(own[n : n + size]) > 0 for n in range(len(own) - size + 1))
        for size in _WINDOWS
        if size <= len(own)
    )


def _lowest(reading: Reading) -> float:
    return fmean(sorted(_advantages(reading))[: count_of(0.2, len(reading.tokens))])


def _share_of_errors(reading: Reading) -> float:
    return fmean([t.advantage > 0 for t in reading.tokens if not t.was_expected] or [1])


SCORES: dict[str, Callable[[Reading], float]] = {
    "Score version 3": FINE_TUNE_DEFAULT.score,
    "Score version 2": METHODS["default"].score,
    **{f"`{name}`": METHODS[name].score for name in ("ez-mia", "min-k++")},
    "The share of gains, on novel tokens": lambda reading: gain_share(reading.tokens),
    "The share of wrong tokens that gain": _share_of_errors,
    "Mean advantage over its deviation": steadiness,
    "The share of windows that gain": _windows,
    "The mean of the lowest 20% of advantages": _lowest,
}


def _rows(seen: Sequence[Reading], held_out: Sequence[Reading]) -> Iterator[list[str]]:
    for name, score in SCORES.items():
        ones, others = (
            [score(r) for r in own if r.novel >= MIN_NOVEL_TOKENS] for own in (seen, held_out)
        )
        auroc = roc_auc_score([1] * len(ones) + [0] * len(others), ones + others)
        limit = threshold(sorted(others), FPR)
        yield [name, f"{auroc:.3f}", f"{fmean(one > limit for one in ones):.0%}"]


def compared(trial: Trial) -> str:
    with with_models(str(trial.fine_tune(lora=True))) as (scorer, progress):
        seen, held_out = (
            list(scorer.read([Snippet(PLAIN_TEXT, text) for text in group], progress=progress))
            for group in (trial.trained, trial.held_out)
        )
    return table(["score", "AUROC", "found"], _rows(seen, held_out))
