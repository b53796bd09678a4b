"""Continuations of prompts: from the cache where it has them, else from the host."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from memlens.model.resolve import Model
from memlens.model.trace import Trace
from memlens.model.tracer import Tracer
from memlens.progress import Progress, silent

# Raise this when a change to prompting or decoding makes cached answers wrong.
_VERSION = 1
_PROMPTS_AT_ONCE = 32


@dataclass(frozen=True)
class Prompt:
    context: str  # cut to its last `context_tokens` tokens, at the start of a line
    context_tokens: int
    opening: str
    limit: int  # tokens to write
    stop: str  # a pattern; writing ends at the token that completes a match
    is_chat: bool = False  # whether the opening is a user's message to an instruction model
    temperature: float = 0.0  # 0 is greedy
    seed: int = 0
    # A guess at the answer, which can only make it come sooner. So it is no part of a cache key.
    draft: str = field(default="", repr=False, compare=False)


@dataclass(frozen=True)
class Written:
    prompt: str  # as the model saw it
    text: str
    is_cut: bool = False  # whether it ran into the limit
    lacked_room: bool = False  # whether that was the end of the model's context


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
            reply = self._tracer.ask(model, "continue", prompts=[asdict(p) for p in group])
            for prompt, answer in zip(group, reply["answers"], strict=True):
                found[prompt] = Written(*answer)
                if key := self._key(model, prompt):
                    self._tracer.store.put("writings", key, json.dumps(answer).encode())
        return [found[prompt] for prompt in prompts]

    def read(self, model: Model, texts: Sequence[str]) -> list[Trace]:
        return [trace for (trace,) in self._tracer.trace(texts, models=[model])]

    def _cached(self, model: Model, prompt: Prompt) -> Written | None:
        key = self._key(model, prompt)
        answer = self._tracer.store.get("writings", key) if key else None
        return Written(*json.loads(answer)) if answer else None

    def _key(self, model: Model, prompt: Prompt) -> str | None:
        mode = self._tracer.cache_mode(model)
        return f"{_VERSION} {model.identity} {mode} {prompt!r}" if mode else None
