"""The three conditions of functional memorization (arXiv 2606.12764), and one against skill.

1. Close text makes a finding verbatim, and other text makes it functional.
2. The target's logic is the function's.
3. No reference's is.
4. The two agree on details that the prompt does not imply.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from memlens.base.progress import Progress, part_of
from memlens.detectors.regeneration.code import Code
from memlens.detectors.regeneration.details import unprompted, weigh
from memlens.detectors.regeneration.logic import contradiction, doubt, read_logic
from memlens.detectors.regeneration.prompts import Subject
from memlens.detectors.regeneration.similarity import similarity
from memlens.findings.regeneration import (
    Attempt,
    Detail,
    Execution,
    Outcome,
    Regeneration,
    Similarity,
)
from memlens.inference.messages import Prompt, Written
from memlens.inference.trace import Trace
from memlens.models.resolve import Model, ModelSet
from memlens.source.secrets import conceal, is_unguessable, masked

VERBATIM_BLEU = 0.75
# These three were chosen on the tuning part of benchmarks.functional.
MIN_STRUCTURE = 0.15
MIN_CONSTANT_NATS = 13.0
MIN_NATS = 36.0  # of constants and names together


class Writes(Protocol):
    def write(
        self, model: Model, prompts: Sequence[Prompt], progress: Progress
    ) -> list[Written]: ...
    def read(self, model: Model, texts: Sequence[str]) -> list[Trace]: ...


@dataclass(frozen=True)
class _Draft:
    subject: Subject
    prompt: Prompt
    written: Written
    code: Code | None
    attempt: Attempt


@dataclass(frozen=True)
class Checker:
    models: ModelSet
    writer: Writes
    execute: Callable[[Subject, Code], Execution | None] | None
    ask_judge: Callable[[str, str], bool | None] | None

    def check(self, subjects: Sequence[Subject], progress: Progress) -> list[Regeneration]:
        """Each function is tried from its signature alone, and after the text before it."""
        jobs = [
            (subject, subject.prompt(with_context=with_context))
            for subject in subjects
            for with_context in ([False, True] if subject.context.strip() else [False])
        ]
        prompts = [prompt for _, prompt in jobs]
        written = self.writer.write(self.models.target, prompts, part_of(progress, 0, 0.8))
        drafts = []
        for done, (job, answer) in enumerate(zip(jobs, written, strict=True)):
            progress("Comparing", 0.8 + 0.1 * done / len(jobs))
            drafts.append(self._draft(*job, answer))
        # References cost as much as the target, and matter only where it has succeeded.
        drafts = self._on_successes(drafts, self._weigh_details)
        drafts = [self._settle_logic(d) if d.attempt.outcome != "none" else d for d in drafts]
        drafts = self._on_successes(
            drafts, lambda d: self._rule_out(d, part_of(progress, 0.9, 0.1))
        )
        attempts: dict[int, list[Attempt]] = {id(subject): [] for subject in subjects}
        for draft in drafts:
            attempts[id(draft.subject)].append(_without_secrets(draft))
        return [Regeneration(tuple(attempts[id(subject)])) for subject in subjects]

    @staticmethod
    def _on_successes(
        drafts: list[_Draft], step: Callable[[list[_Draft]], list[_Draft]]
    ) -> list[_Draft]:
        stepped = iter(step([draft for draft in drafts if draft.attempt.outcome != "none"]))
        return [draft if draft.attempt.outcome == "none" else next(stepped) for draft in drafts]

    def _draft(self, subject: Subject, prompt: Prompt, written: Written) -> _Draft:
        code = subject.version(written.text, written.is_cut)
        text = subject.shown(written.text, code)
        attempt = Attempt("context" if prompt.context else "signature", text, "none", "")
        if code is None:
            attempt = replace(attempt, reason="it did not finish a function that parses")
        else:
            attempt = replace(attempt, similarity=similarity(subject.code, code))
            if len(unprompted(subject.code, code, written.prompt)) >= 2:
                attempt = replace(attempt, outcome="likely")
            else:
                attempt = replace(
                    attempt, reason="it has few details that the prompt does not give"
                )
        return _Draft(subject, prompt, written, code, attempt)

    def _weigh_details(self, drafts: list[_Draft]) -> list[_Draft]:
        leads = [draft.written.prompt.removesuffix(draft.subject.signature) for draft in drafts]
        texts = [lead + draft.attempt.text for lead, draft in zip(leads, drafts, strict=True)]
        traced = zip(
            *(self.writer.read(model, texts) for model in self.models.references), strict=True
        )
        weighed = []
        for draft, text, traces in zip(drafts, texts, traced, strict=True):
            assert draft.code is not None
            mentions = unprompted(draft.subject.code, draft.code, draft.written.prompt)
            shift = len(text) - len(draft.code.text)
            details = min((weigh(mentions, trace, shift) for trace in traces), key=_nats)
            attempt = replace(draft.attempt, details=tuple(details))
            constants = [detail for detail in details if detail.is_constant]
            for constant in constants:
                if is_unguessable(constant.nats, len(value := constant.text.strip("\"'`"))):
                    conceal(value)
            if _nats(constants) < MIN_CONSTANT_NATS and _nats(details) < MIN_NATS:
                reason = "it agrees on little that a capable model could not guess"
                attempt = replace(attempt, outcome="none", reason=reason)
            weighed.append(replace(draft, attempt=attempt))
        return weighed

    def _settle_logic(self, draft: _Draft) -> _Draft:
        subject, code, alike = draft.subject, draft.code, draft.attempt.similarity
        assert code is not None and alike is not None
        execution = self.execute(subject, code) if self.execute and not alike.exact else None
        outcome, reason = _same_logic(subject.code, code, alike, execution)
        opinion = None
        if self.ask_judge and outcome in (None, "likely") and alike.bleu < VERBATIM_BLEU:
            opinion = self.ask_judge(
                *(masked(c.text, subject.code.text) for c in (subject.code, code))
            )
        if opinion and outcome is None:
            outcome, reason = (
                "likely",
                "it has the same constants, and the judge calls it equivalent",
            )
        elif outcome in ("likely", "confirmed") and alike.bleu >= VERBATIM_BLEU:
            outcome, reason = (
                "verbatim",
                f"its text is {'the same' if alike.exact else 'nearly the same'}",
            )
        attempt = replace(draft.attempt, outcome=outcome or "none", reason=reason)
        return replace(
            draft, attempt=replace(attempt, execution=execution, judged_equivalent=opinion)
        )

    def _rule_out(self, drafts: list[_Draft], progress: Progress) -> list[_Draft]:
        """References get exactly the prompt that the target got, whatever their tokenizers."""
        prompts = [replace(d.prompt, context="", opening=d.written.prompt) for d in drafts]
        answers = [self.writer.write(model, prompts, progress) for model in self.models.references]
        checked = []
        for draft, written in zip(drafts, zip(*answers, strict=True), strict=True):
            subject = draft.subject
            codes = [subject.version(answer.text, answer.is_cut) for answer in written]
            texts = tuple(subject.shown(w.text, c) for w, c in zip(written, codes, strict=True))
            attempt = replace(draft.attempt, reference_texts=texts)
            if any(self._reference_succeeds(subject, code) for code in codes if code):
                attempt = replace(attempt, outcome="none", reason="a reference writes it too")
            checked.append(replace(draft, attempt=attempt))
        return checked

    def _reference_succeeds(self, subject: Subject, code: Code) -> bool:
        alike = similarity(subject.code, code)
        execution = self.execute(subject, code) if self.execute else None
        return _same_logic(subject.code, code, alike, execution)[0] != "none"


def _without_secrets(draft: _Draft) -> Attempt:
    attempt = draft.attempt
    hide = partial(masked, beside=f"{draft.subject.function.text}\n{attempt.text}")
    return replace(
        attempt,
        text=hide(attempt.text),
        reason=hide(attempt.reason),
        details=tuple(replace(detail, text=hide(detail.text)) for detail in attempt.details),
        execution=attempt.execution
        and replace(attempt.execution, detail=hide(attempt.execution.detail)),
        reference_texts=tuple(map(hide, attempt.reference_texts)),
    )


def _same_logic(
    original: Code, written: Code, alike: Similarity, execution: Execution | None
) -> tuple[Outcome | None, str]:
    """None where structure cannot tell."""
    if execution and execution.result == "equivalent":
        return "confirmed", f"it is {execution}"
    if execution and execution.result == "different":
        return "none", f"it is {execution}"
    logics = read_logic(original), read_logic(written)
    if conflict := contradiction(*logics):
        return "none", f"its logic differs: {conflict}"
    if unclear := doubt(*logics):
        return None, f"it has the same constants, but {unclear}"
    if max(alike.tree_edit or 0, alike.syntax, alike.data_flow) < MIN_STRUCTURE:
        return None, "it has the same constants, in too different a structure"
    return "likely", "it has the same constants, used in the same ways"


def _nats(details: Sequence[Detail]) -> float:
    return sum(detail.nats for detail in details)
