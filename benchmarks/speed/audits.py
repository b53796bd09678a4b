"""Audits from the command line: cold against the baseline and the hardware, warm, and larger."""

import os
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest.mock import patch

import torch
from torch import nn

from benchmarks.packages import unpacked
from benchmarks.scoring import PROFILE
from benchmarks.speed import engine, plain, rig, tiny
from benchmarks.speed.rig import Figures
from memlens.base.cache import TRACES
from memlens.config.settings import Settings
from memlens.detectors.membership.openings import opening_of
from memlens.inference.client import LocalHost
from memlens.inference.engine.precision import DTYPES, MixedLinear, Types, fast_modes
from memlens.inference.trace import trace_key
from memlens.inference.tracer import Tracer
from memlens.models.resolve import Model
from memlens.syntax.outline import read_outlines
from memlens.syntax.units import Unit

_PROJECT = "pypi:docutils==0.16"
_SAMPLE, _PASS_CHARACTERS = 60, 5_000
LONGEST = 4_000  # characters that any context holds, since the baseline has no windows


def _files() -> list[Path]:
    return sorted(unpacked(_PROJECT).rglob("*.py"))


def units() -> list[Unit]:
    return [u for file in _files() for o in read_outlines(file) for u in o.units if u.is_scorable]


def project() -> Figures:
    """A whole project with an empty cache, and then again."""
    texts, models = list(dict.fromkeys(unit.text for unit in units())), rig.default_models()
    with rig.scratch(_files(), with_index=True) as place:
        figures = place.audit("--model", PROFILE)
        place.wait_for_exit()
        again = place.audit("--model", PROFILE)
        figures |= {"again": again["seconds"], "hosts again": again["hosts"]}
        with patch.dict(os.environ, place.environment):
            tracer = Tracer(models, LocalHost(), Settings(), cache=True)
            read = {model: _read(tracer, model, texts) for model in models.all}
            samples = {model: _sample(read[model]) for model in models.all}
            # These are the audit's own, from its cache.
            traces = {model: tracer.trace(samples[model], models=[model]) for model in models.all}
    figures |= {"units": len(texts), "best rate": _best_rate()}
    totals: Counter[str] = Counter()
    error = 0.0
    for model in models.all:
        network = plain.load(model.folder)
        rows = plain.encode(model.folder, samples[model])
        every, scored = plain.encode(model.folder, texts), plain.encode(model.folder, read[model])
        exact, seconds = plain.score(plain.logits_of(network), rows)
        # A token of a short text costs the baseline more, so openings cannot stand for whole units.
        whole = plain.encode(model.folder, _sample(texts))
        whole_seconds = plain.score(plain.logits_of(network), whole)[1]
        error = max(error, plain.mean_error([trace.log_probs for (trace,) in traces[model]], exact))
        weights = model.folder.glob("*.safetensors")
        own = {
            "baseline": whole_seconds * tokens(every) / tokens(whole),
            "baseline of read": seconds * tokens(scored) / tokens(rows),
            "operations": _operations(network, scored),
            "weights": sum(file.stat().st_size for file in weights) / 1e9,
        }
        totals.update(own)
    return {**figures, **totals, "error": error}


def _sample(texts: Sequence[str]) -> list[str]:
    return random.Random(0).sample([text for text in texts if len(text) <= LONGEST], _SAMPLE)


def scoring_pass() -> Figures:
    """Loaded models, in turns with the best product. Each keeps its best of three."""
    texts = engine.sample(_PASS_CHARACTERS)
    operations = seconds = best = 0.0
    for model in rig.default_models().all:
        scorer = engine.load_auto(model.folder)
        seconds += min(engine.timed(scorer, texts)[1] for _ in range(3))
        operations += _operations(plain.load(model.folder), plain.encode(model.folder, texts))
        best = max(best, _best_rate())
    return {"rate": operations / seconds, "best rate": best}


def _best_rate() -> float:
    return max(matrix_rate("cpu", DTYPES[name]) for name in ("fp32", *fast_modes("cpu")))


def _operations(network: nn.Module, rows: Sequence[list[int]]) -> float:
    """Count the billions in the linear layers' products."""
    weights = sum(m.weight.numel() for m in network.modules() if isinstance(m, nn.Linear))
    return 2 * weights * tokens(rows) / 1e9


def _read(tracer: Tracer, model: Model, texts: Sequence[str]) -> list[str]:
    """Give what an audit had this model read of each unit: all of it, its opening or nothing."""
    mode = tracer.cache_mode(model) or ""

    def is_cached(text: str) -> bool:
        return bool(tracer.store.get(TRACES, trace_key(model.identity, mode, text)))

    parts = (text if is_cached(text) else opening_of(text) for text in texts)
    return [*dict.fromkeys(part for part in parts if part and is_cached(part))]


def tokens(rows: Sequence[list[int]]) -> int:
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
