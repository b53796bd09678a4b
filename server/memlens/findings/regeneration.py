"""What a regeneration check found, as records and in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Outcome = Literal["verbatim", "confirmed", "likely", "none"]
STRENGTH: tuple[Outcome, ...] = ("none", "likely", "confirmed", "verbatim")
PROMPTS = {"signature": "from the signature alone", "context": "with the code before it"}


@dataclass(frozen=True)
class Similarity:
    exact: bool
    bleu: float
    edit: float
    common_substring: float
    syntax: float
    data_flow: float
    tree_edit: float | None  # None where a tree is too large


@dataclass(frozen=True)
class Detail:
    text: str
    is_constant: bool
    nats: float  # the reference's surprise at its first appearance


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
            alike = attempt.similarity
            return STRENGTH.index(attempt.outcome), alike.bleu if alike else 0

        return max(self.attempts, key=strength, default=None)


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
