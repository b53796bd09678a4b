"""How long a model's products take in each arithmetic, measured once on this CPU."""

import os
import time
from collections import Counter
from collections.abc import Iterable

import torch

from memlens.base.cache import recall, remember
from memlens.inference.engine.precision import cpu_capabilities, prepare_weight

Shape = tuple[int, int]  # outputs, inputs
Product = tuple[Shape, torch.dtype]

_ROWS, _ROUNDS = 512, 4
_MOST_OUTPUTS = 4_096  # a wider product takes longer in proportion


def seconds(products: Iterable[Product]) -> float:
    """Give the time that these products take together."""
    return sum(count * _seconds(*product) for product, count in Counter(products).items())


def _seconds(shape: Shape, dtype: torch.dtype) -> float:
    limits = torch.backends.cpu.get_cpu_capability(), os.environ.get("ONEDNN_MAX_CPU_ISA")
    key = f"{cpu_capabilities()} {limits} {torch.__version__} {shape} {dtype}"
    if (known := recall("timings", key)) is None:
        remember("timings", key, known := repr(measure(shape, dtype)))
    return float(known)


def measure(shape: Shape, dtype: torch.dtype) -> float:
    """Time a product on one thread, in processor time, which other programs disturb least."""
    outputs, threads = min(shape[0], _MOST_OUTPUTS), torch.get_num_threads()
    generator = torch.Generator().manual_seed(0)
    weight, hidden = (torch.randn(n, shape[1], generator=generator) for n in (outputs, _ROWS))
    multiply, times = prepare_weight(weight, None, "cpu", dtype), []
    torch.set_num_threads(1)
    try:
        for _ in range(_ROUNDS):
            started = time.thread_time()
            multiply(hidden)
            times.append(time.thread_time() - started)
    finally:
        torch.set_num_threads(threads)
    return min(times) * shape[0] / outputs
