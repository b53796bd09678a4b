"""What a regeneration check found."""

from dataclasses import dataclass
from typing import Literal

from memlens.functional.details import Detail
from memlens.functional.similarity import Similarity

Outcome = Literal["verbatim", "confirmed", "likely", "none"]
STRENGTH: tuple[Outcome, ...] = ("none", "likely", "confirmed", "verbatim")


@dataclass(frozen=True)
class Execution:
    result: Literal["equivalent", "different", "inconclusive"]
    sandbox: str
    inputs: int = 0  # on which both returned normally, and agreed
    detail: str = ""  # the input that tells them apart, or why nothing is known

    def __str__(self) -> str:
        if self.result == "equivalent":
            return f"equivalent on {self.inputs:,} inputs in {self.sandbox}"
        return f"{self.result} in {self.sandbox}: {self.detail}"


@dataclass(frozen=True)
class Attempt:
    """One prompt. The later fields are filled in only as far as the check had to go."""

    prompt: Literal["signature", "context"]
    text: str  # the target's version, from the start of the signature
    outcome: Outcome
    reason: str
    similarity: Similarity | None = None
    details: tuple[Detail, ...] = ()
    execution: Execution | None = None
    judged_equivalent: bool | None = None
    reference_texts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Regeneration:
    attempts: tuple[Attempt, ...] = ()
    left_out: str | None = None

    @property
    def best(self) -> Attempt | None:
        def strength(attempt: Attempt) -> tuple[int, float]:
            return STRENGTH.index(
                attempt.outcome
            ), attempt.similarity.bleu if attempt.similarity else 0

        return max(self.attempts, key=strength, default=None)
