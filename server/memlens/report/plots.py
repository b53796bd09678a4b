"""The plot in an audit's HTML report."""

import io
from collections.abc import Sequence

import numpy as np


def score_histogram(
    scores: Sequence[float], unseen: Sequence[float], threshold: float | None
) -> bytes:
    """As SVG. Each group's bars add up to 1, so that their sizes need not match."""
    # Only an audit with scores has this plot, and only memlens[model] has matplotlib.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3), layout="constrained")
    axes, edges = figure.subplots(), np.histogram_bin_edges([*scores, *unseen], bins=40).tolist()
    for name, values, colour in (("unseen code", unseen, "grey"), ("this workspace", scores, "C1")):
        if values:
            shares, label = np.full(len(values), 1 / len(values)), f"{name} ({len(values):,})"
            axes.hist(values, edges, weights=shares, color=colour, alpha=0.6, label=label)
    if threshold is not None:
        # A language may have a higher threshold, so not every score past this one is flagged.
        axes.axvline(threshold, color="black", linestyle="--", linewidth=1, label="no flag below")
    axes.set(xlabel="score", ylabel="share of functions")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
    content = io.BytesIO()
    with rc_context({"svg.hashsalt": "memlens"}):  # so that one audit always gives one page
        figure.savefig(content, format="svg", metadata={"Date": None})
    return content.getvalue()
