"""Regeneration in words and figures, for every kind of report."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from memlens.functional.records import Attempt, Regeneration

PROMPTS = {"signature": "from the signature alone", "context": "with the code before it"}
_Z = 1.96


@dataclass(frozen=True)
class Extraction:
    extracted: int
    checked: int
    low: float
    high: float

    def __str__(self) -> str:
        share = self.extracted / self.checked if self.checked else 0
        interval = f"{100 * self.low:.0f} to {100 * self.high:.0f}"
        return f"{self.extracted:,} of {self.checked:,}, {share:.0%} ({interval})"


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


def conclusion(title: str, result: Regeneration) -> str:
    if result.best is None:
        return f"Left out of regeneration: {result.left_out}."
    did = "did not write" if result.best.outcome == "none" else "wrote"
    return f"{title} {did} it back {PROMPTS[result.best.prompt]}: {result.best.reason}."


def evidence_lines(attempt: Attempt) -> Iterator[str]:
    if attempt.details:
        shared = ", ".join(detail.text[:30] for detail in attempt.details[:8])
        yield f"Both have, though the prompt does not: {shared}."
    if alike := attempt.similarity:
        tree = "" if alike.tree_edit is None else f", tree edit {alike.tree_edit:.2f}"
        yield (
            f"Similarity of text: BLEU {alike.bleu:.2f}, edit {alike.edit:.2f}, common substring "
            f"{alike.common_substring:.2f}. Of structure: syntax {alike.syntax:.2f}, "
            f"data flow {alike.data_flow:.2f}{tree}."
        )
    if attempt.execution and str(attempt.execution) not in attempt.reason:
        yield f"Execution: {attempt.execution}."
    if attempt.judged_equivalent is not None:
        yield f"The judge calls it {'equivalent' if attempt.judged_equivalent else 'different'}."
