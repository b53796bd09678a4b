"""Changing an index. Each step is one transaction, so a kill leaves the index whole."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection

import msgspec
import numpy as np
from filelock import FileLock, Timeout

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, silent
from memlens.base.sequences import batches
from memlens.corpora.packages import About, Entry
from memlens.index import catalog, segments
from memlens.index.fingerprints import SLOT_BITS, Hashes, postings
from memlens.index.segments import Segment
from memlens.index.store import read_segments, read_sources
from memlens.index.texts import Packed, unpack_codes
from memlens.syntax.tokens import shapes

# A segment is merged into the one before unless that is this many times larger, so there are few.
_GROWTH = 4
_REBUILT_AT_ONCE = 4_000_000


@contextmanager
def writing(folder: Path, progress: Progress = silent) -> Iterator["Writer"]:
    """Open an index, or make one. A second writer waits here for the first."""
    folder.mkdir(parents=True, exist_ok=True)
    path, lock = folder / catalog.FILENAME, FileLock(folder / "writer.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        progress("Waiting for another memlens to finish with the index", None)
        lock.acquire()
    try:
        if not path.exists():
            catalog.create(path)
        with closing(catalog.connect(path)) as database, catalog.checked(path):
            database.execute("PRAGMA secure_delete = ON")  # a removed source may be private
            yield Writer(folder, database)
    finally:
        lock.release()


class Writer:
    def __init__(self, folder: Path, database: Connection) -> None:
        self._folder, self._database = folder, database

    def check(self) -> None:
        read_segments(self._database, self._folder)

    def sources(self) -> dict[int, About]:
        return read_sources(self._database)

    def locations(self) -> dict[int, str]:
        """Say where each source came from, the unfinished ones too."""
        return dict(self._database.execute("SELECT id, location FROM sources"))

    def text_with(self, digest: bytes) -> int | None:
        row = self._database.execute("SELECT id FROM texts WHERE digest = ?", [digest]).fetchone()
        return int(row[0]) if row else None

    def begin(self, location: str) -> int:
        """Start a source. Readers see nothing of it until `finish`."""
        cursor = self._database.execute("INSERT INTO sources (location) VALUES (?)", [location])
        return cursor.lastrowid or 0

    def store(self, source: int, files: Iterable[tuple[Entry, Packed | None]]) -> None:
        """Add files, with the packed form of any text that is new."""
        database, fresh = self._database, {}
        with catalog.transaction(database):
            (slot,) = database.execute("SELECT slot FROM next_slot").fetchone()
            for entry, packed in files:
                text = self.text_with(entry.digest)
                if text is None and packed:
                    text, slot = slot, slot + packed.slots
                    fresh[text] = packed.postings
                    values = entry.language, packed.lines, packed.codes, packed.layout, packed.text
                    database.execute(
                        "INSERT INTO texts VALUES (?,?,?,?,?,?,?)", (text, entry.digest, *values)
                    )
                if text is not None:
                    row = source, entry.path, text, entry.row, entry.licence
                    database.execute("INSERT INTO files VALUES (?,?,?,?,?)", row)
            if slot >> SLOT_BITS:
                raise MemlensError(f"The index {self._folder} is full. Use another, with --index.")
            database.execute("UPDATE next_slot SET slot = ?", [slot])
            self._append(fresh)
        self._sweep()

    def finish(self, source: int, about: About, top_folder: str) -> About | None:
        """Show a source to readers, in place of an earlier one from the same location.

        `top_folder` is cut from the start of its paths. A source without code is not finished.
        """
        database = self._database
        files, lines = database.execute(
            """SELECT count(*), sum(lines) FROM files JOIN texts ON texts.id = files.text
            WHERE source = ? AND language != ''""",
            [source],
        ).fetchone()
        if not files:
            return None
        about, places = msgspec.structs.replace(about, files=files, lines=lines), self.locations()
        with catalog.transaction(database):
            cut = len(top_folder) + 1, source
            database.execute("UPDATE files SET path = substr(path, ?) WHERE source = ?", cut)
            stored = msgspec.json.encode(about).decode(), source
            database.execute("UPDATE sources SET about = ? WHERE id = ?", stored)
            self._delete([n for n in places if places[n] == places[source] and n != source])
        self._sweep()
        return about

    def remove(self, sources: Sequence[int]) -> None:
        with catalog.transaction(self._database):
            self._delete(sources)
        self._sweep()

    def repair(self) -> None:
        """Make the segments again, from the tokens in the catalog."""
        with catalog.transaction(self._database):
            self._database.execute("DELETE FROM segments")
            rows = self._database.execute("SELECT id, codes FROM texts ORDER BY id")
            found = ((text, postings(shapes(unpack_codes(codes)))) for text, codes in rows)
            for batch in batches(found, _REBUILT_AT_ONCE, lambda item: len(item[1])):
                self._append(dict(batch))
        self._sweep()

    def export(self, path: Path) -> None:
        """Write a copy of the catalog, from which an import makes all the rest."""
        path.absolute().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.absolute().parent) as scratch:
            self._database.execute("VACUUM INTO ?", [draft := os.path.join(scratch, "export")])
            os.replace(draft, path)

    def _append(self, fresh: dict[int, Hashes]) -> None:
        if not fresh:
            return
        placed = np.concatenate([own + np.uint64(text) for text, own in fresh.items()])
        first_slots = np.array(list(fresh), np.uint64)
        kept = read_segments(self._database, self._folder)
        merged, size = [Segment("", np.sort(placed), first_slots)], len(placed)
        while kept and len(kept[-1].postings) <= _GROWTH * size:
            size += len(kept[-1].postings)
            merged.insert(0, kept.pop())
        self._set_segments([*kept, segments.merge(self._folder, merged)])

    def _delete(self, sources: Sequence[int]) -> None:
        database, texts = self._database, set[tuple[int]]()
        for source in sources:
            database.execute("DELETE FROM sources WHERE id = ?", [source])
            texts.update(database.execute("SELECT text FROM files WHERE source = ?", [source]))
            database.execute("DELETE FROM files WHERE source = ?", [source])
        unused = (
            "DELETE FROM texts WHERE id = ? AND id NOT IN (SELECT text FROM files WHERE text = ?)"
        )
        gone = [text for (text,) in texts if database.execute(unused, (text, text)).rowcount]
        kept = []
        for segment in read_segments(database, self._folder):
            is_gone = np.isin(segment.first_slots, np.array(gone, np.uint64))
            if not is_gone.all():
                kept.append(segment.without(self._folder, is_gone) if is_gone.any() else segment)
        self._set_segments(kept)

    def _set_segments(self, kept: Sequence[Segment]) -> None:
        self._database.execute("DELETE FROM segments")
        rows = [(s.name, len(s.postings), len(s.first_slots)) for s in kept]
        self._database.executemany("INSERT INTO segments VALUES (?,?,?)", rows)

    def _sweep(self) -> None:
        """Delete the segments that were replaced, or that a killed writer left."""
        named = {name for (name,) in self._database.execute("SELECT name FROM segments")}
        for path in self._folder.glob(f"*{segments.SUFFIX}"):
            if path.name not in named:
                with suppress(PermissionError):  # on Windows, while a reader has it mapped
                    path.unlink()
