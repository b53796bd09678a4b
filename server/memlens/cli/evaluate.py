"""`memlens evaluate`"""

from pathlib import Path
from typing import Any

import click

from memlens.base.extras import require_extra
from memlens.cli import options
from memlens.cli.terminal import deliver, showing_progress, tell
from memlens.detectors.membership.methods import METHODS
from memlens.detectors.membership.scoring import MembershipScorer

_MODEL_FREE = ("length", "bag-of-words")


@click.command()
@options.data_argument
@options.report_options("text", "json")
@click.option("--plot", type=options.FIGURE, help="Draw the ROC curves in a .png, .svg or .pdf.")
@click.option(
    "--method",
    "names",
    multiple=True,
    type=click.Choice([*METHODS, *_MODEL_FREE]),
    help="Measure only this method, and the two that need no model. May be repeated.",
)
@options.sample_option(300, "Functions for pac and probe, which are slow.")
@options.model_options
@options.cache_option
def evaluate(
    data: Path,
    form: str,
    output: Path | None,
    plot: Path | None,
    names: tuple[str, ...],
    sample: int,
    **flags: Any,
) -> None:
    """Measure every method on labelled functions.

    DATA is JSON Lines, plain or gzipped. A row has `function` or `code`, and `label`: 1 if the
    model was trained on it, else 0. Add `project` and `language` where you know them.
    """
    require_extra("model", "`memlens evaluate`")
    # These import scikit-learn, which comes with the extra.
    from memlens.report.evaluation import evaluation_json, evaluation_text
    from memlens.studies.evaluation.dataset import read_dataset
    from memlens.studies.evaluation.evaluate import evaluate as run

    settings = options.settings_for(Path(), flags)
    options.require_outputs([data], output, plot)
    dataset = read_dataset(data)
    if chosen := METHODS.keys() & (names or METHODS):
        with options.running(settings, flags) as (tracer, progress):
            evaluation = run(dataset, MembershipScorer(tracer), chosen, sample, progress)
    else:
        with showing_progress() as progress:
            evaluation = run(dataset, None, chosen, sample, progress)

    deliver(evaluation_json(evaluation) if form == "json" else evaluation_text(evaluation), output)
    if form == "json" or output:
        for warning in evaluation.warnings:
            tell(f"Warning: {warning}")
    if plot:
        from memlens.report.study_plots import roc_figure, save_figure

        save_figure(roc_figure(evaluation.results), plot)
