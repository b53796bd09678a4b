"""Reading an index that is in a folder."""

import shlex
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, silent
from memlens.index.store import catalog, integrity, locking, shards, texts
from memlens.index.store.fingerprints import Hashes
from memlens.index.store.migrating import in_current_format
from memlens.index.store.store import File, Hits
from memlens.index.store.versions import label
from memlens.syntax.tokens import Codes

# No more of a source's records that share a text are listed. Training data can repeat without end.
_MAX_ROWS_PER_TEXT = 200
# No more unfinished sources are named in one message.
_MAX_NAMED_SOURCES = 3


class Index:
    """The `Store` of the sources that were whole when it was opened, whatever a writer does."""

    def __init__(self, folder: Path, progress: Progress = silent) -> None:
        folder = in_current_format(folder, progress)
        self.folder, self._path = folder, folder / catalog.FILENAME
        self._database, self._lock = catalog.connect(self._path), threading.Lock()
        # A writer cannot commit meanwhile, so it cannot delete a segment that is named here.
        with catalog.checked(self._path), catalog.transaction(self._database, "DEFERRED"):
            first_live = locking.first_source_being_added(folder)
            self.sources = catalog.read_sources(self._database)
            self._segments = integrity.read_segments(self._database, folder)
            integrity.check_index(
                self._database, folder, self._segments, is_changing=first_live is not None
            )
            unfinished = catalog.read_unfinished(self._database)
        # What a live writer is adding was not interrupted.
        live = {place for n, place in unfinished.items() if first_live and n >= first_live}
        self.unfinished = list(dict.fromkeys(unfinished.values()))
        self._interrupted = [place for place in self.unfinished if place not in live]
        self.codes = lru_cache(maxsize=512)(self._codes)
        self.notices = lru_cache(maxsize=32)(self._notices)
        self.text = lru_cache(maxsize=32)(self._text)

    def require_finished(self) -> None:
        """Refuse an index that lacks code because adding it was interrupted."""
        # A package's release never changes, so its earlier version has all the code.
        releases = {
            label(metadata) for metadata in self.sources.values() if metadata.kind == "package"
        }
        lacking = [place for place in self._interrupted if place not in releases]
        if not lacking:
            return
        named = ", ".join(lacking[:_MAX_NAMED_SOURCES])
        if len(lacking) > _MAX_NAMED_SOURCES:
            named += f" and {len(lacking) - _MAX_NAMED_SOURCES:,} more"
        command = f"memlens index remove --unfinished --index {shlex.quote(str(self.folder))}"
        raise MemlensError(
            f"The index {self.folder} is unfinished: adding {named} was interrupted. "
            "Run the same `memlens index add` or `import` again. "
            f"To go on with what was whole before, run `{command}`."
        )

    def close(self) -> None:
        self._database.close()
        self._segments = []

    def lookup(self, hashes: Hashes, max_weight: int, wanted: Hashes) -> Hits:
        return shards.lookup(self._segments, hashes, max_weight, wanted)

    def files_with(self, text: int) -> list[File]:
        query = """SELECT source, path, text, row, licence FROM (
            SELECT *, row_number() OVER (PARTITION BY source ORDER BY row) AS place
            FROM files WHERE text = ?) WHERE row IS NULL OR place <= ?"""
        return self._files(query, text, _MAX_ROWS_PER_TEXT)

    def files_in(self, source: int, folder: str = "") -> list[File]:
        query = """SELECT source, path, text, row, licence FROM files
            WHERE source = ? AND path >= ? AND path < ? ORDER BY path"""
        return self._files(query, source, folder, folder + "\U0010ffff")

    def layout(self, text: int) -> NDArray[np.int64]:
        with catalog.checked(self._path):
            return texts.unpack_layout(self._column("layout", text))

    def _notices(self, source: int) -> list[File]:
        query = """SELECT source, path, files.text, row, licence FROM files
            JOIN texts ON texts.id = files.text WHERE source = ? AND language = '' ORDER BY path"""
        return self._files(query, source)

    def _codes(self, text: int) -> Codes:
        with catalog.checked(self._path):
            return texts.unpack_codes(self._column("codes", text))

    def _text(self, text: int) -> str:
        with catalog.checked(self._path):
            return texts.unpack_text(self._column("text", text))

    def _column(self, name: str, text: int) -> bytes:
        """A text that was removed since the index was opened reads as empty."""
        rows = self._rows(f"SELECT {name} FROM texts WHERE id = ?", text)
        return bytes(rows[0][0]) if rows else texts.EMPTY

    def _files(self, query: str, *values: object) -> list[File]:
        return [File(self, *row) for row in self._rows(query, *values) if row[0] in self.sources]

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock, catalog.checked(self._path):
            return self._database.execute(query, values).fetchall()
