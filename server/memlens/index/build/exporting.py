"""Writing an index to one file: a catalog of its whole sources, without fingerprints."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, silent
from memlens.index.store import catalog, locking, texts
from memlens.index.store.reader import Index
from memlens.index.store.versions import label
from memlens.packages.package import SourceMetadata
from memlens.source.secrets import masked

# How often to look whether a writer has finished adding.
_POLL_SECONDS = 0.2


def export(folder: Path, path: Path, progress: Progress = silent) -> None:
    """Write an export. The index is only read, and a failure leaves `path` as it was."""
    if path.is_file() and path.stat().st_size and not catalog.is_sqlite(path):
        raise MemlensError(f"{path} exists and is no export, so it was not replaced.")
    while locking.first_source_being_added(folder) is not None:
        progress(locking.WAITING, None)
        time.sleep(_POLL_SECONDS)
    progress("Exporting", None)
    with closing(Index(folder, progress)) as index:
        index.require_finished()
    is_stream = path.exists() and not path.is_file()  # a pipe or a device must not be replaced
    try:
        beside = None if is_stream else path.resolve().parent
        if beside:
            beside.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=beside) as scratch:
            _write(Path(scratch, "export"), index.folder, catalog.identity(folder))
            if is_stream:
                with open(Path(scratch, "export"), "rb") as draft, path.open("wb") as stream:
                    shutil.copyfileobj(draft, stream)
            else:
                os.replace(Path(scratch, "export"), path.resolve())
    except (OSError, sqlite3.OperationalError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise MemlensError(
            f"Cannot write {path}: {cause}. Check its folder's free disk space and permissions."
        ) from error


def _write(draft: Path, folder: Path, identity: str) -> None:
    draft.write_bytes(catalog.blank())
    with closing(sqlite3.connect(draft)) as database, database:
        for table, row in _rows(folder, identity):
            database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)


def _rows(folder: Path, identity: str) -> Iterator[tuple[str, tuple[object, ...]]]:
    """Give each row of an export, after its table's name."""
    path = folder / catalog.FILENAME
    with (
        closing(catalog.connect(path)) as database,
        catalog.checked(path),
        catalog.transaction(database, "DEFERRED"),
    ):
        used: set[int] = set()
        private: set[int] = set()
        for source, metadata in catalog.read_sources(database).items():
            exported = _as_exported(metadata, identity)
            yield "sources", (source, label(exported), msgspec.json.encode(exported).decode())
            query = "SELECT * FROM files WHERE source = ? ORDER BY rowid"
            for row in database.execute(query, [source]):
                _, _, text, *_ = row
                used.add(text)
                if metadata.kind != "package":
                    private.add(text)
                yield "files", row
        query = "SELECT language, lines, codes, layout, text FROM texts WHERE id = ?"
        for text in sorted(used):
            language, lines, codes, layout, packed = database.execute(query, [text]).fetchone()
            content = texts.unpack_checked(packed, codes, layout)
            if text in private:  # it may have been stored when fewer secrets were known
                packed = texts.pack_text(masked(content))
            # The real digest covers the secrets, so it would confirm a guess at one.
            digest = text.to_bytes(8)
            yield "texts", (text, digest, language, lines, codes, layout, packed)


def _as_exported(metadata: SourceMetadata, identity: str) -> SourceMetadata:
    location = without_download_token(metadata.location)
    return replace(metadata, location=location, imported=metadata.imported or identity)


def without_download_token(location: str) -> str:
    """Make a source's location fit for others to see. A download's token is often in the query."""
    if not location.startswith("http"):
        return location
    address, mark, query = location.partition("?")
    return address + mark + masked(query)
