"""`memlens index`. The index's own modules are imported late, since numpy is slow to load."""

import json
import math
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict
from rich.table import Table
from rich.text import Text

from memlens.analysis.searched import NO_INDEX
from memlens.base.errors import MemlensError
from memlens.base.wording import counted, visible
from memlens.cli import options
from memlens.cli.terminal import console, deliver, showing_progress, tell
from memlens.index.store import catalog
from memlens.index.store.versions import label
from memlens.packages.package import SourceMetadata
from memlens.packages.starter import LINES, starter_projects

if TYPE_CHECKING:
    from memlens.index.build.building import Outcome

# For estimates: how many lines one slow core indexes in a second.
_LINES_A_SECOND = 50_000
# For estimates: the disk space that an indexed line takes.
_BYTES_A_LINE = 25


@click.group()
@options.index_option
@click.pass_context
def index(context: click.Context, index: str | None) -> None:
    """Keep the sources that an audit searches for copies."""
    context.obj = index


def _folder(flags: dict[str, Any], *, must_exist: bool = True) -> Path:
    """--index may come before the subcommand or after it."""
    named = {"index": flags["index"] or click.get_current_context().obj}
    folder = catalog.index_folder(options.settings_for(Path(), named))
    if must_exist and not (folder / catalog.FILENAME).exists():
        raise MemlensError(f"{folder} has no index. `memlens index add` makes one.")
    return folder


@index.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--starter", is_flag=True, help="Add a pinned list of widely copied projects.")
@click.option(
    "--dependencies",
    is_flag=False,
    flag_value=".",
    type=options.EXISTING,
    metavar="[PATH]",
    help="Add what this project's lock files and manifests name.",
)
@click.option("--licence", "--license", metavar="SPDX", help="For files whose headers state none.")
@click.option("--threads", type=int, metavar="N", help="Use at most N cores.")
@click.option("--ray", metavar="ADDRESS", help="Tokenize on this running Ray cluster.")
@options.index_option
def add(sources: tuple[str, ...], starter: bool, dependencies: Path | None, **flags: Any) -> None:
    """Add sources, or bring them up to date. None of their code is run.

    SOURCE is a folder, an archive, a git URL[@rev], a package URL such as pkg:pypi/six@1.16.0, or
    a JSONL or Parquet file of training data. Run it again to go on after an interruption.

    With no SOURCE, it refreshes the sources that lack the files that licence reading needs.
    """
    from memlens.index.build.building import add_sources, workers
    from memlens.index.store.writer import writing
    from memlens.licences.expressions import as_spdx
    from memlens.packages.dependencies import read_dependencies

    if not (sources or starter or dependencies):
        folder = _folder(flags, must_exist=False)
        if (folder / catalog.FILENAME).exists() and not flags["licence"]:
            return _refresh(folder, flags)
        raise click.UsageError("Name a SOURCE, or give --starter or --dependencies.")
    licence = flags["licence"] and as_spdx(flags["licence"])
    if flags["licence"] and not licence:
        raise MemlensError(
            "--licence takes an SPDX expression, such as MIT or LicenseRef-ours, "
            f"not {flags['licence']!r}."
        )
    folder, threads = _folder(flags, must_exist=False), options.settings_for(Path(), flags).threads
    wanted = list(sources)
    if dependencies:
        named = read_dependencies(dependencies)
        wanted += named.purls
        for sentence in named.skipped:
            tell(sentence)
    if starter:
        wanted += _announce_starter(threads or os.cpu_count() or 1)
    with (
        showing_progress() as progress,
        workers(threads, flags["ray"]) as pool,
        writing(folder, progress) as writer,
    ):
        outcomes = _told(add_sources(writer, wanted, pool, progress, licence))
    return _conclude(outcomes, folder)


