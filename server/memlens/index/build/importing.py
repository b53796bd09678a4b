"""Adding the sources of an export.

Each file keeps the tokens that the export has for it. Its text has stars for its secrets, so
tokenizing that again would lose the copies of code that holds them.
"""

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from sqlite3 import Connection

from msgspec.structs import replace

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, silent
from memlens.index.build.building import Outcome, Workers, add
from memlens.index.store import catalog, integrity, texts, versions
from memlens.index.store.writer import Writer
from memlens.packages.package import Entry, Package
from memlens.syntax.lexicons import has_new_tokens


class Export:
    """A file that `memlens index export` wrote. Anyone may have, so all of it is checked."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not catalog.is_sqlite(path):
            raise MemlensError(f"{path} is not a file that `memlens index export` wrote.")
        with self.reading() as database:
            integrity.check_catalog(database)
            self.format, self.sources = catalog.format_of(database), catalog.read_sources(database)
            self.unfinished = set(catalog.read_unfinished(database).values())
        self.unfinished -= {metadata.location for metadata in self.sources.values()}
        if not all(metadata.imported for metadata in self.sources.values()):
            with path.open("rb") as file:
                origin = (
                    versions.UNKNOWN_INDEX + hashlib.file_digest(file, "sha256").hexdigest()[:8]
                )
            for source, metadata in self.sources.items():
                self.sources[source] = replace(metadata, imported=metadata.imported or origin)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with (
            closing(catalog.connect(self._path, is_export=True)) as database,
            catalog.checked(self._path, is_export=True),
        ):
            yield database


def import_sources(
    writer: Writer, export: Export, pool: Workers, progress: Progress = silent
) -> Iterator[Outcome]:
    """Add an export's sources, but for those that are here already. No local one is replaced."""
    writer.check()
    packages = []
    for source, metadata in export.sources.items():
        if _is_here(writer, export, source):
            yield Outcome(metadata.location, metadata, was_there=True)
        else:
            packages.append(_ExportedSource(export, source))
    with writer.planning([package.location for package in packages]):
        yield from add(writer, packages, pool, progress, len(packages))
    for location in sorted(export.unfinished):
        yield Outcome(location, error="It was unfinished when the index was exported.")


def _is_here(writer: Writer, export: Export, source: int) -> bool:
    """Whether the index has an exported source already, under the same stated licence."""
    metadata = export.sources[source]
    if versions.label(metadata) in writer.unfinished().values():
        return False
    alike = {
        n: other for n, other in writer.sources().items() if other.location == metadata.location
    }
    imported_before = {
        n: other for n, other in alike.items() if other.imported == metadata.imported
    }
    for number, other in (imported_before or alike).items():
        if other.stated_licence != metadata.stated_licence:
            continue
        with export.reading() as database:
            code = versions.code_of(database, source)
            contents = versions.contents_of(database, source)
        if metadata.kind == "package" and not other.imported and code <= writer.code_of(number):
            return True  # the same release, whichever of its notices were kept
        is_described_alike = replace(other, imported=metadata.imported) == metadata
        if is_described_alike and contents == writer.contents_of(number):
            return True
    return False


class _ExportedSource(Package):
    """One source of an export, to be added as any package is."""

    def __init__(self, export: Export, source: int) -> None:
        metadata = export.sources[source]
        super().__init__(metadata)
        self.location = versions.label(metadata)
        self._export, self._source = export, source

    def entries(self) -> Iterator[Entry]:
        query = """SELECT path, language, row, licence, texts.text, codes, layout
            FROM files JOIN texts ON texts.id = files.text WHERE source = ? ORDER BY files.rowid"""
        with self._export.reading() as database:
            for path, language, row, licence, *packed in database.execute(query, [self._source]):
                text, (_, codes, layout) = texts.unpack_checked(*packed), packed
                content = text.encode()
                if self._export.format == 1 and language and has_new_tokens(text, language):
                    yield Entry(path, content, language, row, licence)
                else:
                    yield texts.TokenizedEntry(path, content, language, row, licence, codes, layout)
