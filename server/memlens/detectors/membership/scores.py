"""Scores of weighted tokens. Higher always means more familiar to the target."""

import math
import zlib
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from memlens.detectors.membership.tokens import Token

# A stored calibration names this version. A change to what any function scores, here or in a
# mask, needs a new version beside this one. Fine-tunes have version 3.
SCORE_VERSION = 2
_LEAST_LOSS = 1e-6  # a fine-tune can be certain of every token
_MOST_GAIN, _MOST_TOKENS = 1.0, 150
_LEAST_SIZE = 0.05  # in nats; below it the models differ by little more than their rounding
# PAC's shares of the least and the most likely tokens.
PAC_LOW, PAC_HIGH = 0.3, 0.05


def mean_log_prob(tokens: Sequence[Token]) -> float:
    return _weighted_mean(tokens, lambda token: token.log_prob)


def mean_z(tokens: Sequence[Token]) -> float:
    return _weighted_mean(tokens, lambda token: token.z)


def log_loss_ratio(tokens: Sequence[Token]) -> float:
    """The logarithm of the references' loss over the target's."""
    counted = [token for token in tokens if token.reason.weight] or tokens
    references = zip(*(token.reference_log_probs for token in counted), strict=True)
    return fmean(map(_log_loss, references)) - _log_loss(token.log_prob for token in counted)


def log_pooled_ratio(tokens: Sequence[Token]) -> float:
    """The logarithm of the pooled references' loss over the target's."""
    counted = [token for token in tokens if token.reason.weight] or tokens
    pooled = _log_loss(token.pooled_log_prob for token in counted)
    return pooled - _log_loss(token.log_prob for token in counted)


def log_prob_per_zlib_byte(tokens: Sequence[Token]) -> float:
    text = "".join(token.text for token in tokens)
    return mean_log_prob(tokens) / len(zlib.compress(text.encode()))


def gain_share(tokens: Sequence[Token]) -> float:
    """EZ-MIA's gains over its losses, as a share of both, so that the score is always finite.

    A text that the target writes without a slip has the highest score.
    """
    leads = [token.advantage for token in tokens if token.reason.weight]
    moved = sum(map(abs, leads))
    return sum(max(lead, 0) for lead in leads) / moved if moved else 0.5 if leads else 1.0


def steady_gain(tokens: Sequence[Token]) -> float:
    """A t-statistic of the target's advantages, each capped.

    A project's style gives large gains on a few names. Training on this very text gives a small
    one nearly everywhere. Past a length, more tokens would mostly add certainty about the style.
    """
    gains = [min(token.advantage, _MOST_GAIN) for token in tokens]
    size = math.sqrt(fmean(gain * gain for gain in gains))
    return fmean(gains) / max(size, _LEAST_SIZE) * math.sqrt(min(len(gains), _MOST_TOKENS))


def polarized_distance(log_probs: Iterable[float]) -> float:
    """How far a text's likeliest tokens are above its least likely ones."""
    ordered = sorted(log_probs)
    low, high = (count_of(share, len(ordered)) for share in (PAC_LOW, PAC_HIGH))
    return fmean(ordered[-high:]) - fmean(ordered[:low])


def count_of(share: float, total: int) -> int:
    return max(1, int(share * total))


def _weighted_mean(tokens: Sequence[Token], value: Callable[[Token], float]) -> float:
    """Labelled data can hold a text so short that no token counts, and then all do."""
    weights = [token.reason.weight for token in tokens]
    return fmean([value(token) for token in tokens], weights if any(weights) else None)


def _log_loss(log_probs: Iterable[float]) -> float:
    return math.log(max(-fmean(log_probs), _LEAST_LOSS))
