"""The baseline, which research tools use: fp32 transformers, one function at a time."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer

LogProbs = list[list[float]]


def load(folder: Path) -> Any:
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()


def encode(folder: Path, texts: Sequence[str]) -> list[list[int]]:
    """Give the model's own ids, which the tokenizer that transformers rebuilds may not."""
    start = AutoTokenizer.from_pretrained(folder).bos_token_id
    own = Tokenizer.from_file(str(folder / "tokenizer.json"))
    return [[start, *own.encode(text, add_special_tokens=False).ids] for text in texts]


def logits_of(network: Any) -> Callable[[list[int]], torch.Tensor]:
    return lambda ids: network(torch.tensor([ids], device=network.device), use_cache=False).logits[
        0
    ]


@torch.inference_mode()
def score(
    logits: Callable[[list[int]], torch.Tensor], rows: Sequence[list[int]]
) -> tuple[LogProbs, float]:
    """Each token's log-probability, and the seconds spent in the model."""
    found, seconds = [], 0.0
    for ids in rows:
        started = time.perf_counter()
        output = logits(ids[:-1])
        float(output[0, 0])  # waits for a GPU
        seconds += time.perf_counter() - started
        found.append(output.log_softmax(dim=1)[range(len(ids) - 1), ids[1:]].tolist())
    return found, seconds


def mean_error(ours: LogProbs, exact: LogProbs) -> float:
    rows = zip(ours, exact, strict=True)
    return fmean(abs(a - b) for row, other in rows for a, b in zip(row, other, strict=True))
