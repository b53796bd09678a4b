"""Reading an index."""

import shlex
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memlens.base.errors import MemlensError
from memlens.index.store import catalog, integrity, locking, texts
from memlens.index.store.fingerprints import SLOT_MASK, SLOT_TOKENS, Hashes
from memlens.index.store.segments import Segment
from memlens.index.store.versions import label
from memlens.packages.package import SourceMetadata
from memlens.syntax.tokens import Codes

Numbers = NDArray[np.int64]
_MAX_FILES = 200  # of those that share one text
_MAX_NAMED = 3  # unfinished sources, in one message


@dataclass(frozen=True)
class File:
    index: "Index"
    source: int
    path: str
    text: int
    row: int | None = None  # of training data
    licence: str | None = None  # that row's

    @property
    def about(self) -> SourceMetadata:
        return self.index.sources[self.source]


class Index:
    """The sources that were whole when it was opened. Any thread may use it, beside a writer."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / catalog.FILENAME
        self._database, self._lock = catalog.connect(self._path), threading.Lock()
        # A writer cannot commit meanwhile, so it cannot delete a segment that is named here.
        with catalog.checked(self._path), catalog.transaction(self._database, "DEFERRED"):
            first_live = locking.first_source_being_added(folder)
            self.sources = catalog.read_sources(self._database)
            self._segments = read_segments(self._database, folder)
            is_changing = first_live is not None
            integrity.check_index(self._database, folder, self._segments, is_changing=is_changing)
            unfinished = catalog.read_unfinished(self._database)
        live = {place for n, place in unfinished.items() if first_live and n >= first_live}
        self.unfinished = list(dict.fromkeys(unfinished.values()))
        self._interrupted = [place for place in self.unfinished if place not in live]
        self.codes = lru_cache(maxsize=512)(self._codes)
        self.notices = lru_cache(maxsize=32)(self._notices)
        self.text = lru_cache(maxsize=32)(self._text)

    def require_finished(self) -> None:
        """Refuse an index that lacks code because adding it was interrupted."""
        # A package's release never changes, so its earlier version has all the code.
        releases = {label(about) for about in self.sources.values() if about.kind == "package"}
        lacking = [place for place in self._interrupted if place not in releases]
        if not lacking:
            return
        named = ", ".join(lacking[:_MAX_NAMED])
        if len(lacking) > _MAX_NAMED:
            named += f" and {len(lacking) - _MAX_NAMED:,} more"
        command = f"memlens index remove --unfinished --index {shlex.quote(str(self.folder))}"
        raise MemlensError(
            f"The index {self.folder} is unfinished: adding {named} was interrupted. "
            "Run the same `memlens index add` or `import` again. "
            f"To go on with what was whole before, run `{command}`."
        )

    def close(self) -> None:
        self._database.close()
        self._segments = []

    def lookup(self, hashes: Hashes, most: Numbers, some: Numbers) -> tuple[Numbers, ...]:
        """Find each hash's postings; where it has more than `most`, only the oldest `some`.

        For each posting, give the hash's position, the text's id, and the token at which its slot
        begins in that text.
        """
        order = np.argsort(hashes)  # neighbouring searches then share their cache lines
        keys = hashes[order] & ~SLOT_MASK
        ranges = [segment.find(keys) for segment in self._segments]
        room = np.where(sum(count for _, count in ranges) > most[order], some[order], most[order])
        found = [np.zeros((3, 0), np.int64)]
        for segment, (first, count) in zip(self._segments, ranges, strict=True):
            taken = np.minimum(count, room)
            room -= taken
            places = np.repeat(first - np.cumsum(taken) + taken, taken) + np.arange(taken.sum())
            slots = segment.postings[places] & SLOT_MASK
            ids = segment.first_slots[segment.owners(slots)].astype(np.int64)
            tokens = (slots.astype(np.int64) - ids) * SLOT_TOKENS
            found.append(np.stack([np.repeat(order, taken), ids, tokens]))
        return tuple(np.concatenate(found, axis=1))

    def files(self, text: int) -> list[File]:
        """List the files that have this text."""
        query = "SELECT source, path, text, row, licence FROM files WHERE text = ? LIMIT ?"
        return self._files(query, text, _MAX_FILES)

    def files_in(self, source: int, folder: str = "") -> list[File]:
        """List a source's files, or those whose paths begin with `folder`."""
        query = """SELECT source, path, text, row, licence FROM files
            WHERE source = ? AND path >= ? AND path < ? ORDER BY path"""
        return self._files(query, source, folder, folder + "\U0010ffff")

    def lines_of(self, text: int, *tokens: int) -> list[int]:
        """Give the line on which each of these tokens starts."""
        with catalog.checked(self._path):
            layout = texts.unpack_layout(self._column("layout", text))
        return [int(line) for line in np.searchsorted(layout, tokens, side="right")]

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
        rows = self._ask(f"SELECT {name} FROM texts WHERE id = ?", text)
        return bytes(rows[0][0]) if rows else texts.EMPTY

    def _files(self, query: str, *values: object) -> list[File]:
        return [File(self, *row) for row in self._ask(query, *values) if row[0] in self.sources]

    def _ask(self, query: str, *values: object) -> list[Any]:
        with self._lock, catalog.checked(self._path):
            return self._database.execute(query, values).fetchall()


def read_segments(database: Connection, folder: Path) -> list[Segment]:
    rows = database.execute("SELECT name, postings, texts FROM segments ORDER BY rowid").fetchall()
    try:
        return [Segment.open(folder, *row) for row in rows]
    except (FileNotFoundError, ValueError, TypeError, OverflowError) as error:
        raise integrity.damaged_fingerprints(folder, "is missing or cut short") from error
