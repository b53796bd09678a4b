"""An evaluation as JSON and for a terminal."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from memlens.base.version import __version__
from memlens.base.wording import visible
from memlens.studies.evaluation.evaluate import Evaluation
from memlens.studies.evaluation.metrics import FPRS, Estimate, Performance
from memlens.studies.evaluation.results import Result
from memlens.syntax.languages import TITLES

SCHEMA = 1


def evaluation_json(evaluation: Evaluation) -> str:
    models, examples = evaluation.models, evaluation.dataset.examples
    members = sum(example.is_member for example in examples)
    report = {
        "schema": SCHEMA,
        "memlens": __version__,
        "model": models
        and {
            "target": models.target.name,
            "references": [reference.name for reference in models.references],
            "identities": models.identities,
        },
        "data": {"members": members, "non_members": len(examples) - members},
        "separable_without_model": evaluation.is_separable,
        "warnings": evaluation.warnings,
        "notes": evaluation.notes,
        "methods": {name: _result(result) for name, result in evaluation.results.items()},
        "synprune_without": {g: _figures(r.overall) for g, r in evaluation.ablation.items()},
    }
    return json.dumps(report, indent=2, allow_nan=False) + "\n"


def _result(result: Result) -> dict[str, Any]:
    return _figures(result.overall) | {
        "by_language": {name: _figures(part) for name, part in result.by_language.items()},
        "by_length": {name: _figures(part) for name, part in result.by_length.items()},
    }


def _figures(found: Performance | None) -> dict[str, Any]:
    estimates = {"auroc": found and found.auroc} | {
        f"detection_at_{fpr * 100:g}": found and found.detection[fpr] for fpr in FPRS
    }
    figures: dict[str, Any] = {}
    for name, estimate in estimates.items():
        figures[name] = estimate and round(estimate.value, 5)
        figures[f"{name}_interval"] = estimate and [round(estimate.low, 5), round(estimate.high, 5)]
    sizes = ("members", "non_members", "resampled")
    return figures | {name: getattr(found, name, None) for name in sizes}


def evaluation_text(evaluation: Evaluation) -> Iterator[RenderableType]:
    results, models = evaluation.results, evaluation.models
    if models:
        references = " and ".join(reference.name for reference in models.references)
        yield Text(visible(f"{models.target.name} against {references}\n"), "bold")
    yield from overview(results)
    by_language = {name: result.by_language for name, result in results.items()}
    yield from _breakdown("AUROC by language", by_language, TITLES)
    yield from _breakdown("AUROC by characters", {n: r.by_length for n, r in results.items()}, {})
    if evaluation.ablation:
        yield Text("\nSynPrune without one group of conventions", "bold")
        yield _table("left unpruned", evaluation.ablation)
    if notes := evaluation.notes:
        yield Text("\n" + "\n".join(notes), "dim")
    for warning in evaluation.warnings:
        yield Text(f"\nWarning: {warning}", "bold yellow")


def overview(results: Mapping[str, Result]) -> Iterator[RenderableType]:
    yield _table("method", results)
    measured = [result.overall for result in results.values() if result.overall]
    legend = []
    if units := " or ".join(sorted({found.resampled for found in measured})):
        legend.append(f"The 95% intervals resample {units}.")
    if any(None in found.detection.values() for found in measured):
        legend.append("Detection at 1% false positives needs 100 non-members, and at 5% needs 20.")
    yield Text(" ".join(legend), "dim")


def _table(heading: str, results: Mapping[str, Result]) -> Table:
    rates = (f"found at {fpr:.0%}" for fpr in FPRS)
    table = Table(heading, "functions", "AUROC", *rates, box=None, pad_edge=False)
    for name, result in results.items():
        if found := result.overall:
            size = f"{found.members:,} + {found.non_members:,}"
            table.add_row(name, size, str(found.auroc), *map(_share, found.detection.values()))
        else:
            table.add_row(name, "", "not measured")
    return table


def _share(estimate: Estimate | None) -> str:
    return estimate.percent if estimate else "-"


def _breakdown(
    title: str, parts: Mapping[str, Mapping[str, Performance]], titles: Mapping[str, str]
) -> Iterator[RenderableType]:
    """A terminal has no room for these intervals, which the JSON has."""
    fullest = max(parts.values(), key=lambda found: sum(p.members for p in found.values()))
    if len(fullest) < 2:
        return
    table = Table("method", *(titles.get(p, p) for p in fullest), box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for label in ("members", "non_members"):
        counts = (f"{getattr(part, label):,}" for part in fullest.values())
        table.add_row(label.replace("_", "-"), *counts, style="dim")
    for name, found in parts.items():
        table.add_row(
            name, *(f"{found[p].auroc.value:.2f}" if p in found else "-" for p in fullest)
        )
    yield Text(f"\n{title}", "bold")
    yield table
