"""The tables of docs/methods.md, from the reports that benchmarks.methods has written."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.rates import Rate, Trial, table
from memlens.analysis import Analyzer
from memlens.cli.options import announce_download
from memlens.evaluation.dataset import read_dataset
from memlens.evaluation.model_free import BASELINES
from memlens.membership.calibration import Observation
from memlens.membership.methods import ABLATIONS, METHODS, MIN_NOVEL_TOKENS, USUAL, measure
from memlens.model.client import Host
from memlens.settings import Settings
from memlens.syntax.languages import TITLES

FOLDER = Path(__file__).parents[1] / "build" / "methods"
_COLUMNS = ("copied", "same-age", "synprune", "seen-1", "seen-4", "seen-16")
_FPR = 0.01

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

    ablated = [[g, *(f"{r['synprune_without'][g]['auroc']:.3f}" for r in usual)] for g in ABLATIONS]
    ends = (
        [title, *(f"{report['methods'][method]['auroc']:.3f}" for report in usual)]
        for title, method in (("none (`synprune`)", "synprune"), ("all (`loss`)", "loss"))
    )
    yield table(["left unpruned", *names], [next(ends), *ablated, next(ends)])

    sets = [name for name in ("synprune", "fine-tune") if (FOLDER / f"{name}-whole.json").exists()]
    whole = [_report(f"{name}-whole") for name in sets]
    rows = [sizes("*functions*", whole), *(row(f"`{name}`", name, whole) for name in BASELINES)]
    yield table(["whole set", *sets], rows)
    if {"copied", "same-age"} <= set(names):
        yield _control()


def _report(name: str) -> Report:
    return dict(json.loads((FOLDER / f"{name}.json").read_text()))


def _cell(figures: Report) -> str:
    if figures["auroc"] is None:
        return "not measured"
    low, high = figures["auroc_interval"]
    found = "" if (rate := figures["detection_at_1"]) is None else f"<br>{rate:.0%}"
    return f"{figures['auroc']:.2f} ({low:.2f}-{high:.2f}){found}"


def _control() -> str:
    """What the shipped calibration flags: old code that was not trained on, and copied code."""
    with closing(Host()) as host:
        analyzer = Analyzer(Settings(model="pythia-410m"), host, announce_download)
        stored = analyzer.judge(_FPR).stored
        assert stored is not None
        old, copied = (_members(analyzer, name) for name in ("same-age", "copied"))
    shown = [METHODS[name] for name in ("default", "loss", "synprune", "sersem")]
    trials = [Trial(stored.calibration.observations, m.component, _FPR) for m in shown]
    languages = [name for name in TITLES if any(o.language == name for o in old)]
    rows = []
    for title, chosen in {**{TITLES[n]: [n] for n in languages}, "All four": languages}.items():
        for kind, group in (("same-age", old), ("copied", copied)):
            rates = [t.detection(o for o in group if o.language in chosen) for t in trials]
            rows.append([title, kind, _size(rates[0]), *rates])
    return table(["language", "code", "functions (in projects)", *(m.name for m in shown)], rows)


def _size(rate: Rate) -> str:
    return f"{rate.functions} in {rate.projects}"


def _members(analyzer: Analyzer, name: str) -> list[Observation]:
    members = [e for e in read_dataset(FOLDER / f"{name}.jsonl").examples if e.is_member]
    readings = analyzer.read([example.snippet for example in members])
    return [
        Observation(e.project, e.snippet.language.name, len(e.snippet.text), measure(r, USUAL))
        for e, r in zip(members, readings, strict=True)
        if r.novel >= MIN_NOVEL_TOKENS
    ]
