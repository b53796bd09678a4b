"""The early exit: an audit reads a long unit's opening, and the rest only if that scores high."""

from collections.abc import Sequence

from memlens.detectors.membership.methods import MIN_NOVEL_TOKENS
from memlens.detectors.membership.scores import log_pooled_ratio
from memlens.detectors.membership.tokens import Token

# Calibrations store openings' scores under this name, so another cut needs another name.
OPENING = "opening"
_LEAST_CHARACTERS, _LEAST_SHARE, _MOST_SHARE = 300, 0.2, 0.5
_GOING_ON = 0.25  # the share of unseen openings, at the default fpr or a lower one
DEFAULT_FPR = 0.01


def opening_of(text: str) -> str | None:
    """Give a text's first lines, or None where stopping after them would save too little."""
    end = text.find("\n", max(_LEAST_CHARACTERS, int(_LEAST_SHARE * len(text))))
    # Tokenizers join white space to what follows it.
    return text[:end].rstrip() if 0 < end <= _MOST_SHARE * len(text) else None


def opening_score(text: str, tokens: Sequence[Token]) -> float | None:
    """Score a text's opening from the tokens of the whole, none of which depends on a later one."""
    end = len(opening_of(text) or "")
    own = [token for token in tokens if token.end <= end]
    is_enough = sum(bool(token.reason.weight) for token in own) >= MIN_NOVEL_TOKENS
    return log_pooled_ratio(own) if is_enough else None


def goes_on(p_value: float, fpr: float) -> bool:
    """Whether a unit whose opening has this p-value could still be flagged."""
    return p_value <= widened(_GOING_ON, fpr)


def widened(share: float, fpr: float) -> float:
    """A higher fpr flags more ordinary code, so more of it has to be read on."""
    return share * max(1, fpr / DEFAULT_FPR)
