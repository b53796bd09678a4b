"""Models that cost almost nothing, so that whatever else grows with a workspace shows."""

from pathlib import Path
from typing import Any

from benchmarks.random_models import random_model
from memlens.base.storage import cache_dir

SHAPE: dict[str, Any] = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
}


def pair() -> tuple[Path, Path]:
    return _kept(0), _kept(1)


def _kept(seed: int) -> Path:
    folder = cache_dir() / "speed" / f"random-{seed}"
    if not (folder / "tokenizer.json").exists():
        random_model(folder, "gpt_neox", seed=seed, **SHAPE)
    return folder
