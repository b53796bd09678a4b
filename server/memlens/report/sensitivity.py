"""A sensitivity study as JSON and for a terminal."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from statistics import fmean, median
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from memlens.base.version import __version__
from memlens.base.wording import visible
from memlens.source.secrets import masked
from memlens.studies.sensitivity.comparison import ALPHA, Comparison
from memlens.studies.sensitivity.measures import MEASURES, Item, Series
from memlens.syntax.renaming import LEVELS

SCHEMA = 1
_LISTED = 10
# Below these a model has little to lose: it passes few tests, guesses labels, or shares few words.
_WEAK = {"tests": 0.1, "label": 0.6, "text": 0.3}
_READING = (
    "Any model loses some likelihood to random names, and some models far more than others, so "
    "neither measure has a threshold. Compare with like tasks that the same model has not seen."
)


def warnings(series: Sequence[Series]) -> Iterator[str]:
    for one in series:
        marked = [
            (item.performance[0], _WEAK[item.scored_by]) for item in one.items if item.scored_by
        ]
        if marked and (mark := fmean(mark for mark, _ in marked)) < fmean(bar for _, bar in marked):
            yield (
                f"{one.title} scores only {mark:.2f} on the unchanged tasks. It has little to "
                "lose, so a flat curve does not show that it has not seen them."
            )


def sensitivity_json(series: Sequence[Series], comparisons: Sequence[Comparison]) -> str:
    report = {
        "schema": SCHEMA,
        "memlens": __version__,
        "items": [_item(one, item) for one in series for item in one.items],
        "series": [
            {"title": one.title, "model": one.model.name, "identity": one.model.identity}
            | {"data": one.data, "tasks": len(one.items)}
            | {name: fmean(found) if (found := one.values(name)) else None for name in MEASURES}
            | {name: _means(one.curves(name)) for name in ("log_probs", "performance")}
            for one in series
        ],
        "comparisons": [asdict(one) | {"significant": one.is_significant} for one in comparisons],
        "warnings": list(warnings(series)),
    }
    return json.dumps(report, indent=2, allow_nan=False) + "\n"


def _item(series: Series, item: Item) -> dict[str, Any]:
    return {
        "id": item.ladder.task.id,
        "model": series.model.name,
        "data": series.data,
        "task": item.ladder.task.kind,
        "perturbation": item.ladder.perturbation,
        "advantage": item.advantage,
        "sensitivity": item.sensitivity,
        "log_probs": item.log_probs,
        "performance": item.performance,
        "scored_by": item.scored_by,
        "notes": item.notes,
        "prompts": [
            masked(variant.prompt, item.ladder.variants[0].prompt)
            for variant in item.ladder.variants
        ],
    }


def _means(curves: Sequence[Sequence[float]]) -> list[float]:
    return [fmean(level) for level in zip(*curves, strict=True)]


def sensitivity_text(
    series: Sequence[Series], comparisons: Sequence[Comparison]
) -> Iterator[RenderableType]:
    for one in series:
        yield Text(visible(one.title), "bold")
        yield from _series(one)
        yield Text()
    if comparisons:
        yield Text("Mann-Whitney U", "bold")
        yield _comparisons(comparisons)
        yield Text(
            f"p has Bonferroni's correction for {len(comparisons)}, and * marks p < {ALPHA:g}. "
            "The effect is the rank-biserial correlation, which is positive where the first is "
            "higher.\n",
            "dim",
        )
    yield Text(_READING, "dim")
    for warning in warnings(series):
        yield Text(f"\nWarning: {visible(warning)}", "bold yellow")


def _series(series: Series) -> Iterator[RenderableType]:
    levels = _table("level", *map(str, range(LEVELS + 1)), "tasks")
    ways = " and ".join(sorted({item.scored_by for item in series.items if item.scored_by}))
    for title, name in (("log-probability", "log_probs"), (f"score by {ways}", "performance")):
        if curves := series.curves(name):
            levels.add_row(title, *(f"{mean:.2f}" for mean in _means(curves)), f"{len(curves):,}")
    measured = [item for item in series.items if item.advantage is not None]
    if measured:
        yield levels
        found = {name: values for name in MEASURES if (values := series.values(name))}
        parts = (f"{name} {fmean(v):.3f} (median {median(v):.3f})" for name, v in found.items())
        yield Text(f"Mean {', '.join(parts)}.\n")
        items = _table("task", *MEASURES)
        for item in sorted(measured, key=lambda item: -(item.advantage or 0))[:_LISTED]:
            drop = "-" if item.sensitivity is None else f"{item.sensitivity:.3f}"
            items.add_row(Text(visible(str(item.ladder.task.id))), f"{item.advantage:.3f}", drop)
        yield items
    if len(measured) > _LISTED:
        yield Text(f"These are the highest of {len(measured):,}. --format json lists all.", "dim")
    if left_out := len(series.items) - len(measured):
        yield Text(f"Tasks that could not be changed, and so have no measure: {left_out:,}.")
    yield from _notes(series.items)


def _notes(items: Sequence[Item]) -> Iterator[Text]:
    first = {note: item.ladder.task.id for item in reversed(items) for note in item.notes}
    counts = Counter(note for item in items for note in item.notes)
    for note, count in counts.most_common(_LISTED):
        others = f" and {count - 1:,} more" if count > 1 else ""
        yield Text(visible(f"{first[note]}{others}: {note}"), "dim")
    if len(counts) > _LISTED:
        yield Text(f"--format json has {len(counts) - _LISTED:,} more notes.", "dim")


def _comparisons(comparisons: Sequence[Comparison]) -> Table:
    table = _table("measure", "first", "second", "U", "p", "effect")
    for one in comparisons:
        titles = (Text(visible(title)) for title in (one.first, one.second))
        p_value = f"{one.p_adjusted:.2g}{' *' * one.is_significant}"
        table.add_row(one.measure, *titles, f"{one.u:g}", p_value, f"{one.effect_size:+.2f}")
    return table


def _table(*headings: str) -> Table:
    return Table(*headings, box=None, pad_edge=False)
