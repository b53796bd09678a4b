"""`memlens index add`. The index's own modules are imported late, since numpy is slow to load."""

import sys
from pathlib import Path
from typing import Any

import click

from memlens.base.errors import MemlensError
from memlens.base.wording import counted, visible
from memlens.cli import options
from memlens.cli.index_cited import cited_sources
from memlens.cli.index_lists import announce_popular, announce_starter, popular_option
from memlens.cli.index_outcomes import chosen_folder, conclude, told
from memlens.cli.terminal import console, showing_progress, tell
from memlens.index.store import catalog


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--starter", is_flag=True, help="Add a pinned list of widely copied projects.")
@popular_option
@click.option(
    "--dependencies",
    is_flag=False,
    flag_value=".",
    type=options.EXISTING,
    metavar="[PATH]",
    help="Add what this project's lock files and manifests, or a bill of materials, name.",
)
@click.option(
    "--cited",
    is_flag=False,
    flag_value=".",
    type=options.EXISTING,
    metavar="[PATH]",
    help="Add the repositories and packages that this project's comments say its code came from.",
)
@click.option("--yes", is_flag=True, help="With --cited, fetch what is listed without asking.")
@click.option("--licence", "--license", metavar="SPDX", help="For files whose headers state none.")
@click.option("--threads", type=int, metavar="N", help="Use at most N cores.")
@click.option("--ray", metavar="ADDRESS", help="Tokenize on this running Ray cluster.")
@options.index_option
def add(sources: tuple[str, ...], starter: bool, dependencies: Path | None, **flags: Any) -> None:
    """Add sources, or bring them up to date. None of their code is run.

    SOURCE is a folder, an archive, a git URL[@rev], a package URL such as pkg:pypi/six@1.16.0, or
    training data in JSONL, JSON, CSV, Parquet or Arrow. Run it again after an interruption.

    With no SOURCE, it refreshes the sources that lack some languages, or the files for licences.
    """
    from memlens.index.build.building import Outcome, add_sources, default_workers, workers
    from memlens.index.store.writer import writing
    from memlens.licences.expressions import as_spdx
    from memlens.packages.dependencies import read_dependencies
    from memlens.packages.resolving import resolve_ranges

    if not (sources or starter or flags["popular"] or dependencies or flags["cited"]):
        folder = chosen_folder(flags, must_exist=False)
        if (folder / catalog.FILENAME).exists() and not flags["licence"]:
            return _refresh(folder, flags)
        raise click.UsageError(
            "Name a SOURCE, or give --starter, --popular, --dependencies or --cited."
        )
    licence = flags["licence"] and as_spdx(flags["licence"])
    if flags["licence"] and not licence:
        raise MemlensError(
            "--licence takes an SPDX expression, such as MIT or LicenseRef-ours, "
            f"not {flags['licence']!r}."
        )
    folder, threads = (
        chosen_folder(flags, must_exist=False),
        options.settings_for(Path(), flags).threads,
    )
    wanted, resolved = list(sources), []
    if flags["cited"]:  # first, since nothing may be fetched if the answer is no
        resolved += cited_sources(flags["cited"], is_agreed=flags["yes"])
        if not (resolved or sources or starter or flags["popular"] or dependencies):
            return None
    if dependencies:
        named = read_dependencies(dependencies)
        for sentence in named.skipped:
            tell(sentence)
        resolved += resolve_ranges(named.purls)
    wanted += (source for source, error in resolved if not error)
    if starter:
        wanted += announce_starter(threads or default_workers())
    popular = []
    if flags["popular"]:
        popular = announce_popular(flags["popular"], threads or default_workers())
    with (
        showing_progress() as progress,
        workers(threads, flags["ray"]) as pool,
        writing(folder, progress) as writer,
    ):
        outcomes = told(add_sources(writer, wanted, pool, progress, licence, popular))
    outcomes += (Outcome(source, error=error) for source, error in resolved if error)
    return conclude(outcomes, folder)


def _refresh(folder: Path, flags: dict[str, Any]) -> None:
    from memlens.index.build.building import workers
    from memlens.index.build.refreshing import refresh_sources
    from memlens.index.store.writer import writing

    with (
        showing_progress() as progress,
        workers(options.settings_for(Path(), flags).threads, flags["ray"]) as pool,
        writing(folder, progress) as writer,
    ):
        outcomes = told(refresh_sources(writer, pool, progress), "Refreshed")
    failed = [outcome for outcome in outcomes if outcome.error]
    if outcomes:
        summary = f"Refreshed {counted(len(outcomes) - len(failed), 'source')} in {folder}."
    else:
        summary = "No source needs a refresh. To add one, name a SOURCE, or give --starter."
    console().print(visible(summary), soft_wrap=True)
    for outcome in failed:
        tell(f"memlens: Cannot refresh {outcome.location}, so it stays as it is. {outcome.error}")
    if failed:
        sys.exit(2)
