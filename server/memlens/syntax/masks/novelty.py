"""Which of a function's tokens carry evidence of memory, and why the others do not."""

from collections.abc import Sequence
from enum import Enum


class Reason(Enum):
    """Each value is a weight and the reason for it, as a user reads it."""

    NOVEL = (1.0, "new to this function, so the model can only guess it or remember it")
    SYNTAX = (0.0, "punctuation or white space, which the grammar and style mostly decide")
    REPEAT = (0.0, "repeats an earlier pair of tokens, which any model copies from its context")

    @property
    def weight(self) -> float:
        return float(self.value[0])

    @property
    def explanation(self) -> str:
        return str(self.value[1])


def novelty_mask(tokens: Sequence[str]) -> list[Reason]:
    """A novel token holds a letter or digit, and completes no pair that was seen before it."""
    mask = []
    seen: set[tuple[str, str]] = set()
    for pair in zip(["", *tokens], tokens, strict=False):
        if not any(character.isalnum() for character in pair[1]):
            mask.append(Reason.SYNTAX)
        else:
            mask.append(Reason.REPEAT if pair in seen else Reason.NOVEL)
        seen.add(pair)
    return mask
