"""`memlens sensitivity` on HumanEval: with known membership, and with a published model.

Name the parts to run. Reports and plots go to build/sensitivity/.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

import click
import numpy as np

from benchmarks.packages import human_eval
from benchmarks.planting import planted
from benchmarks.rates import table
from memlens.base.storage import cache_dir
from memlens.source.jsonl import read_rows
from memlens.studies.evaluation.metrics import performance

_FOLDER = Path(__file__).parents[1] / "build" / "sensitivity"
_BASE, _EPOCHS, _RATE = "pythia-70m", 10, 2e-4
_SHORTEST = 80  # tasks in the fine-tune's benchmark
_PUBLISHED, _SAMPLED = "pythia-70m", 40


def _run(name: str, *arguments: object) -> Path:
    command = [sys.executable, "-m", "memlens", "sensitivity", *map(str, arguments)]
    outputs = "--format=json", f"--output={name}.json", f"--plot={name}.png"
    subprocess.run([*command, *outputs], check=True, cwd=_FOLDER)
    return _FOLDER / f"{name}.json"


def _fine_tune() -> None:
    tasks = read_rows(human_eval(), dict)
    texts = {task["task_id"]: task["prompt"] + task["canonical_solution"] for task in tasks}
    short = sorted(tasks, key=lambda task: len(texts[task["task_id"]]))[:_SHORTEST]
    random.Random(0).shuffle(short)
    halves = {"seen": short[::2], "held-out": short[1::2]}
    for name, half in halves.items():
        (_FOLDER / name).write_text("".join(f"{json.dumps(task)}\n" for task in half))
    seen = [texts[task["task_id"]] for task in halves["seen"]]
    tuned = planted(
        seen, cache_dir() / "planted", lora=False, epochs=_EPOCHS, base=_BASE, rate=_RATE
    )
    report = json.loads(
        _run("fine-tune", *halves, f"--model={tuned}", f"--model={_BASE}").read_text()
    )

    rows = []
    for one, other in zip(report["series"][::2], report["series"][1::2], strict=True):
        items = [item for item in report["items"] if item["model"] == one["model"]]
        for test in report["comparisons"]:
            if (test["first"], test["second"]) == (one["title"], other["title"]):
                name = test["measure"]
                measured = [item for item in items if item[name] is not None]
                found = performance(
                    np.array([item[name] for item in measured]),
                    np.array([item["data"] == "seen" for item in measured]),
                    [item["id"] for item in measured],
                )
                assert found is not None
                means = f"{one[name]:.3f}", f"{other[name]:.3f}"
                figures = f"{test['p_adjusted']:.2g}", f"{test['effect_size']:+.2f}", found.auroc
                model = "fine-tune" if one["model"] == str(tuned) else "base"
                rows.append(
                    [model, name, f"{found.members} + {found.non_members}", *means, *figures]
                )
    print(table(["model", "measure", "tasks", "seen", "held out", "p", "effect", "AUROC"], rows))


def _published() -> None:
    arguments = human_eval(), f"--model={_PUBLISHED}", f"--sample={_SAMPLED}", "--execute"
    (series,) = json.loads(_run("human-eval", *arguments).read_text())["series"]
    rows = [
        [name, *(f"{mean:.2f}" for mean in series[name])] for name in ("log_probs", "performance")
    ]
    print(table(["level", *map(str, range(len(series["log_probs"])))], rows))
    print(f"Mean advantage {series['advantage']:.3f}, sensitivity {series['sensitivity']:.3f}")


_PARTS = {"fine-tune": _fine_tune, "published": _published}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, required=True, type=click.Choice(list(_PARTS)))
def main(parts: tuple[str, ...]) -> None:
    _FOLDER.mkdir(parents=True, exist_ok=True)
    for name in parts:
        _PARTS[name]()


if __name__ == "__main__":
    main()
