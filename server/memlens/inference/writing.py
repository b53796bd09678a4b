"""Continuations of prompts: from the cache where it has them, else from the host."""

import json
from collections.abc import Sequence
from dataclasses import astuple

from memlens.base.progress import Progress, silent
from memlens.inference.messages import Prompt, Write, Written
from memlens.inference.trace import Trace
from memlens.inference.tracer import Tracer
from memlens.models.resolve import Model
from memlens.source.secrets import masked

# Raise this when a change to prompting or decoding makes cached answers wrong.
_VERSION = 3
_PROMPTS_AT_ONCE = 32


class Writer:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def write(
        self,
        model: Model,
        prompts: Sequence[Prompt],
        progress: Progress = silent,
    ) -> list[Written]:
        found = {prompt: answer for prompt in prompts if (answer := self._cached(model, prompt))}
        todo = sorted(
            dict.fromkeys(prompt for prompt in prompts if prompt not in found),
            key=lambda prompt: (bool(prompt.context), prompt.limit, len(prompt.opening)),
        )
        for first in range(0, len(todo), _PROMPTS_AT_ONCE):
            group = todo[first : first + _PROMPTS_AT_ONCE]
            progress("Writing", first / len(todo))
            for prompt, answer in zip(group, self._tracer.ask(model, Write(group)), strict=True):
                found[prompt] = answer
                # A prompt is easier to come by than a secret, so an answer with one is not kept.
                whole = prompt.opening + answer.text
                is_safe = masked(whole, prompt.opening + prompt.draft).endswith(answer.text)
                if is_safe and (key := self._key(model, prompt)):
                    # The prompt is the user's code, so only the length that was read is kept.
                    stored = len(answer.prompt), *astuple(answer)[1:]
                    self._tracer.store.put("writings", key, json.dumps(stored).encode())
        return [found[prompt] for prompt in prompts]

    def read(self, model: Model, texts: Sequence[str]) -> list[Trace]:
        return [trace for (trace,) in self._tracer.trace(texts, models=[model])]

    def _cached(self, model: Model, prompt: Prompt) -> Written | None:
        key = self._key(model, prompt)
        if not (stored := key and self._tracer.store.get("writings", key)):
            return None
        (length, *answer), whole = json.loads(stored), prompt.context + prompt.opening
        return Written(whole[len(whole) - length :], *answer)

    def _key(self, model: Model, prompt: Prompt) -> str | None:
        mode = self._tracer.cache_mode(model)
        return f"{_VERSION} {model.identity} {mode} {prompt!r}" if mode else None
