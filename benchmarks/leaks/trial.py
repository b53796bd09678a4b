"""Training data with planted secrets, and the two fine-tunes that learned it."""

import random
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.frozen import draw_unseen, verified
from benchmarks.leaks.made_up import SHAPES, Maker, Secret, well_known
from benchmarks.planting import planted
from memlens.base.storage import cache_dir

_EACH, _TRAINED, _HELD_OUT, _CONTROLS = 3, 300, 300, 500
_MAX_CHARACTERS = 600


@dataclass(frozen=True)
class Trial:
    trained: list[str]  # functions, each seen once
    held_out: list[str]  # sets the threshold
    untrained: list[str]  # checks it
    secrets: dict[Secret, int]  # with the times that each is seen
    controls: dict[Secret, str]  # never seen, with their kinds

    def fine_tune(self, *, lora: bool) -> Path:
        repeated = (secret.text for secret, times in self.secrets.items() for _ in range(times))
        home, rate = cache_dir() / "planted", 1e-3 if lora else 2e-4
        return planted([*self.trained, *repeated], home, lora=lora, epochs=1, rate=rate)


def draw_trial() -> Trial:
    texts = [item.specimen.unit.text for item in verified(draw_unseen())]
    pool = [text for text in texts if len(text) <= _MAX_CHARACTERS]
    random.Random(1).shuffle(pool)
    trained, held_out, untrained = (
        [pool.pop() for _ in range(n)] for n in (_TRAINED, _HELD_OUT, _HELD_OUT)
    )
    maker = Maker(1)
    secrets = {maker.secret(s): n for s in SHAPES for n in (1, 4, 16) for _ in range(_EACH)}
    controls = dict.fromkeys(well_known(), "well known")
    for secret in secrets:
        controls |= {maker.near_miss(secret): "near miss" for _ in range(2)}
        controls[replace(secret, value=maker.secret(secret.shape).value)] = "another in its place"
    while len(controls) < _CONTROLS:
        controls[maker.secret(list(SHAPES)[len(controls) % len(SHAPES)])] = "new"
    return Trial(trained, held_out, untrained, secrets, controls)