def _refresh(folder: Path, flags: dict[str, Any]) -> None:
    from memlens.index.build.building import workers
    from memlens.index.build.refreshing import refresh_sources
    from memlens.index.store.writer import writing

    with (
        showing_progress() as progress,
        workers(options.settings_for(Path(), flags).threads, flags["ray"]) as pool,
        writing(folder, progress) as writer,
    ):
        outcomes = _told(refresh_sources(writer, pool, progress), "Refreshed")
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


def _announce_starter(cores: int) -> list[str]:
    projects = starter_projects()
    minutes = math.ceil(LINES / _LINES_A_SECOND / min(cores, 4) / 60)
    tell(
        f"The starter list has {len(projects)} projects. It downloads "
        f"{sum(p.kilobytes for p in projects) / 1e3:,.0f} MB, takes about {minutes} minutes "
        f"beyond that, and needs {LINES * _BYTES_A_LINE / 1e9:.1f} GB of disk. "
        "You can interrupt it, and run it again to go on."
    )
    return [project.source for project in projects]


def _told(outcomes: Iterable["Outcome"], verb: str = "Added") -> list["Outcome"]:
    """Tell of each outcome as it comes, and give them all."""
    seen = []
    for outcome in outcomes:
        seen.append(outcome)
        if (metadata := outcome.about) and not outcome.was_there:
            size = f"{counted(metadata.files, 'file')}, {counted(metadata.lines, 'line')}"
            if outcome.new_lines < metadata.lines:
                size += f" ({outcome.new_lines:,} new)"
            if outcome.left_out:
                size += f"; left out {outcome.left_out:,} binary, minified or too large"
            tell(f"{verb} {metadata.title}: {size}.")
        for omission in outcome.omissions:
            tell(omission)
    return seen


def _conclude(outcomes: list["Outcome"], folder: Path) -> None:
    failed = [outcome for outcome in outcomes if outcome.error]
    there = sum(outcome.was_there for outcome in outcomes)
    if len(failed) < len(outcomes) or not outcomes:
        added = counted(len(outcomes) - len(failed) - there, "source")
        also = f" {there:,} had been added before." if there else ""
        console().print(visible(f"Added {added} to {folder}.{also}"), soft_wrap=True)
    for outcome in failed:
        tell(f"memlens: Cannot add {outcome.location}. {outcome.error}")
    if failed:
        sys.exit(2)


