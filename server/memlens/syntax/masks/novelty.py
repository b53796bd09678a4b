"""The default mask: tokens that a model can only guess or remember."""

from collections.abc import Sequence

from memlens.syntax.masks.reasons import Reason

NOVEL = Reason(1, "novel", "new to this function, so the model can only guess it or remember it")
SYNTAX = Reason(
    0, "syntax", "punctuation or white space, which the grammar and style mostly decide"
)
REPEAT = Reason(
    0, "repeat", "repeats an earlier pair of tokens, which any model copies from its context"
)


def novelty_mask(tokens: Sequence[str]) -> list[Reason]:
    """A novel token holds a letter or digit, and completes no pair that was seen before it."""
    mask = []
    seen: set[tuple[str, str]] = set()
    for pair in zip(["", *tokens], tokens, strict=False):
        if not any(character.isalnum() for character in pair[1]):
            mask.append(SYNTAX)
        else:
            mask.append(REPEAT if pair in seen else NOVEL)
        seen.add(pair)
    return mask
