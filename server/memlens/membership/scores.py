"""The membership score. Higher means more familiar to the target than to its references."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from memlens.membership.tokens import Token

# A stored calibration names this version. A change to what any function scores, here or in the
# mask, needs a new version beside this one.
SCORE_VERSION = 1
# Ordinary functions have more, so a calibration says nothing about one that has fewer.
MIN_NOVEL_TOKENS = 10
_LEAST_LOSS = 1e-6  # a fine-tune can be certain of every token

Components = Mapping[str, float]


def measure(tokens: Sequence[Token]) -> Components | None:
    """What a calibration stores of a function, or None where it has too few novel tokens."""
    novel = [token for token in tokens if token.reason.weight]
    if len(novel) < MIN_NOVEL_TOKENS:
        return None
    target = _log_loss([token.log_prob for token in novel])
    references = zip(*(token.reference_log_probs for token in novel), strict=True)
    return {
        "ratio": fmean(map(_log_loss, references)) - target,
        "loss": fmean(token.log_prob for token in tokens),
        "novel": len(novel),
    }


def score(components: Components) -> float:
    """The logarithm of the references' loss over the target's, on novel tokens."""
    return components["ratio"]


def _log_loss(log_probs: Sequence[float]) -> float:
    return math.log(max(-fmean(log_probs), _LEAST_LOSS))
