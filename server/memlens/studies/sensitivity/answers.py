"""Asking for an answer to a task, and marking it from 0 to 1."""

import re
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache

from rapidfuzz.distance import Levenshtein

from memlens.detectors.regeneration.execution.differential import LANGUAGES
from memlens.detectors.regeneration.execution.sandboxes import DidNotLoad, Sandbox, sandbox_for
from memlens.inference.messages import Prompt, Written
from memlens.studies.sensitivity.labels import label_in
from memlens.studies.sensitivity.tasks import SUMMARIZATION, VULNERABILITY
from memlens.studies.sensitivity.variants import Ladder, Variant

SAMPLES, TEMPERATURE = 3, 0.3
# Tests pass a right answer of any length, and a tight limit would favour the recited one.
_LEAST_TESTED_TOKENS = 256
_TOKEN = re.compile(r"\w+|[^\w\s]")

# An answer ends with the first match of these that its reference does not hold.
_AT_MARGIN = r"(?=[^\s)\]}])(?!end\b)"
_ENDS_OF_BODY = (rf"\n{_AT_MARGIN}(?!#|//)", r"\n\}\n")
_ENDS_OF_CODE = (r"\S\s*\n(?=```[ \t]*(?:\n|\Z))", r"\S\n\n\n\n", r'\S\s*\n(?=""")')
_AFTER_A_BLOCK = r"\n[ \t]+\S.*\s*\n"
_END_OF_FUNCTION = _AFTER_A_BLOCK + _AT_MARGIN
_END_OF_DEFINITIONS = _AFTER_A_BLOCK + r"(?=(?!def|class|import|from|function)\w+\W|#)"
_ENDS_OF_PROSE = (r"\S\s*\n\s*\n", r"\S\s*\n")
_OPENING_FENCE = re.compile(r"```\w+\n|\A\s*```\n")


@dataclass(frozen=True)
class Marker:
    ladder: Ladder
    way: str  # tests, label or text
    labels: Collection[str] = ()  # all that the data set's vulnerability tasks expect

    def prompts(self, variant: Variant, seed: int) -> list[Prompt]:
        """Every level draws with the same seeds, so an unchanged prompt gets unchanged answers."""
        # Code has about three characters a token, and an answer may be half as long again.
        limit = 16 * (max(len(one.expected) for one in self.ladder.variants) // 32 + 2)
        limit = max(limit, _LEAST_TESTED_TOKENS) if self.way == "tests" else limit
        first = zlib.crc32(f"{seed} {self.ladder.task.prompt}".encode())
        return [
            Prompt("", 0, variant.prompt, limit, self._stop, temperature=TEMPERATURE, seed=draw)
            for draw in range(first, first + SAMPLES)
        ]

    def mark(self, variant: Variant, written: Written) -> float:
        answer = self._answer(variant, written)
        if self.way == "tests":
            return float(_passes(self.ladder, variant, answer))
        if self.way == "label":
            return float(label_in(answer, self.labels) == label_in(variant.expected, self.labels))
        texts = variant.expected, answer
        if self.ladder.task.kind == SUMMARIZATION:
            texts = texts[0].lower(), texts[1].lower()
        return Levenshtein.normalized_similarity(*map(_TOKEN.findall, texts))

    def _answer(self, variant: Variant, written: Written) -> str:
        stop = re.search(self._stop, written.text)
        answer = written.text[: stop.end()] if stop else written.text
        if self.ladder.task.answers_in_code and "```" not in variant.expected:
            answer = _OPENING_FENCE.split(answer, maxsplit=1)[-1]
        if self.way == "tests" and written.is_cut and not stop:
            # Half of a further definition would fail a finished answer.
            ends = [match.end() for match in re.finditer(_END_OF_FUNCTION, answer)]
            return answer[: ends[-1]] if ends else answer
        return answer

    @cached_property
    def _stop(self) -> str:
        task = self.ladder.task
        ends = list(_ENDS_OF_CODE if task.answers_in_code else _ENDS_OF_PROSE)
        if self.ladder.variants[0].opening:
            ends += _ENDS_OF_BODY
        elif task.is_solved_by_code:
            # Under tests, an answer may define helpers that its reference does without.
            ends += [_END_OF_DEFINITIONS] + [_END_OF_FUNCTION] * (self.way != "tests")
        return "|".join(e for e in ends if not re.search(e, task.reference.rstrip())) or r"(?!)"


def choose_way(ladder: Ladder, *, execute: bool) -> tuple[str, str | None]:
    """How to mark a task's answers, and why not by its tests if that was asked for."""
    task = ladder.task
    if task.kind == VULNERABILITY:
        return "label", None
    if not execute or not task.is_solved_by_code:
        return "text", None
    if not task.tests:
        return "text", "It has no tests, so it is scored by text."
    if not task.language or task.language.name not in LANGUAGES:
        return "text", "Only Python and JavaScript can be run, so it is scored by text."
    if not all(_passes(ladder, variant, variant.reference) for variant in set(ladder.variants)):
        return "text", "Its reference fails its tests in the sandbox, so it is scored by text."
    return "tests", None


def _passes(ladder: Ladder, variant: Variant, answer: str) -> bool:
    task = ladder.task
    assert task.language is not None
    program = f"{variant.opening}{answer}\n{task.tests}\n"
    return _runs_to_its_end(sandbox_for(task.language.name), program)


@lru_cache(maxsize=256)  # samples and levels often give the same program
def _runs_to_its_end(sandbox: Sandbox, program: str) -> bool:
    try:
        return sandbox.run(program, ["'{}'"]) == [{}]
    except DidNotLoad:
        return False
