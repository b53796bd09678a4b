"""`memlens index`. The index's own modules are imported late, since numpy is slow to load."""

import json
import os
from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict
from rich.table import Table
from rich.text import Text

from memlens.analysis.searched import NO_INDEX
from memlens.base.errors import MemlensError
from memlens.base.wording import counted, visible
from memlens.cli import options
from memlens.cli.index_add import add
from memlens.cli.index_outcomes import chosen_folder, chosen_settings, conclude, told
from memlens.cli.index_serve import serve
from memlens.cli.terminal import console, deliver, showing_progress
from memlens.config.servers import names_a_server
from memlens.index.searcher import place_of_index
from memlens.index.store import catalog
from memlens.index.store.versions import label
from memlens.packages.package import SourceMetadata


@click.group()
@options.index_option
@click.pass_context
def index(context: click.Context, index: str | None) -> None:
    """Keep the sources that an audit searches for copies."""
    context.obj = index


index.add_command(add)
index.add_command(serve)


@index.command("list")
@options.report_options("text", "json")
@options.index_option
def list_sources(form: str, output: Path | None, **flags: Any) -> None:
    """Show the indexed sources."""
    from memlens.index.search.licensing import licence_of_source
    from memlens.index.store.reader import Index
    from memlens.index.store.store import IndexedSource

    place = place_of_index(chosen_settings(flags))
    indexed, unfinished = list[tuple[IndexedSource, SourceMetadata]](), list[str]()
    where = f"at {place}"
    if names_a_server(place):
        from memlens.index.served.client import ServedIndex

        served = ServedIndex(place)
        indexed = [(IndexedSource(served, n), a) for n, a in served.sources_as_listed.items()]
    elif Path(place, catalog.FILENAME).exists():
        with showing_progress() as progress:
            store = Index(Path(place), progress)
        indexed = [(IndexedSource(store, n), about) for n, about in store.sources.items()]
        unfinished = store.unfinished
        size = sum(file.stat().st_size for file in Path(place).glob("*") if file.is_file())
        where = f"{size / 1e6:,.1f} MB, in {place}"
    rows: list[dict[str, Any]] = [
        asdict(about) | {"licence": licence_of_source(source), "label": label(about)}
        for source, about in indexed
    ]
    rows.sort(key=lambda row: (row["name"].lower(), row["location"]))
    columns = "name", "version", "licence", "files", "lines", "location"
    outdated = [about for _, about in indexed if not about.has_current_notices]
    partial = [about for _, about in indexed if not about.has_all_languages]
    if form == "json":
        sources = [
            {name: row[name] for name in (*columns, "purl", "kind", "imported")} for row in rows
        ]
        listing = {
            "folder": place,
            "sources": sources,
            "unfinished": unfinished,
            "needs_refresh": [label(metadata) for metadata in outdated],
            "lacks_languages": [label(metadata) for metadata in partial],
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
    total = f"{counted(len(rows), 'source')}, {sum(row['lines'] for row in rows):,} lines"
    notes = [f"{total}, {where}." if rows else NO_INDEX]
    if unfinished:
        notes.append(
            f"Unfinished: {', '.join(unfinished)}. "
            "Add again to go on, or run `memlens index remove --unfinished`."
        )
    if partial:
        notes.append(
            f"{counted(len(partial), 'source')} may lack files in PHP, shell and the other "
            "languages that have no grammar. Run `memlens index add` to refresh."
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
    with showing_progress() as progress, writing(chosen_folder(flags), progress) as writer:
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

    folder = chosen_folder(flags)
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

    folder, exported = chosen_folder(flags, must_exist=False), importing.Export(file)
    with (
        showing_progress() as progress,
        building.workers(options.settings_for(Path(), flags).threads) as pool,
        writing(folder, progress) as writer,
    ):
        outcomes = told(importing.import_sources(writer, exported, pool, progress))
    conclude(outcomes, folder)


@index.command()
@options.index_option
def repair(**flags: Any) -> None:
    """Make the fingerprints again, from the stored sources."""
    from memlens.index.store.writer import writing

    with (
        showing_progress() as progress,
        writing(folder := chosen_folder(flags), progress) as writer,
    ):
        writer.repair(progress)
    console().print(visible(f"Repaired {folder}."), soft_wrap=True)
