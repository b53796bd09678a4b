"""The cascade: an audit's models read a unit in turn, and stop once its score so far is ordinary.

They read a long unit's opening, and the whole of any other. A flag always rests on all of them, so
stopping adds no false one.
"""

from collections.abc import Sequence

from msgspec import structs

from memlens.detectors.membership.methods import MIN_NOVEL_TOKENS
from memlens.detectors.membership.openings import opening_of, widened
from memlens.detectors.membership.scores import log_pooled_ratio, log_target_loss
from memlens.detectors.membership.tokens import Token

# The shares of unseen code that go on. The target's loss alone says little, since skill lowers it
# as memory does. An opening is short, so its score varies more than a whole unit's.
_AFTER_THE_TARGET = 0.88
_OPENINGS_AFTER_A_REFERENCE = 0.6
_OTHERS_AFTER_A_REFERENCE = 0.3


def stage_name(references: int) -> str:
    """Give the name under which a calibration stores the score after so many references."""
    return f"first text, {references} references"


def score_so_far(tokens: Sequence[Token], references: int) -> float | None:
    """Score tokens by the target and its first references."""
    if sum(bool(token.reason.weight) for token in tokens) < MIN_NOVEL_TOKENS:
        return None
    if not references:
        return -log_target_loss(tokens)
    cut = (
        structs.replace(t, reference_log_probs=t.reference_log_probs[:references]) for t in tokens
    )
    return log_pooled_ratio([*cut])


def stage_scores(text: str, tokens: Sequence[Token]) -> dict[str, float]:
    """Give every stage's score, from the tokens of the whole unit under all the models."""
    end = len(opening_of(text) or text)
    first = [token for token in tokens if token.end <= end]
    scores = ((n, score_so_far(first, n)) for n in range(len(tokens[0].reference_log_probs)))
    return {stage_name(references): score for references, score in scores if score is not None}


def goes_on(p_value: float, references: int, fpr: float, *, is_opening: bool) -> bool:
    """Whether a unit with this p-value, after so many references, could still be flagged."""
    if not references:
        return p_value <= widened(_AFTER_THE_TARGET, fpr)
    share = _OPENINGS_AFTER_A_REFERENCE if is_opening else _OTHERS_AFTER_A_REFERENCE
    return p_value <= widened(share, fpr)
