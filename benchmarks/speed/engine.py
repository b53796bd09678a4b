"""The scoring pass alone, in a process that is set up as the host is."""

import os
import random
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

from benchmarks.speed import plain, rig
from memlens.base.sequences import batches
from memlens.inference.client import HOST_DEFAULTS
from memlens.inference.engine.loading import inspect_weights
from memlens.inference.engine.scorer import Scorer
from memlens.inference.engine.service import Engine
from memlens.inference.messages import ModelSpec

T = TypeVar("T")


def sample(characters: int) -> list[str]:
    """Give seeded functions of Sphinx, of about this much text together."""
    texts = [text for text in rig.scorable_texts(rig.first_files(200)) if len(text) < 2_000]
    return next(batches(random.Random(0).sample(texts, len(texts)), characters, len))


def load(folder: Path, modes: list[str]) -> Scorer:
    return Scorer(str(folder), None, str(folder), "cpu", inspect_weights(str(folder))[1], modes)


def load_auto(folder: Path) -> Scorer:
    """Load a model in the mode that the host would choose."""
    return Engine(lambda: None).scorer(ModelSpec(str(folder)), "cpu")


def timed(scorer: Scorer, texts: list[str]) -> tuple[plain.LogProbs, float]:
    started = time.perf_counter()
    traces = scorer.trace(texts)
    return [list(trace.log_probs) for trace in traces], time.perf_counter() - started


def apart(work: Callable[[], T], environment: Mapping[str, str] = HOST_DEFAULTS) -> T:
    """Run in a process of its own, so that no library's threads get in another's way."""
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work).result()
