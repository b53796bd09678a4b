"""The figures of `evaluate` and `sensitivity`. matplotlib draws them without a display."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from memlens.base.storage import write_atomically
from memlens.studies.evaluation.results import BASELINES, Result
from memlens.studies.sensitivity.measures import Series
from memlens.syntax.renaming import LEVELS


def roc_figure(results: Mapping[str, Result]) -> Figure:
    """The whole curves, and beside them on a log scale the low rates that findings use."""
    figure = Figure(figsize=(12, 4.8), layout="constrained")
    whole, low = figure.subplots(1, 2)
    greys = iter(("black", "grey"))
    for name, result in results.items():
        if result.overall is None:
            continue
        fpr, tpr, _ = roc_curve(result.labels, result.scores, drop_intermediate=False)
        style = {"color": next(greys), "linestyle": "--"} if name in BASELINES else {}
        whole.plot(fpr, tpr, label=f"{name}  {result.overall.auroc.value:.2f}", **style)
        low.plot(fpr, tpr, **style)
    floor = 1 / max(100, *(int((~result.labels).sum()) for result in results.values()))
    chance = [floor ** (step / 50) for step in range(51)]
    for axes in (whole, low):
        axes.plot(chance, chance, color="lightgrey", linestyle=":", zorder=0)
        axes.set(xlabel="false-positive rate", ylabel="members found", xlim=(0, 1), ylim=(0, 1.01))
    low.set_xlim(floor, 1)
    low.set_xscale("log")
    if whole.get_legend_handles_labels()[0]:
        figure.legend(title="AUROC", loc="outside right upper", frameon=False)
    return figure


def levels_figure(series: Sequence[Series]) -> Figure:
    """Means by level. A band is the 95% interval of a level's change from level 0."""
    panels = {
        "performance": "score of sampled answers",
        "log_probs": "mean log-probability of the reference",
    }
    drawn = [name for name in panels if any(one.curves(name) for one in series)] or ["log_probs"]
    figure = Figure(figsize=(5 * len(drawn), 4), layout="constrained")
    levels = range(LEVELS + 1)
    for axes, name in zip(figure.subplots(1, len(drawn), squeeze=False)[0], drawn, strict=True):
        for number, one in enumerate(series):
            if len(curves := np.array(one.curves(name))):
                mean, colour = curves.mean(axis=0), f"C{number}"
                margin = 1.96 * (curves - curves[:, :1]).std(axis=0) / len(curves) ** 0.5
                label = one.title.replace("$", r"\$")  # which would begin a formula
                axes.plot(levels, mean, "o-", color=colour, label=f"{label} ({len(curves)})")
                axes.fill_between(levels, mean - margin, mean + margin, color=colour, alpha=0.15)
        axes.set(xlabel="level of change", ylabel=panels[name], xticks=levels)
        if name == "performance":
            axes.set_ylim(-0.02, 1.02)
        if axes.lines:
            axes.legend(handles=list(axes.lines), frameon=False, fontsize="small")
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:].lower(), dpi=110)
    write_atomically(path, content.getvalue())
