"""Looking into an index, and changing it behind memlens's back."""

import sqlite3
from contextlib import closing

from memlens.index.build import building, exporting, importing
from memlens.index.store.catalog import FILENAME
from memlens.index.store.reader import Index
from memlens.index.store.writer import writing


def execute(path, statement, *values):
    """Run SQL on an export, or on the catalog in a folder."""
    with closing(sqlite3.connect(path / FILENAME if path.is_dir() else path)) as database, database:
        return database.execute(statement, values).fetchall()


def without_notices(index):
    execute(index, "UPDATE sources SET about = json_remove(about, '$.notices_version')")


def abouts(index):
    return list(Index(index).sources.values())


def export(index):
    exporting.export(index, path := index.parent / f"{index.name}.export")
    return path


def imported(path, index):
    with writing(index) as writer, building.workers(1) as pool:
        return list(importing.import_sources(writer, importing.Export(path), pool))
