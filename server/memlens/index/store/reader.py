"""Reading an index.

`Index` answers in ids. The small classes before it pair an id with its index, so that the rest of
memlens can hold a source or a file, and read it, without knowing where it is stored.
"""

import shlex
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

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
# No more of the files that share one text are listed. Training data can repeat a text without end.
_MAX_FILES_PER_TEXT = 200
# No more unfinished sources are named in one message.
_MAX_NAMED_SOURCES = 3


@dataclass(frozen=True)
class IndexedSource:
    """A package, repository, folder or file of training data that is in an index."""

    _index: "Index"
    _id: int

    @property
    def about(self) -> SourceMetadata:
        return self._index.sources[self._id]

    def files(self, folder: str = "") -> list["File"]:
        """List its files, or those whose paths begin with `folder`."""
        return self._index.files_in(self._id, folder)

    def notices(self) -> list["File"]:
        """List its files that are not code: licences, manifests and the like."""
        return self._index.notices(self._id)


@dataclass(frozen=True)
class File:
    """A file of an indexed source, or the code in one record of training data."""

    _index: "Index"
    _source_id: int
    path: str
    text: int  # the id of its text, which equal files share
    row: int | None = None  # of training data
    licence: str | None = None  # that row's

    @property
    def source(self) -> IndexedSource:
        return IndexedSource(self._index, self._source_id)

    @property
    def about(self) -> SourceMetadata:
        return self.source.about

    def read(self) -> str:
        return self._index.text(self.text)

    def codes(self) -> Codes:
        return self._index.codes(self.text)

    def lines_of(self, *tokens: int) -> list[int]:
        """Give the line on which each of these tokens starts."""
        return self._index.lines_of(self.text, *tokens)

    def has_text_of(self, other: "File") -> bool:
        return self._index is other._index and self.text == other.text


class StoredText(NamedTuple):
    """The content of one or more indexed files. A search aligns it once for them all."""

    store: "Index"
    id: int

    def codes(self) -> Codes:
        return self.store.codes(self.id)

    def files(self) -> list[File]:
        return self.store.files_with(self.id)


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

    def lookup(
        self, hashes: Hashes, max_postings: int, is_wanted_anyway: NDArray[np.bool_]
    ) -> tuple[Numbers, ...]:
        """Find each hash's postings. One with too many gives none, or its oldest if wanted anyway.

        Give three arrays, with an item for each posting: its hash's position in `hashes`, its
        text's id, and the token of that text at which its slot begins.
        """
        order = np.argsort(hashes)  # neighbouring searches then share their cache lines
        ranges = [segment.find(hashes[order] & ~SLOT_MASK) for segment in self._segments]
        is_too_common = sum(counts for _, counts in ranges) > max_postings
        quotas = np.where(is_too_common & ~is_wanted_anyway[order], 0, max_postings)
        found = [np.zeros((3, 0), np.int64)]
        for segment, (firsts, counts) in zip(self._segments, ranges, strict=True):  # oldest first
            sizes = np.minimum(counts, quotas)
            quotas -= sizes
            # Each hash's range(first, first + size), laid end to end.
            places = np.repeat(firsts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
            slots = segment.postings[places] & SLOT_MASK
            ids = segment.first_slots[segment.text_positions(slots)].astype(np.int64)
            tokens = (slots.astype(np.int64) - ids) * SLOT_TOKENS
            found.append(np.stack([np.repeat(order, sizes), ids, tokens]))
        return tuple(np.concatenate(found, axis=1))

    def files_with(self, text: int) -> list[File]:
        """List the files that have this text."""
        query = "SELECT source, path, text, row, licence FROM files WHERE text = ? LIMIT ?"
        return self._files(query, text, _MAX_FILES_PER_TEXT)

    def files_in(self, source: int, folder: str = "") -> list[File]:
        """List a source's files, or those whose paths begin with `folder`."""
        query = """SELECT source, path, text, row, licence FROM files
            WHERE source = ? AND path >= ? AND path < ? ORDER BY path"""
        return self._files(query, source, folder, folder + "\U0010ffff")

    def lines_of(self, text: int, *tokens: int) -> list[int]:
        """Give the line on which each of these tokens starts."""
        with catalog.checked(self._path):
            layout = texts.unpack_layout(self._column("layout", text))
        return list(np.searchsorted(layout, tokens, side="right").tolist())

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


def list_sources(folder: Path) -> tuple[list[IndexedSource], list[str]]:
    """Give an index's whole sources, and the locations of its unfinished ones."""
    index = Index(folder)
    return [IndexedSource(index, source) for source in index.sources], index.unfinished


def read_segments(database: Connection, folder: Path) -> list[Segment]:
    """Open the segments that a catalog names, the oldest first."""
    rows = database.execute("SELECT name, postings, texts FROM segments ORDER BY rowid").fetchall()
    try:
        return [Segment.open(folder, *row) for row in rows]
    except (FileNotFoundError, ValueError, TypeError, OverflowError) as error:
        raise integrity.damaged_fingerprints(folder, "is missing or cut short") from error
