"""Putting a regeneration check together from the settings, and running it on functions."""

from collections.abc import Sequence
from functools import partial

from memlens.base.progress import Progress, part_of, silent
from memlens.config.settings import Settings
from memlens.detectors.regeneration import judge
from memlens.detectors.regeneration.check import Checker, Writes
from memlens.detectors.regeneration.execution import differential
from memlens.detectors.regeneration.execution.sandboxes import sandbox_for
from memlens.detectors.regeneration.prompts import Subject, subject_of
from memlens.findings.regeneration import Regeneration
from memlens.inference.messages import Prompt
from memlens.models.resolve import Consent, ModelSet, resolve_model
from memlens.syntax.functions import Function

# Trees and answers for this many functions are held at once.
_FUNCTIONS_AT_ONCE = 256


class Regenerator:
    def __init__(
        self,
        models: ModelSet,
        writer: Writes,
        settings: Settings,
        consent: Consent,
        progress: Progress = silent,
    ) -> None:
        chat = judge_chat(writer, settings, consent, progress)
        self._checker = Checker(
            models,
            writer,
            execute=differential.compare if settings.execute else None,
            ask_judge=partial(judge.is_equivalent, chat) if chat else None,
        )

    def check(
        self, functions: Sequence[tuple[Function, str]], progress: Progress = silent
    ) -> list[Regeneration]:
        """Each function comes with the text of its file or cell."""
        if self._checker.execute:
            languages = {function.language.name for function, _ in functions}
            for language in languages.intersection(differential.LANGUAGES):
                sandbox_for(language)  # a refusal comes now, and not after the slow part
        results = []
        for first in range(0, len(functions), _FUNCTIONS_AT_ONCE):
            found = [subject_of(*item) for item in functions[first : first + _FUNCTIONS_AT_ONCE]]
            part = part_of(progress, first / len(functions), len(found) / len(functions))
            checked = iter(self._checker.check([s for s in found if isinstance(s, Subject)], part))
            results += [
                Regeneration(left_out=s) if isinstance(s, str) else next(checked) for s in found
            ]
        return results


def judge_chat(
    writer: Writes, settings: Settings, consent: Consent, progress: Progress
) -> judge.Chat | None:
    if not settings.judge:
        return None
    if settings.judge_url:
        from memlens.detectors.regeneration.remote_judge import endpoint  # slow to import

        return endpoint(settings.judge_url, settings.judge)
    model = resolve_model(settings.judge, consent, progress)

    def chat(question: str) -> str:
        prompt = Prompt("", 0, question, judge.ANSWER_TOKENS, r"\w\W", is_chat=True)
        return writer.write(model, [prompt], silent)[0].text

    return chat
