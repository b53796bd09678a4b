"""The scoring pass of the default models, with each library's product in place of memlens's.

LIBRARIES is a folder with ONNX Runtime and OpenVINO in it. Everything runs on one thread, so that
their thread pools do not compete with torch's. Every product goes through the fidelity check.
"""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

import click
import torch

from benchmarks.rates import table
from benchmarks.speed import engine, plain, rig
from benchmarks.speed.libraries import LIBRARIES
from benchmarks.speed.rig import Figures, kept

_CHARACTERS, _ROUNDS = 2_000, 3
_OURS, _TORCH = "memlens", "torch, fp32"


def _products(name: str, libraries: Path) -> tuple[list[tuple[str, plain.LogProbs]], float]:
    """Give each model's mode and results, and the sum of their best times."""
    sys.path.append(str(libraries))
    torch.set_num_threads(1)
    texts, results, seconds = engine.sample(_CHARACTERS), [], 0.0
    stand_in = patch("memlens.inference.engine.kernels.int16.Int16Weight", LIBRARIES.get(name))
    with stand_in if name in LIBRARIES else nullcontext():
        for model in rig.default_models().all:
            scorer = engine.load(model.folder, [] if name == _TORCH else ["int16"])
            rounds = [engine.timed(scorer, texts) for _ in range(_ROUNDS)]
            results.append((scorer.mode, rounds[0][0]))
            seconds += min(took for _, took in rounds)
    return results, seconds


@click.command(help=__doc__)
@click.argument("libraries", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(libraries: Path) -> None:
    exact, in_torch = engine.apart(partial(_products, _TORCH, libraries))

    def measure(name: str) -> Figures:
        results, seconds = engine.apart(partial(_products, name, libraries))
        errors = (plain.mean_error(a[1], b[1]) for a, b in zip(results, exact, strict=True))
        passed = sum(mode != "fp32" for mode, _ in results)
        return {"seconds": seconds, "error": max(errors), "passed": passed}

    rows = {name: kept(f"by {name}", partial(measure, name)) for name in (_OURS, *LIBRARIES)}
    rows[_TORCH] = {"seconds": in_torch, "error": 0, "passed": len(exact)}
    ours = rows[_OURS]["seconds"]
    cells = (
        [name, f"{own['seconds'] / ours:.2f}", f"{own['error']:.2g}", own["passed"]]
        for name, own in rows.items()
    )
    print(table(["products", "time", "worst mean error, nats", "models that pass"], cells))


if __name__ == "__main__":
    main()
