"""The membership score. Higher means more familiar to the target than to its references."""

import math
from collections.abc import Mapping, Sequence

from memlens.membership.tokens import Token

# A stored calibration names this version. A change to what any function scores, here or in the
# mask, needs a new version beside this one.
SCORE_VERSION = 1
MIN_NOVEL_TOKENS = 5

Components = Mapping[str, float]


def measure(tokens: Sequence[Token]) -> Components | None:
    """What a calibration stores of a function, or None where it has too few novel tokens."""
    novel = [token for token in tokens if token.reason.weight]
    if len(novel) < MIN_NOVEL_TOKENS:
        return None
    target = -sum(token.log_prob for token in novel)
    references = zip(*(token.reference_log_probs for token in novel), strict=True)
    ratios = [math.log((-sum(column) + 1e-6) / (target + 1e-6)) for column in references]
    return {
        "ratio": sum(ratios) / len(ratios),
        "loss": sum(token.log_prob for token in tokens) / len(tokens),
        "novel": len(novel),
    }


def score(components: Components) -> float:
    return components["ratio"]
