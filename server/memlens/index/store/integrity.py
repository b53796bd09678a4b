"""Noticing damage before a search relies on an index.

A search takes a posting or a row that is gone for "no match", so both kinds of file are checked
whole. That takes seconds for a large index. The user's cache therefore keeps the times, size and
inode of each file that passed, and a file is checked again only once they change.
"""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from memlens.base.errors import MemlensError
from memlens.base.storage import cache_dir, file_stamp, write_atomically
from memlens.index.store import catalog, texts
from memlens.index.store.catalog import Damage
from memlens.index.store.segments import Segment

# Up to this size, every text is unpacked. In a larger catalog, a text is checked when it is read.
_SMALL_CATALOG_BYTES = 16_000_000
# A file's times are this coarse at worst, so a younger file could change and keep them.
_CLOCK_TICK_NANOSECONDS = 2_000_000_000

_MALFORMED_ROWS = """
    SELECT 1 FROM sources WHERE typeof(location) != 'text' OR typeof(about) NOT IN ('text', 'null')
    UNION ALL SELECT 1 FROM texts WHERE typeof(language) != 'text' OR typeof(lines) != 'integer'
        OR typeof(codes) != 'blob' OR typeof(layout) != 'blob' OR typeof(text) != 'blob'
    UNION ALL SELECT 1 FROM files WHERE typeof(path) != 'text'
        OR typeof(row) NOT IN ('integer', 'null') OR typeof(licence) NOT IN ('text', 'null')
        OR source NOT IN (SELECT id FROM sources) OR text NOT IN (SELECT id FROM texts)"""
_SOURCE_SIZES = """SELECT source, count(*), sum(lines)
    FROM files JOIN texts ON texts.id = files.text WHERE language != '' GROUP BY source"""


def damaged_fingerprints(folder: Path, cause: str) -> MemlensError:
    return MemlensError(
        f"The index {folder} is damaged: a file of its fingerprints {cause}. "
        "Its sources are safe. Run `memlens index repair`."
    )


def read_segments(database: Connection, folder: Path) -> list[Segment]:
    """Open the segments that a catalog names, the oldest first."""
    rows = database.execute("SELECT name, postings, texts FROM segments ORDER BY rowid").fetchall()
    try:
        return [Segment.open(folder, *row) for row in rows]
    except (FileNotFoundError, ValueError, TypeError, OverflowError) as error:
        raise damaged_fingerprints(folder, "is missing or cut short") from error


def check_index(
    database: Connection, folder: Path, segments: Sequence[Segment], *, is_changing: bool = False
) -> None:
    """Check the files that have changed since they last passed.

    A catalog that `is_changing` was checked by its writer, before that began to add.
    """
    passed, path = _PassedFiles(folder), folder / catalog.FILENAME
    if passed.needs_check(path) and not is_changing:
        check_catalog(database)
        if path.stat().st_size <= _SMALL_CATALOG_BYTES:
            for row in database.execute("SELECT text, codes, layout FROM texts"):
                texts.unpack_checked(*row)
        text_ids = [number for (number,) in database.execute("SELECT id FROM texts ORDER BY id")]
        if text_ids != [slot for segment in segments for slot in segment.texts.tolist()]:
            raise damaged_fingerprints(folder, "does not cover the stored sources")
    for segment in segments:
        if passed.needs_check(folder / segment.name) and not segment.is_intact():
            raise damaged_fingerprints(folder, "was overwritten")
    if not is_changing:
        passed.save()


def check_catalog(database: Connection) -> None:
    """Check a catalog's or an export's structure, and that each source has all its files."""
    if not catalog.has_expected_schema(database):  # first, since a view could run without end
        raise Damage("its tables are not those of an index")
    if database.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
        raise Damage("some of its pages were overwritten")
    if database.execute(_MALFORMED_ROWS).fetchone():
        raise Damage("some of its rows are missing or malformed")
    sizes = {source: (files, lines) for source, files, lines in database.execute(_SOURCE_SIZES)}
    for source, metadata in catalog.read_sources(database).items():
        if sizes.get(source) != (metadata.files, metadata.lines):
            raise Damage(f"files of {metadata.title} are missing")
    # Reading a path also proves that it is UTF-8. Only a training record can choose any path.
    for path, row, _ in database.execute("SELECT path, row, licence FROM files"):
        if row is None and "\0" in path:
            raise Damage("a file's path was overwritten")


class _PassedFiles:
    """The files of one index that passed their last check, as the user's cache lists them."""

    def __init__(self, folder: Path) -> None:
        name = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:32]
        self._path = cache_dir() / "checked-indexes" / name
        self._before: set[bytes] = set()
        self._now: set[bytes] = set()
        with suppress(OSError):
            self._before = set(self._path.read_bytes().splitlines())

    def needs_check(self, file: Path) -> bool:
        """Say whether a file is new or has changed. `save` takes it to have passed."""
        stamp = file_stamp(file)
        if not stamp or time.time_ns() - stamp.changed < _CLOCK_TICK_NANOSECONDS:
            return True
        line = f"{file.name} {tuple(stamp)}".encode()
        self._now.add(line)
        return line not in self._before

    def save(self) -> None:
        if not self._now <= self._before:
            with suppress(MemlensError):  # without a cache, the check only takes longer
                write_atomically(self._path, b"\n".join(self._now))