@index.command("list")
@options.report_options("text", "json")
@options.index_option
def list_sources(form: str, output: Path | None, **flags: Any) -> None:
    """Show the indexed sources."""
    from memlens.index.search.licensing import licence_of_source
    from memlens.index.store import reader

    folder = _folder(flags, must_exist=False)
    indexed, unfinished = (
        reader.list_sources(folder) if (folder / catalog.FILENAME).exists() else ([], [])
    )
    rows: list[dict[str, Any]] = [
        asdict(source.about) | {"licence": licence_of_source(source), "label": label(source.about)}
        for source in indexed
    ]
    rows.sort(key=lambda row: (row["name"].lower(), row["location"]))
    columns = "name", "version", "licence", "files", "lines", "location"
    outdated = [source.about for source in indexed if not source.about.has_current_notices]
    if form == "json":
        sources = [
            {name: row[name] for name in (*columns, "purl", "kind", "imported")} for row in rows
        ]
        listing = {
            "folder": str(folder),
            "sources": sources,
            "unfinished": unfinished,
            "needs_refresh": [label(metadata) for metadata in outdated],
        }
        return deliver(json.dumps(listing, indent=2) + "\n", output)
    table = Table(*columns, box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
        column.justify = "right" if column.header in ("files", "lines") else "left"
    for row in rows:
        values = [row["label" if name == "location" else name] for name in columns]
        cells = [f"{value:,}" if isinstance(value, int) else value or "" for value in values]
        table.add_row(*(Text(visible(cell)) for cell in cells))
    size = sum(file.stat().st_size for file in folder.glob("*") if file.is_file())
    total = f"{counted(len(rows), 'source')}, {sum(row['lines'] for row in rows):,} lines"
    notes = [f"{total}, {size / 1e6:,.1f} MB, in {folder}." if rows else NO_INDEX]
    if unfinished:
        notes.append(
            f"Unfinished: {', '.join(unfinished)}. "
            "Add again to go on, or run `memlens index remove --unfinished`."
        )
    if outdated:
        notes.append(
            "Indexed without the files that licence reading needs: "
            f"{', '.join(about.title for about in outdated)}. Run `memlens index add` to refresh."
        )
    return deliver([*([table] if rows else []), *(Text(visible(note)) for note in notes)], output)


@index.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--unfinished", is_flag=True, help="Drop what an interrupted add or import began.")
@options.index_option
def remove(names: tuple[str, ...], unfinished: bool, **flags: Any) -> None:
    """Remove sources, and their text. NAME is a name, NAME@VERSION, or a location."""
    from memlens.index.store.writer import writing

    if not (names or unfinished):
        raise click.UsageError("Name a source, or give --unfinished.")
    with showing_progress() as progress, writing(_folder(flags), progress) as writer:
        sources, labels = writer.sources(), writer.labels()
        chosen = list(writer.unfinished()) if unfinished else []
        for name in names:
            chosen += _sources_named(name, sources, labels)
        writer.remove(chosen)
    titles = (sources[n].title if n in sources else f"the unfinished {labels[n]}" for n in chosen)
    removed = ", ".join(dict.fromkeys(titles)) or "nothing"
    console().print(visible(f"Removed {removed}."), soft_wrap=True)


def _sources_named(
    name: str, sources: dict[int, SourceMetadata], labels: dict[int, str]
) -> list[int]:
    """Find one source, with any unfinished version of it."""
    from memlens.packages.locations import location_of

    places = name, location_of(name), os.path.abspath(name)
    found = (
        [n for n, a in sources.items() if name in (a.name, f"{a.name}@{a.version}")]
        or [n for n in labels if labels[n] in places]
        or [n for n, a in sources.items() if name == a.purl or a.location in places]
    )
    distinct = sorted({labels[n] for n in found})
    if not distinct:
        raise MemlensError(f"No source is named {name}. See `memlens index list`.")
    if len(distinct) > 1:
        raise MemlensError(f"{name} could be {' or '.join(distinct)}. Name one of those.")
    return [n for n in labels if labels[n] in distinct]


@index.command()
@click.argument("file", type=options.OUTPUT)
@options.index_option
def export(file: Path, **flags: Any) -> None:
    """Write the index to one file. It holds the sources' text."""
    from memlens.index.build import exporting

    folder = _folder(flags)
    options.require_outputs(list(folder.iterdir()), file)
    with showing_progress() as progress:
        exporting.export(folder, file, progress)
    console().print(visible(f"Wrote {file}: {file.stat().st_size / 1e6:,.1f} MB."), soft_wrap=True)


@index.command("import")
@click.argument("file", type=options.DATA)
@options.index_option
def import_sources(file: Path, **flags: Any) -> None:
    """Add the sources of an exported index. Those that you added yourself are kept."""
    from memlens.index.build import building, importing
    from memlens.index.store.writer import writing

    exported, folder = importing.Export(file), _folder(flags, must_exist=False)
    with (
        showing_progress() as progress,
        building.workers(options.settings_for(Path(), flags).threads) as pool,
        writing(folder, progress) as writer,
    ):
        outcomes = _told(importing.import_sources(writer, exported, pool, progress))
    _conclude(outcomes, folder)


@index.command()
@options.index_option
def repair(**flags: Any) -> None:
    """Make the fingerprints again, from the stored sources."""
    from memlens.index.store.writer import writing

    with showing_progress() as progress, writing(folder := _folder(flags), progress) as writer:
        progress("Making the fingerprints again", None)
        writer.repair()
    console().print(visible(f"Repaired {folder}."), soft_wrap=True)
