"""The CUDA tests, then fidelity and speed on random weights of the real shapes. Offline."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import median
from textwrap import dedent
from typing import Any
from unittest.mock import patch

import click
import torch
from torch import nn

from benchmarks.random_models import VOCABULARY, own_files, random_model
from benchmarks.rates import table
from benchmarks.speed import plain, rig
from benchmarks.speed.audits import matrix_rate
from benchmarks.speed.editing import typing
from benchmarks.speed.tiny import SHAPE
from benchmarks.speed.window import Window
from memlens.analysis.profiles import open_models
from memlens.config.settings import Device, Settings
from memlens.inference.client import LocalHost
from memlens.inference.engine.precision import DTYPES
from memlens.models.inventory import refuse
from memlens.syntax.outline import Outliner

_FIELDS = "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"
# Each model's architecture, those fields, its vocabulary, and the rest.
_SHAPES: dict[str, tuple[str, tuple[int, ...], int, dict[str, Any]]] = {
    "pythia-1.4b": ("gpt_neox", (2_048, 8_192, 24, 16), 50_304, {}),
    "pythia-160m": ("gpt_neox", (768, 3_072, 12, 12), 50_304, {}),
    "smollm2-135m": ("llama", (576, 1_536, 30, 9), 49_152, {"num_key_value_heads": 3}),
    "smollm2-360m": ("llama", (960, 2_560, 32, 15), 49_152, {"num_key_value_heads": 5}),
    "starcoder2-3b": (
        "starcoder2",
        (3_072, 12_288, 30, 24),
        49_152,
        {"num_key_value_heads": 2, "sliding_window": 4_096},
    ),
}
_SETS = ("pythia-1.4b", "pythia-160m", "smollm2-360m"), ("starcoder2-3b", "smollm2-135m")
_ERROR, _MOST_ERROR = "Worst mean error, nats", 0.03
_LONGEST = 2_000  # characters that any context holds, since the plain loop has no windows


def _plain_run(
    folder: Path, device: str, texts: Sequence[str], *, is_tiny: bool
) -> tuple[plain.LogProbs, float, int]:
    """Make a model. Give the plain loop's results and seconds, and the operations a token."""
    kind, sizes, vocabulary, rest = _SHAPES[folder.name]
    shape = dict(zip(_FIELDS, sizes, strict=True), vocab_size=vocabulary, **rest)
    if is_tiny:
        shape |= SHAPE | {"vocab_size": VOCABULARY, "num_key_value_heads": 1}
    seed = list(_SHAPES).index(folder.name)
    network = random_model(folder, kind, seed=seed, device=device, dtype=torch.float16, **shape)
    rows = plain.encode(folder, texts)
    plain.score(plain.logits_of(network), rows[:1])  # loads the kernels
    products = sum(m.weight.numel() for m in network.modules() if isinstance(m, nn.Linear))
    return *plain.score(plain.logits_of(network), rows), 2 * products


def _edits(window: Window, texts: Sequence[str]) -> Iterator[float]:
    for seed, text in enumerate(dedent(text) + "\n" for text in texts):
        window.open(uri := f"untitled:{seed}", text)
        versions = typing(text, Outliner("a.py").outline(text).functions[0], seed)
        yield from (window.edit({uri: version}) for version in islice(versions, 4))


def _measure(
    folders: Sequence[Path], device: Device, texts: Sequence[str], *, is_tiny: bool
) -> dict[str, str]:
    sample = texts[: 3 if is_tiny else 40]
    exact, seconds, operations = zip(
        *(_plain_run(folder, device, sample, is_tiny=is_tiny) for folder in folders), strict=True
    )
    torch.cuda.empty_cache()
    target, *references = map(str, folders)
    with (
        rig.scratch() as place,
        patch.dict(os.environ, place.environment),
        closing(LocalHost()) as host,
    ):
        tracer = open_models(Settings(target, tuple(references), device), host, refuse, cache=False)
        ours = list(zip(*tracer.trace(sample), strict=True))
        started = time.perf_counter()
        traced = tracer.trace(texts)
        rate = sum(len(own[0].log_probs) for own in traced) / (time.perf_counter() - started)
        options = [f"--model={target}", *(f"--reference={r}" for r in references)]
        with closing(Window(place, *options, f"--device={device}")) as window:
            edit = median(_edits(window, sample[: 1 if is_tiny else 10]))
    pairs = zip(ours, exact, strict=True)
    error = max(plain.mean_error([trace.log_probs for trace in own], right) for own, right in pairs)
    mode = (tracer.mode or "").split()[1]
    best = matrix_rate(device, DTYPES[mode.partition("+")[0]], 64 if is_tiny else 4_096)
    return {
        "Arithmetic": mode,
        _ERROR: f"{error:.4f}",
        "Tokens a second, through all the models": f"{rate:,.0f}",
        "The same, in the plain fp32 loop": f"{sum(map(len, exact[0])) / sum(seconds):,.0f}",
        "Operations, G/s": f"{rate * sum(operations) / 1e9:,.0f}",
        "Matrix rate, G/s": f"{best:,.0f}",
        "From an edit to its diagnostics, less the debounce": f"{edit * 1e3:.0f} ms",
    }


@click.command(help=__doc__)
@click.option("--tiny", is_flag=True, help="Use tiny shapes, and the CPU if there is no GPU.")
@click.option("--no-tests", is_flag=True, help="Only measure.")
def main(tiny: bool, no_tests: bool) -> None:
    device: Device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cpu" and not tiny:
        raise click.UsageError("torch finds no GPU. Try the command with --tiny.")
    tests = Path(__file__).parents[1] / "tests/model/test_devices.py"
    status = 0 if no_tests else subprocess.call([sys.executable, "-m", "pytest", "-q", tests])
    texts = [text for text in rig.scorable_texts(own_files()) if len(text) <= _LONGEST]
    texts = random.Random(0).sample(texts, 10 if tiny else len(texts))
    print(torch.cuda.get_device_name() if device == "cuda" else "A CPU")
    for names in _SETS:
        with tempfile.TemporaryDirectory() as home:
            figures = _measure([Path(home, name) for name in names], device, texts, is_tiny=tiny)
        print(table([", ".join(names), "result"], list(map(list, figures.items()))), flush=True)
        status |= not float(figures[_ERROR]) <= _MOST_ERROR
    sys.exit(status)


if __name__ == "__main__":
    main()
