"""Putting a regeneration check together from the settings, and running it on functions."""

from collections.abc import Sequence
from functools import partial

from memlens.functional import judge
from memlens.functional.check import Checker, Models
from memlens.functional.execution import differential
from memlens.functional.execution.sandboxes import sandbox_for
from memlens.functional.prompts import Subject, subject_of
from memlens.functional.records import Regeneration
from memlens.model.resolve import Consent, Pair, resolve_model
from memlens.model.writing import Prompt
from memlens.progress import Progress, part_of, silent
from memlens.settings import Settings
from memlens.syntax.functions import Function

# Trees and answers for this many functions are held at once.
_FUNCTIONS_AT_ONCE = 256


class Regenerator:
    def __init__(
        self,
        pair: Pair,
        models: Models,
        settings: Settings,
        consent: Consent,
        progress: Progress = silent,
    ) -> None:
        chat = judge_chat(models, settings, consent, progress)
        self._executes = settings.execute
        self._checker = Checker(
            pair,
            models,
            execute=differential.compare if settings.execute else None,
            ask_judge=partial(judge.is_equivalent, chat) if chat else None,
        )

    def check(
        self, functions: Sequence[tuple[Function, str]], progress: Progress = silent
    ) -> list[Regeneration]:
        """Each function comes with the text of its file or cell."""
        languages = {function.language.name for function, _ in functions}
        for language in languages.intersection(differential.LANGUAGES) if self._executes else ():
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
    models: Models, settings: Settings, consent: Consent, progress: Progress
) -> judge.Chat | None:
    if settings.judge is None:
        return None
    if settings.judge_url:
        return judge.endpoint(settings.judge_url, settings.judge)
    model = resolve_model(settings.judge, consent, progress)

    def chat(question: str) -> str:
        prompt = Prompt("", 0, question, judge.ANSWER_TOKENS, r"\w\W", is_chat=True)
        return models.write(model, [prompt], silent)[0].text

    return chat
