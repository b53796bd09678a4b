"""Audits from the command line: cold against the baseline and the hardware, warm, and larger."""

import os
import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from unittest.mock import patch

import torch
from torch import nn

from benchmarks.packages import unpacked
from benchmarks.scoring import PROFILE
from benchmarks.speed import plain, rig, tiny
from benchmarks.speed.rig import Figures
from memlens.config.settings import Settings
from memlens.inference.client import LocalHost
from memlens.inference.engine.precision import DTYPES, MixedLinear, Types
from memlens.inference.tracer import Tracer

_PROJECT = "pypi:docutils==0.16"
_BASELINE_FUNCTIONS = 30
_LONGEST = 4_000  # characters that any context holds, since the baseline has no windows


def project() -> Figures:
    """A whole project with an empty cache, and then again."""
    files, models = sorted(unpacked(_PROJECT).rglob("*.py")), rig.default_models()
    texts = rig.scorable_texts(files)
    sample = random.Random(0).sample([t for t in texts if len(t) <= _LONGEST], _BASELINE_FUNCTIONS)
    with rig.scratch(files) as place:
        figures = place.audit("--model", PROFILE)
        place.wait_for_exit()
        again = place.audit("--model", PROFILE)
        figures |= {"again": again["seconds"], "hosts again": again["hosts"]}
        with patch.dict(os.environ, place.environment):
            tracer = Tracer(models, LocalHost(), Settings(), cache=True)
            traces = tracer.trace(sample)  # the audit's own, from its cache
    device, mode = (tracer.mode or "").split()
    rate = partial(matrix_rate, device)
    figures |= {"fp32 rate": rate(torch.float32), "own rate": rate(DTYPES[mode.split("+")[0]])}
    baseline = operations = weights = error = 0.0
    for number, model in enumerate(models.all):
        network, rows = plain.load(model.folder), plain.encode(model.folder, sample)
        exact, seconds = plain.score(plain.logits_of(network), rows)
        tokens = _tokens(plain.encode(model.folder, texts))
        baseline += seconds * tokens / _tokens(rows)
        products = sum(m.weight.numel() for m in network.modules() if isinstance(m, nn.Linear))
        operations += 2 * products * tokens
        weights += sum(file.stat().st_size for file in model.folder.glob("*.safetensors")) / 1e9
        error = max(error, plain.mean_error([own[number].log_probs for own in traces], exact))
        figures.setdefault("tokens", tokens)
    return figures | {
        "baseline": baseline,
        "operations": operations / 1e9,
        "weights": weights,
        "error": error,
    }


def _tokens(rows: Sequence[list[int]]) -> int:
    return sum(len(row) - 1 for row in rows)


@torch.inference_mode()
def matrix_rate(device: str, dtype: torch.dtype, scale: int = 512) -> float:
    """Billions of operations a second in the best of 40 large products."""
    linear = MixedLinear(nn.Linear(4 * scale, 8 * scale, bias=False), "", device)
    linear.prepare(Types(dtype, dtype))
    rows = torch.randn(3 * scale, 4 * scale, device=device)
    best = min(_seconds(lambda: float(linear(rows)[0, 0])) for _ in range(40))
    return 2 * rows.numel() * linear.out_features / best / 1e9


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def sized(functions: int) -> Figures:
    target, reference = tiny.pair()
    with rig.scratch(rig.first_files(functions)) as place:
        return place.audit("--model", str(target), "--reference", str(reference))
