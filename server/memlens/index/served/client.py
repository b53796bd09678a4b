"""A served index, as a `Store` and as a `Searcher`."""

import threading
import zlib
from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from memlens.index.search.candidates import Candidate
from memlens.index.search.query import Query
from memlens.index.served import protocol
from memlens.index.served.connection import Connection
from memlens.index.store import texts
from memlens.index.store.catalog import Damage
from memlens.index.store.fingerprints import Hashes
from memlens.index.store.store import File, Hits
from memlens.index.store.versions import is_on_another_machine
from memlens.index.store_searcher import StoreSearcher
from memlens.packages.package import SourceMetadata
from memlens.syntax.tokens import Codes

T = TypeVar("T")

# Tokens that were fetched are kept up to this size, packed. The oldest go first.
_KEPT_CODES_BYTES = 32_000_000
# A list of files that goes on past this many is taken for a server that never ends it.
_MAX_FILES = 20_000_000


class ServedIndex:
    """The `Store` of a server's index, in the state that it had when this was made."""

    def __init__(self, url: str) -> None:
        self.url, self._connection = url, Connection(url)
        listing = self._connection.ask("/sources", protocol.Question(), protocol.Listing)
        self.generation, self.sources_as_listed = listing.generation, listing.sources
        self.sources = {
            number: _as_seen_here(about, listing.identity)
            for number, about in listing.sources.items()
        }
        self._packed_codes, self._packed_bytes = OrderedDict[int, bytes](), 0
        self._lock = threading.Lock()  # of those two
        self._reading = threading.local()  # each thread has its own `expected` texts
        self.codes = lru_cache(maxsize=512)(self._codes)
        self.text = lru_cache(maxsize=64)(self._text)
        self.layout = lru_cache(maxsize=256)(self._layout)
        self._files = lru_cache(maxsize=4096)(self._fetch_files)
        self._source_files = lru_cache(maxsize=32)(self._fetch_files)

    def is_current(self) -> bool:
        """Ask whether the server's index still has these sources, and no others."""
        state = self._connection.ask("/state", protocol.Question(), protocol.State)
        return state.generation == self.generation

    def lookup(self, hashes: Hashes, max_weight: int, wanted: Hashes) -> Hits:
        none, done = np.zeros(0, np.int64), 0
        parts, is_wanted = [Hits(none, none, none, hashes[:0])], np.isin(hashes, wanted)
        while done < len(hashes):
            asked = slice(done, done + protocol.MAX_HASHES)
            parts.append(self._look_up_first(hashes[asked], max_weight, is_wanted[asked]))
            done += len(parts[-1].counts)
        return Hits._make(np.concatenate(column) for column in zip(*parts, strict=True))

    def expect(self, expected: Iterable[int]) -> None:
        """Say whose `codes` this thread may ask for next, in order. They are fetched in batches."""
        self._reading.expected = list(dict.fromkeys(expected))

    def files_with(self, text: int) -> list[File]:
        return self._files("/files-with", text)

    def files_in(self, source: int, folder: str = "") -> list[File]:
        # The folder may be named after one of the audited project's, so it is not sent.
        files = self._source_files("/files-in", source)
        bounds = folder, folder + "\U0010ffff"
        first, end = (bisect_left(files, bound, key=lambda file: file.path) for bound in bounds)
        return files[first:end]

    def notices(self, source: int) -> list[File]:
        return self._source_files("/notices", source)

    def _look_up_first(self, hashes: Hashes, max_weight: int, is_wanted: NDArray[np.bool_]) -> Hits:
        """Give the places of the first of these hashes, as many as the server affords."""
        question = protocol.Lookup(
            self.generation,
            hashes.astype("<u8").tobytes(),
            int(max_weight),
            np.packbits(is_wanted).tobytes(),
        )
        found = self._connection.ask("/lookup", question, protocol.Found)
        if len(found.counts) % 4 or not 0 < len(found.counts) // 4 <= len(hashes):
            raise self._connection.malformed("it is not about the hashes that were asked for")
        counts = np.frombuffer(found.counts, "<u4").astype(np.int64)
        places, sizes = int(counts.sum()), map(len, (found.texts, found.tokens, found.signatures))
        if tuple(sizes) != (8 * places, 4 * places, 8 * places):
            raise self._connection.malformed("it does not have the places that it counts")
        numbers = np.frombuffer(found.texts, "<i8").astype(np.int64)
        if places and not 0 <= numbers.min() <= numbers.max() <= protocol.MAX_ID:
            raise self._connection.malformed("it names a text that cannot exist")
        tokens = np.frombuffer(found.tokens, "<u4").astype(np.int64)
        return Hits(counts, numbers, tokens, np.frombuffer(found.signatures, "<u8"))

    def _codes(self, text: int) -> Codes:
        packed = self._packed_codes.get(text)
        return self._unpacked(texts.unpack_codes, packed or self._fetch_codes(int(text)))

    def _fetch_codes(self, text: int) -> bytes:
        """Fetch a text's tokens, and those of the texts that are expected after it."""
        expected: list[int] = getattr(self._reading, "expected", [])
        later = expected[expected.index(text) + 1 :] if text in expected else []
        lacking = (other for other in later if other not in self._packed_codes)
        asked = [text, *islice(lacking, protocol.MAX_TEXTS - 1)]
        question = protocol.OfTexts(self.generation, asked)
        fetched = self._connection.ask("/codes", question, list[bytes])
        if not 0 < len(fetched) <= len(asked):
            raise self._connection.malformed("it is not about the texts that were asked for")
        with self._lock:
            for number, packed in zip(asked, fetched, strict=False):
                self._packed_bytes += len(packed) - len(self._packed_codes.get(number, b""))
                self._packed_codes[number] = packed
            while self._packed_bytes > _KEPT_CODES_BYTES:
                self._packed_bytes -= len(self._packed_codes.popitem(last=False)[1])
        return fetched[0]

    def _text(self, text: int) -> str:
        return self._unpacked(texts.unpack_text, self._fetch_part("/text", text))

    def _layout(self, text: int) -> NDArray[np.int64]:
        return self._unpacked(texts.unpack_layout, self._fetch_part("/layout", text))

    def _fetch_part(self, path: str, text: int) -> bytes:
        return self._connection.ask(path, protocol.OfText(self.generation, int(text)), bytes)

    def _unpacked(self, unpack: Callable[[bytes], T], packed: bytes) -> T:
        try:
            return unpack(packed)
        except (Damage, zlib.error, UnicodeDecodeError) as error:
            cause = str(error) if isinstance(error, Damage) else "a file cannot be unpacked"
            raise self._connection.malformed(cause) from error

    def _fetch_files(self, path: str, number: int) -> list[File]:
        files: list[File] = []
        while True:
            question = protocol.FilesOf(self.generation, int(number), len(files))
            page = self._connection.ask(path, question, protocol.Files)
            if any(source not in self.sources for source, *_ in page.rows):
                raise self._connection.malformed("it has a file of an unknown source")
            files += (File(self, *row) for row in page.rows)
            if not page.has_more:
                return files
            if not page.rows or len(files) > _MAX_FILES:
                raise self._connection.malformed("a list of files has no end")


def _as_seen_here(about: SourceMetadata, identity: str) -> SourceMetadata:
    """A path on the server means as little here as one in an export, so it is marked alike."""
    imported = replace(about, imported=about.imported or identity)
    return imported if about.kind == "folder" or is_on_another_machine(imported) else about


class ServedSearcher(StoreSearcher):
    """Searches a served index. It names the candidates' texts ahead, to spare a request each."""

    def __init__(self, index: ServedIndex) -> None:
        super().__init__(index, (index.url, index.generation))
        self.index = index

    def candidates(self, queries: Sequence[Query]) -> Iterator[list[Candidate]]:
        found = list(super().candidates(queries))
        self.index.expect(
            candidate.text.id
            for of_query in found
            for candidate in sorted(of_query, key=lambda candidate: -candidate.bits)
        )
        return iter(found)
