"""`memlens attribute`"""

from pathlib import Path
from typing import Any

import click

from memlens.analysis.attributing import Copies, copies_at, copy_of, credit
from memlens.analysis.places import paths_of
from memlens.analysis.workspace import shown
from memlens.base.errors import MemlensError
from memlens.base.wording import visible
from memlens.cli import options
from memlens.cli.examining import opened, require_an_index
from memlens.cli.terminal import console, deliver, tell
from memlens.findings.finding import Finding
from memlens.report.as_diff import render_diff


@click.command()
@click.argument("places", metavar="FILE:LINE|PATH...", nargs=-1, required=True)
@click.option("--dry-run", is_flag=True, help="Print the changes as a diff, and write nothing.")
@options.index_option
@options.against_option
def attribute(places: tuple[str, ...], dry_run: bool, **flags: Any) -> None:
    """Credit copies, with SPDX snippet comments that give their source, copyright and licence.

    A PATH stands for every copy in it whose licence is allowed, and that has no credit yet.
    """
    paths = paths_of(places)
    with opened(paths, flags) as projects:
        require_an_index(projects)
        files = copies_at(projects, places)
    given = {
        path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths
    }
    refused = sum(_attribute_file(copies, given, dry_run=dry_run) for copies in files)
    if not files:
        tell("There is no copy to attribute.")
    if refused:
        raise MemlensError(f"Not attributed: {refused:,}.")


def _attribute_file(copies: Copies, given: set[Path], *, dry_run: bool) -> int:
    """Credit one file's copies, and give the number that could not be."""
    credits, document = credit(copies, given, dry_run=dry_run), copies.document
    for refusal in credits.refusals:
        tell(refusal)
    if dry_run and credits.insertions and document.path:
        deliver(render_diff(shown(document.path), document.outline.text, credits.insertions), None)
    for finding in credits.credited:
        if dry_run:
            tell(_outcome(finding, "would credit"))
        else:
            console().print(visible(_outcome(finding, "credited")), soft_wrap=True)
    return len(copies.findings) - len(credits.credited)


def _outcome(finding: Finding, verb: str) -> str:
    copy = copy_of(finding)
    outcome = f"{finding.place}: {verb} {copy.source.title} ({copy.licence.label})."
    if copy.ruling.is_allowed:
        return outcome
    return f"{outcome} It stays open, as that licence is not allowed."
