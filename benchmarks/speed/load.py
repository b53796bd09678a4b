"""Inputs far beyond the usual: a huge flagged function, and an unfinished line in a huge file."""

import os
import random
import time
from contextlib import closing
from functools import partial
from unittest.mock import patch

import click

from benchmarks.rates import table
from benchmarks.speed import rig, tiny
from benchmarks.speed.rig import Figures, kept
from benchmarks.speed.window import Window
from memlens.base.progress import silent
from memlens.cli.options import announce_download
from memlens.detectors.membership.calibration import Calibration, Observation
from memlens.detectors.membership.methods import DEFAULT
from memlens.detectors.membership.store import save_as_users
from memlens.models.resolve import resolve_models

_SIZES = 5_000, 15_000, 50_000
_FORMS = "text", "json", "sarif", "html"
_FILE_LINES, _EDITS = 20_000, 5


def _function(lines: int, name: str = "tally") -> str:
    draw = partial(random.Random(name).randrange, 999)
    body = (f"    v{draw()} = v{draw()} + {draw()}\n" for _ in range(lines - 1))
    return f"def {name}(v0):\n{''.join(body)}"


def _flagged_function(lines: int) -> Figures:
    """Time each report from a warm cache, under a calibration that flags everything."""
    target, reference = map(str, tiny.pair())
    options = "--model", target, "--reference", reference
    with rig.scratch() as place:
        (place.workspace / "huge.py").write_text(_function(lines))
        identities = resolve_models(target, (reference,), announce_download, silent).identities
        rows = [Observation("any", "python", 300, {DEFAULT.component: -99.0})] * 99
        with patch.dict(os.environ, place.environment):
            save_as_users(Calibration(identities, rows))
        place.audit(*options)
        assert '"status": "flagged"' in place.report.read_text()
        place.wait_for_exit()
        runs = {form: place.run("audit", form, *options) for form in _FORMS}
    return {form: run["seconds"] for form, run in runs.items()} | {
        "peak": max(run["command"] for run in runs.values())
    }


def _unfinished_line() -> Figures:
    """Time the slowest answer about a short file, while a long one is being edited."""
    functions = [_function(10, f"tally_{n}") for n in range(_FILE_LINES // 10)]
    half, waits, edits = len(functions) // 2, [], []
    with rig.scratch(with_index=True) as place, closing(Window(place, "--model", "none")) as window:
        window.open("untitled:short", functions[0])
        window.open("untitled:long", "".join(functions))
        for number in range(_EDITS):
            parts = *functions[:half], f"def unfinished(a{number}, [\n", *functions[half:]
            started = time.perf_counter()
            window.change("untitled:long", "".join(parts))
            while not window.is_fresh("untitled:long"):
                asked = time.perf_counter()
                where = {"line": 1, "character": 5}
                window.ask(
                    "textDocument/hover", textDocument={"uri": "untitled:short"}, position=where
                )
                waits.append(time.perf_counter() - asked)
                time.sleep(0.01)
            edits.append(time.perf_counter() - started)
    return {"slowest answer": max(waits), "slowest edit": max(edits)}


@click.command(help=__doc__)
def main() -> None:
    sizes = {n: kept(f"function of {n}", partial(_flagged_function, n)) for n in _SIZES}
    rows = ([f"{n:,}", *(f"{value:.2g}" for value in own.values())] for n, own in sizes.items())
    print(table(["lines", *(f"{form}, s" for form in _FORMS), "peak, GB"], rows))
    for name, seconds in kept("unfinished line", _unfinished_line).items():
        print(f"With an unfinished line, the {name} takes {seconds:.2f} s.")


if __name__ == "__main__":
    main()
