"""Reading an index."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from memlens.base.errors import MemlensError
from memlens.corpora.packages import About
from memlens.index import catalog, texts
from memlens.index.fingerprints import SLOT_MASK, SLOT_TOKENS, Hashes
from memlens.index.segments import Segment
from memlens.syntax.tokens import Codes

Numbers = NDArray[np.int64]
_MAX_FILES = 200  # of those that share one text


@dataclass(frozen=True)
class File:
    index: "Index"
    source: int
    path: str
    text: int
    row: int | None = None  # of training data
    licence: str | None = None  # that row's

    @property
    def about(self) -> About:
        return self.index.sources[self.source]


class Index:
    """The sources that were whole when it was opened. Any thread may use it, beside a writer."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / catalog.FILENAME
        self._database, self._lock = catalog.connect(self._path), threading.Lock()
        # A writer cannot commit meanwhile, so it cannot delete a segment that is named here.
        with catalog.checked(self._path), catalog.transaction(self._database, "DEFERRED"):
            self.sources = read_sources(self._database)
            self._segments = read_segments(self._database, folder)
            unfinished = self._ask("SELECT location FROM sources WHERE about IS NULL")
        self.unfinished: list[str] = [location for (location,) in unfinished]
        self.codes = lru_cache(maxsize=512)(self._codes)
        self.notices = lru_cache(maxsize=32)(self._notices)
        self.text = lru_cache(maxsize=32)(self._text)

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


def read_sources(database: Connection) -> dict[int, About]:
    rows = database.execute("SELECT id, about FROM sources WHERE about IS NOT NULL")
    return {number: msgspec.json.decode(about, type=About) for number, about in rows}


def read_segments(database: Connection, folder: Path) -> list[Segment]:
    rows = database.execute("SELECT name, postings, texts FROM segments ORDER BY rowid").fetchall()
    try:
        return [Segment.open(folder, *row) for row in rows]
    except (FileNotFoundError, ValueError) as error:
        raise MemlensError(
            f"The index {folder} is damaged: a file of its fingerprints is missing or cut short. "
            "Its sources are safe. Run `memlens index repair`."
        ) from error
