"""One state of a served index, and its answers."""

import hashlib
import time
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from memlens.base.progress import Progress
from memlens.base.storage import file_stamp
from memlens.index.build.exporting import without_download_token
from memlens.index.served import protocol
from memlens.index.store import catalog, shards
from memlens.index.store.fingerprints import HASH_MASK
from memlens.index.store.reader import Index
from memlens.index.store.store import File

# One lookup reads about this many postings, which is 10 MB of answer. The client asks again.
_MAX_POSTINGS = 500_000
# No further text is added to an answer that has this many bytes.
_MAX_CODES_BYTES = 1_000_000
# A list of files is given in pages of this many.
_PAGE_FILES = 10_000
# A writer that holds the catalog for longer must not hold up every thread. The client is to wait.
_BUSY_MILLISECONDS = 500


class BadQuestion(Exception):
    """A question of the right types that makes no sense. The message says why."""


class Snapshot(Index):
    """An index as it was when it was opened. Its answers count only if it `is_whole` afterwards."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        super().__init__(folder, progress)
        self.require_finished()
        self._rows(f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}")
        identity = catalog.identity(folder)
        # By content, so that an audit outlives a restart of the server.
        content = identity.encode() + msgspec.json.encode(sorted(self.sources.items()))
        self.generation = hashlib.sha256(content).hexdigest()[:32]
        sources = {
            number: replace(about, location=without_download_token(about.location))
            for number, about in self.sources.items()
        }
        self.listing = protocol.Listing(self.generation, identity, sources)
        self.last_asked: float | None = None
        paths = (self.folder / segment.name for segment in self._segments)
        self._segment_stamps = {path: file_stamp(path) for path in paths}
        self._whole_at_version: int | None = None

    def note_question(self) -> None:
        self.last_asked = time.monotonic()

    def is_whole(self) -> bool:
        """Whether all that it had is still there. What was removed would read as "no match"."""
        for path, stamp in self._segment_stamps.items():
            if file_stamp(path) not in (stamp, None):  # a deleted segment is still mapped
                return False
        with self._lock, catalog.checked(self._path):
            (version,) = self._database.execute("PRAGMA data_version").fetchone()
            if version != self._whole_at_version:
                now = catalog.read_sources(self._database)
                if any(now.get(number) != about for number, about in self.sources.items()):
                    return False
                self._whole_at_version = version
        return True

    def answer_lookup(self, question: protocol.Lookup) -> protocol.Found:
        count, odd_bytes = divmod(len(question.hashes), 8)
        if odd_bytes or not 0 < count <= protocol.MAX_HASHES:
            raise BadQuestion(f"a lookup has 1 to {protocol.MAX_HASHES:,} hashes of 8 bytes")
        hashes = np.frombuffer(question.hashes, "<u8").copy()  # which aligns them
        if (hashes[1:] <= hashes[:-1]).any() or (hashes & ~HASH_MASK).any():
            raise BadQuestion("the hashes are not sorted, distinct and cut to their upper bits")
        if len(question.is_wanted) != (count + 7) // 8:
            raise BadQuestion("`is_wanted` has a bit for each hash")
        is_wanted = np.unpackbits(np.frombuffer(question.is_wanted, np.uint8), count=count) > 0
        wanted = hashes[is_wanted]
        costs = shards.postings_read(self._segments, hashes, question.max_weight, wanted)
        affordable = max(1, int(np.searchsorted(np.cumsum(costs), _MAX_POSTINGS, "right")))
        # Most hashes are in no text, and need not be sought twice.
        present = np.flatnonzero(costs[:affordable])
        hits = self.lookup(hashes[present], question.max_weight, wanted)
        counts = np.zeros(affordable, "<u4")
        counts[present] = hits.counts
        return protocol.Found(
            counts.tobytes(),
            hits.texts.astype("<i8").tobytes(),
            hits.tokens.astype("<u4").tobytes(),
            hits.signatures.astype("<u8").tobytes(),
        )

    def answer_codes(self, question: protocol.OfTexts) -> list[bytes]:
        """Give the tokens of the first of these texts, as many as fit."""
        packed, size = [], 0
        for text in question.texts:
            packed.append(self._column("codes", text))
            if (size := size + len(packed[-1])) >= _MAX_CODES_BYTES:
                break
        return packed

    def answer_text(self, question: protocol.OfText) -> bytes:
        return self._column("text", question.text)

    def answer_layout(self, question: protocol.OfText) -> bytes:
        return self._column("layout", question.text)

    def answer_files_with(self, question: protocol.FilesOf) -> protocol.Files:
        return _page(self.files_with(question.id), question.start)

    def answer_files_in(self, question: protocol.FilesOf) -> protocol.Files:
        # By a query for each page, since one file of training data may have millions of records.
        query = """SELECT source, path, text, row, licence FROM files
            WHERE source = ? ORDER BY path, rowid LIMIT ? OFFSET ?"""
        return _page(self._files(query, question.id, _PAGE_FILES + 1, question.start), 0)

    def answer_notices(self, question: protocol.FilesOf) -> protocol.Files:
        return _page(self.notices(question.id), question.start)


def _page(files: list[File], start: int) -> protocol.Files:
    page = files[start : start + _PAGE_FILES]
    rows = [(f._source_id, f.path, f.text, f.row, f.licence) for f in page]
    return protocol.Files(rows, has_more=len(files) > start + _PAGE_FILES)
