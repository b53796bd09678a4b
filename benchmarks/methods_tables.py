"""The tables of docs/methods.md, from the reports that benchmarks.methods has written."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.rates import table
from memlens.detectors.membership.methods import USUAL
from memlens.studies.evaluation.results import BASELINES

FOLDER = Path(__file__).parents[1] / "build" / "methods"
_COLUMNS = ("copied", "same-age", "synprune", "seen-1", "seen-4", "seen-16")

Report = dict[str, Any]


def tables() -> Iterator[str]:
    names = [name for name in _COLUMNS if (FOLDER / f"{name}-slow.json").exists()]
    usual, slow = ([_report(name + end) for name in names] for end in ("", "-slow"))

    def row(title: str, method: str, reports: Sequence[Report]) -> list[str]:
        return [title, *(_cell(report["methods"][method]) for report in reports)]

    def sizes(title: str, reports: Sequence[Report]) -> list[str]:
        return [title, *("{members} + {non_members}".format(**r["data"]) for r in reports)]

    rows = [
        sizes("*functions*", usual),
        *(row(f"`{name}`", name, usual) for name in (*(m.name for m in USUAL), *BASELINES)),
        sizes("*short functions*", slow),
        *(row(f"`{name}`", name, slow) for name in ("pac", "probe", "default", "bag-of-words")),
    ]
    yield table(["method", *names], rows)

    sets = [name for name in ("synprune", "fine-tune") if (FOLDER / f"{name}-whole.json").exists()]
    whole = [_report(f"{name}-whole") for name in sets]
    rows = [sizes("*functions*", whole), *(row(f"`{name}`", name, whole) for name in BASELINES)]
    yield table(["whole set", *sets], rows)


def _report(name: str) -> Report:
    return dict(json.loads((FOLDER / f"{name}.json").read_text()))


def _cell(figures: Report) -> str:
    if figures["auroc"] is None:
        return "not measured"
    low, high = figures["auroc_interval"]
    found = "" if (rate := figures["detection_at_1"]) is None else f"<br>{rate:.0%}"
    return f"{figures['auroc']:.2f} ({low:.2f}-{high:.2f}){found}"
