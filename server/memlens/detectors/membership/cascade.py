"""The cascade: an audit's references read a unit in turn, and stop once its score is ordinary.

They read a long unit's opening, and the whole of any other. A flag always rests on all of them, so
stopping adds no false one. The first reference always reads: skill lowers the target's own loss as
memory does, so that loss alone rules out next to nothing.
"""

from collections.abc import Sequence

from msgspec import structs

from memlens.detectors.membership.methods import MIN_NOVEL_TOKENS
from memlens.detectors.membership.openings import opening_of, widened
from memlens.detectors.membership.scores import log_pooled_ratio
from memlens.detectors.membership.tokens import Token

# The shares of unseen code that go on. An opening is short, so its score varies more.
_OPENINGS_GOING_ON = 0.6
_OTHERS_GOING_ON = 0.3


def stage_name(references: int) -> str:
    """Give the name under which a calibration stores the score after so many references."""
    return f"stage {references}"


def score_so_far(tokens: Sequence[Token], references: int) -> float | None:
    """Score tokens by the target and its first references."""
    if sum(bool(token.reason.weight) for token in tokens) < MIN_NOVEL_TOKENS:
        return None
    cut = (
        structs.replace(t, reference_log_probs=t.reference_log_probs[:references]) for t in tokens
    )
    return log_pooled_ratio([*cut])


def stage_scores(text: str, tokens: Sequence[Token]) -> dict[str, float]:
    """Give every stage's score, from the tokens of the whole unit under all the models."""
    end = len(opening_of(text) or text)
    first = [token for token in tokens if token.end <= end]
    scores = ((n, score_so_far(first, n)) for n in range(1, len(tokens[0].reference_log_probs)))
    return {stage_name(references): score for references, score in scores if score is not None}


def goes_on(p_value: float, fpr: float, *, is_opening: bool) -> bool:
    """Whether a unit with this p-value at a stage could still be flagged."""
    return p_value <= widened(_OPENINGS_GOING_ON if is_opening else _OTHERS_GOING_ON, fpr)
