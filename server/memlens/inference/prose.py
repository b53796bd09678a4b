"""Rewording and embedding prose: from the cache where it has the answer, else from the host."""

import json
from collections.abc import Sequence
from typing import Any

from memlens.base.storage import read_json
from memlens.inference.messages import Embed, Prompt, Reword
from memlens.inference.tracer import Tracer
from memlens.inference.writing import Writer
from memlens.models.resolve import Model

# Raise this when a change to prompting or decoding makes cached answers wrong.
_VERSION = 1
_TEMPERATURE = 0.9
# Without the quotes, small models carry out the task that they were to reword.
_INSTRUCTION = 'Sentence: "{}"\nWrite another English sentence that has exactly the same meaning.'


def reword(tracer: Tracer, model: Model, text: str, count: int, seed: int) -> list[str]:
    """With an encoder-decoder such as T5 or BART, or with a causal instruction model."""
    config, limit = read_json(model.folder / "config.json"), len(text) // 2 + 16
    request = _INSTRUCTION.format(text)
    if config.get("is_encoder_decoder"):
        # BART models are tuned to reword whatever they are given, and follow no instruction.
        given = request if "t5" in str(config.get("model_type")) else text
        return list(
            map(_unquoted, _ask(tracer, model, Reword(given, count, limit, _TEMPERATURE, seed)))
        )
    prompts = [
        Prompt("", 0, request, limit, r"\S\s*\n", True, _TEMPERATURE, draw)
        for draw in range(seed * count, (seed + 1) * count)
    ]
    written = Writer(tracer).write(model, prompts)
    return ["" if one.is_cut else _unquoted(one.text) for one in written]


def _unquoted(answer: str) -> str:
    line = answer.strip().partition("\n")[0]
    return line[1:].removesuffix('"') if line.startswith('"') else line


def distances(tracer: Tracer, model: Model, text: str, others: Sequence[str]) -> list[float]:
    """The cosine distance of each of the others from the text."""
    return list(_ask(tracer, model, Embed(text, list(others))))


def _ask(tracer: Tracer, model: Model, job: Reword | Embed) -> Any:
    def ask() -> bytes:
        return json.dumps(tracer.ask(model, job)).encode()

    return json.loads(tracer.remembered(model, "writings", f"{_VERSION} {job!r}", ask))
