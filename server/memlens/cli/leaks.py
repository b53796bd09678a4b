"""`memlens leaks`"""

import sys
from pathlib import Path
from typing import Any

import click

from memlens.analysis.gate import FAILING
from memlens.base.wording import counted
from memlens.cli import options
from memlens.cli.terminal import console, deliver, tell
from memlens.detectors.protocol import Resources
from memlens.report.leaks import leaks_text, summary
from memlens.report.leaks_data import drop_list, leaks_json, leaks_sarif
from memlens.report.leaks_page import leaks_html
from memlens.studies.leaks.leakage import Leakage, study_leakage


@click.command()
@click.argument("data", nargs=-1, required=True, type=options.EXISTING)
@click.option(
    "--held-out",
    multiple=True,
    type=options.EXISTING,
    metavar="DATA",
    help="Records that the model never saw, such as the validation split. May be repeated.",
)
@click.option(
    "--field",
    "fields",
    multiple=True,
    metavar="NAME",
    help="A column that holds a record's text. Several are joined in their order.",
)
@click.option(
    "--sample", type=click.IntRange(min=1), metavar="N", help="Examine N records, drawn at random."
)
@click.option("--drop", type=options.OUTPUT, help="List the records to drop here, as JSON Lines.")
@options.report_options("text", "json", "sarif", "html")
@options.fail_option
@click.option(
    "--regenerate",
    is_flag=True,
    help="Also look for reworded logic. Slow. --execute and --judge imply it.",
)
@options.regeneration_options
@options.method_option
@options.fpr_option
@options.model_options
@options.ray_option
@options.cache_option
def leaks(
    data: tuple[Path, ...], form: str, output: Path | None, fail_on: str, **flags: Any
) -> None:
    """Report which records, logic and secrets of its training data a fine-tune gives back.

    DATA is a folder, or a JSON Lines, JSON, CSV, Parquet or Arrow file, which may be compressed.
    Its records may be texts, completions, chats with tool calls, or preferences.
    An interrupted run resumes from the cache.
    """
    settings, drop = options.settings_for(Path(), flags), flags["drop"]
    if settings.model == "auto":
        raise click.UsageError("Name the fine-tune or its adapter with --model.")
    options.require_outputs([*data, *flags["held_out"]], output, drop)
    with options.running(settings, flags) as (tracer, progress):
        resources = Resources(
            settings, options.announce_download, tracer, options.regenerates(flags)
        )
        given = flags["held_out"], flags["fields"], flags["sample"]
        leakage = study_leakage(resources, data, *given, progress)
    if drop:
        deliver(drop_list(leakage), drop)
    failed, gate = _gate(leakage, fail_on)
    _show(leakage, [*_dropping(leakage, drop), *gate], form, output)
    sys.exit(int(failed))


def _gate(leakage: Leakage, fail_on: str) -> tuple[bool, list[str]]:
    """Say whether the gate fails, and give its verdict."""
    if fail_on == "never":
        return False, []
    if any(finding.severity in FAILING[fail_on] for finding in leakage.findings):
        return True, [f"Failed --fail-on {fail_on}."]
    if leakage.unread:
        records = counted(leakage.unread, "record or file", "records or files")
        advice = "Repair or split what was trained on, and leave out the rest."
        return True, [f"Failed --fail-on {fail_on}: {records} could not be examined. {advice}"]
    return False, [f"Passed --fail-on {fail_on}."]


def _dropping(leakage: Leakage, drop: Path | None) -> list[str]:
    if not (count := sum(1 for _ in leakage.to_drop)):
        return []
    among = " of the sample" * (len(leakage.records) < leakage.total)
    where = f"They are listed in {drop}." if drop else "--drop FILE lists them."
    return [f"To drop before you retrain: {counted(count, 'record')}{among}. {where}"]


def _show(leakage: Leakage, closing: list[str], form: str, output: Path | None) -> None:
    if form == "text" and not output:
        for line in leaks_text(leakage, closing):
            console().print(line, soft_wrap=True)
        return
    if form in ("text", "html"):
        deliver((leaks_text if form == "text" else leaks_html)(leakage, closing), output)
    else:
        deliver((leaks_json if form == "json" else leaks_sarif)(leakage), output)
    for sentence in (
        *summary(leakage),
        *closing,
        *([f"The report is in {output}."] if output else []),
    ):
        tell(sentence)
