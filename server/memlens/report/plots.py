"""Figures as files. matplotlib draws them without a display."""

import io
from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from memlens.evaluation.model_free import BASELINES
from memlens.evaluation.results import Result
from memlens.storage import write_atomically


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


def save_figure(figure: Figure, path: Path) -> None:
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:].lower(), dpi=110)
    write_atomically(path, content.getvalue())
