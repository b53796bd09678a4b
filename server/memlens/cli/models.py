"""`memlens models`"""

import click
from rich.table import Table

from memlens.analysis.profiles import list_profiles
from memlens.base.extras import has_extra, install_command
from memlens.base.wording import visible
from memlens.cli.options import announce_download
from memlens.cli.terminal import console, showing_progress
from memlens.models.resolve import resolve_models, update
from memlens.syntax.languages import TITLES

_WEAK = 0.1


@click.command()
@click.option("--update", "name", metavar="NAME", help="Move a Hub model to its newest commit.")
@click.option("--download", metavar="NAME", help="Fetch a model and its references now.")
def models(name: str | None, download: str | None) -> None:
    """List the known models, and what each has been measured to find."""
    terminal = console()
    if download:
        with showing_progress() as progress:
            models = resolve_models(download, (), announce_download, progress)
        for model in models.all:
            terminal.print(visible(f"{model.identity} is in {model.folder}"), soft_wrap=True)
        return
    if name:
        with showing_progress() as progress:
            identity = update(name, progress)
        terminal.print(visible(f"Now at {identity}. A new commit needs `memlens calibrate`."))
        return
    profiles = list_profiles()
    headings = "model", "reference", "cutoff", "finds", "download", "memory", "speed"
    table = Table(*headings, "calibration", "licence", box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for profile in profiles:
        row = profile.row
        cells = (
            row.name,
            ", ".join(row.references) or "-",
            row.cutoff or "?",
            f"{profile.detection.overall:.0%}" if profile.detection else "?",
            "done" if profile.downloaded else _gigabytes(profile.download_gb),
            profile.memory or "?",
            profile.speed or "?",
            profile.calibration,
            row.licence or "?",
        )
        table.add_row(*map(visible, cells))
    terminal.print(table)
    terminal.print(
        "\nSizes include the references. Speed is in functions on two CPU cores, estimated from "
        "size; a GPU is far faster."
    )
    for profile in profiles:
        if detection := profile.detection:
            terminal.print(
                f"\n{visible(profile.row.name)} finds {detection.overall:.0%} of widely copied "
                f"functions at a false-positive rate of {detection.fpr:.0%}:"
            )
            for language, rate in sorted(detection.languages.items(), key=lambda item: -item[1]):
                remark = "  weak: no flag means little" if rate < _WEAK else ""
                terminal.print(f"  {TITLES[language]:<11}{rate:>4.0%}{remark}")
    terminal.print("\nDetection with any other model or calibration is unmeasured.")
    if not has_extra("model"):
        advice = f"Running one needs memlens[model]. Install it with: {install_command('model')}"
        terminal.print(visible(advice), soft_wrap=True)


def _gigabytes(size: float | None) -> str:
    return f"{size:g} GB" if size else "?"
