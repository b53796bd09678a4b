"""`memlens audit`"""

import sys
from pathlib import Path
from typing import Any

import click
from rich.text import Text

from memlens.cli import options
from memlens.cli.terminal import console, tell
from memlens.errors import MemlensError
from memlens.report.as_json import render_json
from memlens.report.as_text import finding_lines, summary_lines
from memlens.storage import write_atomically

_FAILING = {"never": (), "warning": ("warning",), "note": ("warning", "note")}


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=options.EXISTING)
@options.report_options
@click.option(
    "--fail-on",
    type=click.Choice(["note", "warning", "never"]),
    default="never",
    show_default=True,
    help="Exit with 1 on a finding of this severity or above.",
)
@click.option(
    "--regenerate", is_flag=True, help="Also have the model write each function back. Slow."
)
@options.regeneration_options
@options.method_option
@options.fpr_option
@options.model_options
@options.cache_option
def audit(
    paths: tuple[Path, ...], form: str, output: Path | None, fail_on: str, **flags: Any
) -> None:
    """Flag the functions that a model may have memorized.

    PATH is a file or a folder, and defaults to the current folder. What git ignores is left out.
    """
    paths = paths or (Path(),)
    settings = options.settings_for(paths[0], flags)
    regenerates = flags["regenerate"] or flags["execute"] or flags["judge"]
    options.require_writable(output)
    with options.analyzing(settings, flags) as (analyzer, progress):
        judge = analyzer.judge(settings.fpr, settings.method)
        if fail_on != "never" and judge.stored is None and not regenerates:
            raise MemlensError(f"--fail-on would pass any code. {judge.uncalibrated_notice}")
        regenerator = options.regenerator(analyzer, settings, progress) if regenerates else None
        result = analyzer.audit(paths, judge, progress, regenerator)

    findings, summary = list(finding_lines(result)), list(summary_lines(result))
    findings += [Text()] if findings else []
    if output:
        text = "".join(f"{line.plain}\n" for line in findings + summary)
        write_atomically(output, (render_json(result) if form == "json" else text).encode())
        tell(f"{summary[0].plain} The report is in {output}.")
    elif form == "json":
        click.echo(render_json(result), nl=False)
    else:
        terminal = console()
        for line in findings:
            terminal.print(line, soft_wrap=True)  # a wrapped path is no longer a link
        terminal.print(Text("\n").join(summary))
    severities = {f.severity for entry in result.entries for f in entry.verdict.findings}
    if severities.intersection(_FAILING[fail_on]):
        sys.exit(1)
