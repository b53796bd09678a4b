"""Inputs far beyond the usual: a huge flagged function, many flags, and a huge file's edit."""

import json
import os
import random
import subprocess
import time
from collections.abc import Iterator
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
_FINDINGS, _FILE_LINES, _EDITS = 3_000, 20_000, 5


def _function(lines: int, name: str = "tally") -> str:
    draw = partial(random.Random(name).randrange, 999)
    body = (f"    v{draw()} = v{draw()} + {draw()}\n" for _ in range(lines - 1))
    return f"def {name}(v0):\n{''.join(body)}"


def _workspaces() -> Iterator[tuple[str, dict[str, str]]]:
    for lines in _SIZES:
        yield f"{lines:,} lines", {"huge.py": _function(lines)}
    files = {
        f"{file}.py": "".join(_function(14, f"tally_{file}_{n}") for n in range(_FINDINGS // 100))
        for file in range(100)
    }
    yield f"{_FINDINGS:,} functions", files


def _reports(files: dict[str, str]) -> Figures:
    """Time each report of a repository from a warm cache, under a calibration that flags all."""
    target, reference = map(str, tiny.pair())
    options = "--model", target, "--reference", reference
    with rig.scratch() as place:
        for name, text in files.items():
            (place.workspace / name).write_text(text)
        git = "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "start"]):
            subprocess.run([*git, *command], cwd=place.workspace, check=True)
        identities = resolve_models(target, (reference,), announce_download, silent).identities
        rows = [Observation("any", "python", 300, {DEFAULT.component: -99.0})] * 99
        with patch.dict(os.environ, place.environment):
            save_as_users(Calibration(identities, rows))
        place.audit(*options)
        assert {f["status"] for f in json.loads(place.report.read_text())["functions"]} == {
            "flagged"
        }
        place.wait_for_exit()
        runs = {form: place.run("audit", form, *options) for form in _FORMS}
        sizes = {"peak": max(run["command"] for run in runs.values())}
        sizes["page"] = place.report.stat().st_size / 1e6  # HTML is the last
    return {form: run["seconds"] for form, run in runs.items()} | sizes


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
    cases = {name: kept(name, partial(_reports, files)) for name, files in _workspaces()}
    rows = [[name, *(f"{value:.2g}" for value in own.values())] for name, own in cases.items()]
    print(table(["flagged", *(f"{form}, s" for form in _FORMS), "peak, GB", "HTML, MB"], rows))
    for name, seconds in kept("unfinished line", _unfinished_line).items():
        print(f"With an unfinished line, the {name} takes {seconds:.2f} s.")


if __name__ == "__main__":
    main()
