"""Ground truth that we control: a fine-tune on a random half of some unseen functions."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.planting import planted
from memlens.base.storage import cache_dir
from memlens.detectors.membership.samples.sampling import Specimen

BASE = "pythia-70m"
# How many functions are seen how often. Weaker memories need more functions to measure.
_SIZES = {1: 150, 4: 100, 16: 50}
_MAX_CHARACTERS = 600
_LEARNING_RATE = 5e-5


@dataclass(frozen=True)
class Exposure:
    folder: Path
    seen: dict[int, list[Specimen]]  # by the number of times
    held_out: list[Specimen]


def fine_tune(unseen: Sequence[Specimen]) -> Exposure:
    """`unseen` must hold no near-duplicates, as the frozen sample does not."""
    short = [specimen for specimen in unseen if len(specimen.function.text) <= _MAX_CHARACTERS]
    pool = random.Random(0).sample(short, 2 * sum(_SIZES.values()))
    seen = {times: [pool.pop() for _ in range(size)] for times, size in _SIZES.items()}
    texts = [s.function.text for times, group in seen.items() for s in group for _ in range(times)]
    home = cache_dir() / "planted"
    folder = planted(texts, home, lora=False, epochs=1, base=BASE, rate=_LEARNING_RATE)
    return Exposure(folder, seen, pool)
