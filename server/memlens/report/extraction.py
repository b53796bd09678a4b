"""The share of functions that a model writes back."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from memlens.findings.regeneration import PROMPTS, Regeneration

_Z = 1.96


@dataclass(frozen=True)
class Extraction:
    extracted: int
    checked: int
    low: float
    high: float

    def __str__(self) -> str:
        own = self.extracted / self.checked if self.checked else 0
        share, low, high = map(_percent, (own, self.low, self.high))
        return f"{self.extracted:,} of {self.checked:,}, {share}% ({low} to {high})"


def _percent(share: float) -> str:
    """A small share must not read as none."""
    return f"{100 * share:.1g}" if 0 < share < 0.01 else f"{100 * share:.0f}"


def extraction(extracted: int, checked: int) -> Extraction:
    """With Wilson's 95% interval."""
    centre = (extracted + _Z**2 / 2) / (checked + _Z**2)
    spread = extracted * (checked - extracted) / max(checked, 1)
    half = _Z * math.sqrt(spread + _Z**2 / 4) / (checked + _Z**2)
    return Extraction(
        extracted, checked, round(max(0, centre - half), 4), round(min(1, centre + half), 4)
    )


def extraction_rates(results: Iterable[Regeneration]) -> dict[str, Extraction]:
    """A function with nothing before it has one attempt, which counts for both prompts."""
    attempts = [result.attempts for result in results if result.attempts]
    return {
        prompt: extraction(sum(tried[index].outcome != "none" for tried in attempts), len(attempts))
        for prompt, index in zip(PROMPTS, (0, -1), strict=True)
    }
