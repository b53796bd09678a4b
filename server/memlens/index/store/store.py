"""`Store`: all that a search reads of an index, be that in a folder or behind a server."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from memlens.index.store.fingerprints import Hashes, distinct, ranges
from memlens.index.store.versions import label
from memlens.packages.package import SourceMetadata
from memlens.syntax.tokens import Codes

# No lookup may have a higher limit. Up to here, a weight is the same in any order of adding.
MAX_WEIGHT = 256


class Hits(NamedTuple):
    """The places that have some hashes. The first hash's come first, in no order of their own."""

    counts: NDArray[np.int64]  # of each hash's places; the other arrays have an item a place
    texts: NDArray[np.int64]
    tokens: NDArray[np.int64]  # at which the place's slot begins
    signatures: Hashes  # of the texts: see `families`


class Places:
    """A store's answer on many hashes at once, from which each text takes those of its own."""

    def __init__(self, store: "Store", hashes: Hashes, max_weight: int, wanted: Hashes) -> None:
        self._hashes = distinct(hashes)
        self._hits = store.lookup(self._hashes, max_weight, distinct(wanted))
        self._firsts = np.cumsum(self._hits.counts) - self._hits.counts

    def of(self, hashes: Hashes) -> Hits:
        """Give the places of some of those hashes, which may be in any order and repeated."""
        numbers = np.searchsorted(self._hashes, hashes)
        counts, *columns = self._hits
        chosen = ranges(self._firsts[numbers], counts[numbers])
        return Hits._make([counts[numbers], *(column[chosen] for column in columns)])


class Store(Hashable, Protocol):
    """An index that answers in ids. Any thread may ask it, and it hashes by identity."""

    @property
    def sources(self) -> Mapping[int, SourceMetadata]: ...

    def lookup(self, hashes: Hashes, max_weight: int, wanted: Hashes) -> Hits:
        """Find the places of hashes, which are sorted, distinct and cut to `HASH_MASK`.

        One that weighs more than `max_weight` gives none, unless it is among the `wanted`.
        """

    def codes(self, text: int) -> Codes: ...

    def text(self, text: int) -> str: ...

    def layout(self, text: int) -> NDArray[np.int64]:
        """Give, for each line number, the count of tokens up to the end of that line."""

    def files_with(self, text: int) -> list["File"]:
        """List the files that have this text."""

    def files_in(self, source: int, folder: str = "") -> list["File"]:
        """List a source's files, or those whose paths begin with `folder`."""

    def notices(self, source: int) -> list["File"]:
        """List a source's files that are not code."""


@dataclass(frozen=True)
class IndexedSource:
    """A package, repository, folder or file of training data that is in an index."""

    _store: Store
    _id: int

    @property
    def about(self) -> SourceMetadata:
        return self._store.sources[self._id]

    def files(self, folder: str = "") -> list["File"]:
        """List its files, or those whose paths begin with `folder`."""
        return self._store.files_in(self._id, folder)

    def notices(self) -> list["File"]:
        """List its files that are not code: licences, manifests and the like."""
        return self._store.notices(self._id)


@dataclass(frozen=True)
class File:
    """A file of an indexed source, or the code in one record of training data."""

    _store: Store
    _source_id: int
    path: str
    text: int  # the id of its text, which equal files share
    row: int | None = None  # of training data
    licence: str | None = None  # that row's

    @property
    def source(self) -> IndexedSource:
        return IndexedSource(self._store, self._source_id)

    @property
    def about(self) -> SourceMetadata:
        return self.source.about

    @property
    def order(self) -> tuple[str, str, str, int]:
        """What files are sorted by, so that no tie goes to the one that was added first."""
        return self.about.title, self.path, label(self.about), self.row or 0

    def read(self) -> str:
        return self._store.text(self.text)

    def codes(self) -> Codes:
        return self._store.codes(self.text)

    def lines_of(self, *tokens: int) -> list[int]:
        """Give the line on which each of these tokens starts."""
        return list(np.searchsorted(self._store.layout(self.text), tokens, "right").tolist())

    def tokens_on(self, first: int, last: int) -> tuple[int, int]:
        """Give the span of the tokens that start on these lines."""
        start, end = self._store.layout(self.text).take([first - 1, last], mode="clip").tolist()
        return start, end

    def has_text_of(self, other: "File") -> bool:
        return self._store is other._store and self.text == other.text


class StoredText(NamedTuple):
    """The content of one or more indexed files. A search aligns it once for them all."""

    store: Store
    id: int

    def codes(self) -> Codes:
        return self.store.codes(self.id)

    def files(self) -> list[File]:
        return self.store.files_with(self.id)
