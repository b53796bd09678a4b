"""`memlens probe`"""

from pathlib import Path
from typing import Any

import click

from memlens.base.extras import require_extra
from memlens.base.wording import visible
from memlens.cli import options
from memlens.cli.terminal import console
from memlens.detectors.membership.scoring import MembershipScorer


@click.command()
@options.data_argument
@options.sample_option(2_000, "Use at most this many functions.")
@options.model_options
@options.cache_option
def probe(data: Path, sample: int, **flags: Any) -> None:
    """Fit SERSEM's activation probes to a model, and test them on other projects.

    DATA is as for `memlens evaluate`. The probe belongs to this revision of the target.
    """
    require_extra("model", "`memlens probe`")
    # These import scikit-learn, which comes with the extra.
    from memlens.detectors.membership.probes import save_probe
    from memlens.report.evaluation import overview
    from memlens.studies.evaluation.dataset import read_dataset
    from memlens.studies.evaluation.probe_trial import fit_probe

    settings, dataset = options.settings_for(Path(), flags), read_dataset(data)
    with options.running(settings, flags) as (tracer, progress):
        trial = fit_probe(dataset, MembershipScorer(tracer), sample, progress)
    path, backup = save_probe(trial.probe)

    terminal = console()
    terminal.print(*overview(trial.results))
    for note in dataset.notes:
        terminal.print(note, style="dim")
    layers = ", ".join(str(layer + 1) for layer in trial.probe.classifiers)
    lines = [
        f"Fitted to {trial.probe.identity}, on layers {layers}.",
        f"Saved as {path}",
        *([f"The previous probe is kept as {backup}"] if backup else []),
    ]
    terminal.print("\n" + "\n".join(map(visible, lines)), soft_wrap=True)
    if objection := trial.probe.objection:
        terminal.print(f"\nWarning: {objection} It will raise no findings.", style="bold yellow")
    else:
        terminal.print("To raise findings with it, run `memlens calibrate --method probe`.")
