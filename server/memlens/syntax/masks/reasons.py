"""A token's weight, with its reason as a user reads it."""

from collections.abc import Sequence
from dataclasses import dataclass

Spans = Sequence[tuple[int, int]]  # of a function's tokens, in characters


@dataclass(frozen=True)
class Reason:
    weight: float
    label: str
    explanation: str
