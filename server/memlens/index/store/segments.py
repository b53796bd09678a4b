"""A segment: one file of sorted postings, which is written once and read through a memory map.

It holds little-endian 64-bit numbers: the postings, each text's id, and each text's signature. Its
name ends in their CRC-32. Its postings count slots from its first text, so one segment can span
`SHARD_SLOTS`. Such a full one is a *shard*, and an index has as many of those as it needs.
"""

import mmap
import os
import secrets
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlens.index.store.catalog import SEGMENT_SUFFIX
from memlens.index.store.fingerprints import HASH_MASK, REPEAT, SLOT_MASK, Hashes, Numbers, ranges

# A segment is read in ranges of about this many postings: 16 MB.
_RANGE_POSTINGS = 2_000_000
# A larger segment gives its pages back after each range, or a search would keep them all: 320 MB.
_RESIDENT_POSTINGS = 40_000_000


class Postings(NamedTuple):
    """Some postings, taken apart. Each array has an item for each."""

    which: Numbers  # the hash's position among those that were asked for
    texts: Hashes
    slots: Hashes  # from the start of the text
    signatures: Hashes
    is_repeat: NDArray[np.bool_]


@dataclass(frozen=True)
class Segment:
    """The postings of some texts, with those texts' ids and signatures."""

    name: str
    postings: Hashes  # sorted
    texts: Hashes  # sorted, and never empty
    signatures: Hashes
    _pages: mmap.mmap | None = None

    @classmethod
    def open(cls, folder: Path, name: str, postings: int, texts: int) -> "Segment":
        """Raises OSError or ValueError for a file that is absent or short."""
        with open(folder / name, "rb") as file:
            pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        numbers = np.frombuffer(pages, "<u8", postings + 2 * texts)
        end = postings + texts
        return cls(name, numbers[:postings], numbers[postings:end], numbers[end:], pages)

    @classmethod
    def write(
        cls, folder: Path, parts: Iterable[Hashes], texts: Hashes, signatures: Hashes
    ) -> "Segment":
        """Write a new segment, from parts of its postings that are in order."""
        draft, count, checksum = folder / (secrets.token_hex(8) + SEGMENT_SUFFIX), 0, 0
        with open(draft, "xb") as file:
            for part in chain(parts, [texts, signatures]):
                content = part.astype("<u8", copy=False).data
                file.write(content)
                count, checksum = count + len(part), zlib.crc32(content, checksum)
            file.flush()
            os.fsync(file.fileno())  # before the catalog names it
        path = draft.rename(draft.with_stem(f"{draft.stem}-{checksum:08x}"))
        return cls.open(folder, path.name, count - 2 * len(texts), len(texts))

    def is_intact(self) -> bool:
        """Read all of it, and compare its checksum."""
        checksum = 0
        for start in range(0, len(self.postings), _RANGE_POSTINGS):
            checksum = zlib.crc32(self.postings[start : start + _RANGE_POSTINGS].data, checksum)
            self._release()
        checksum = zlib.crc32(self.signatures.data, zlib.crc32(self.texts.data, checksum))
        return self.name.endswith(f"-{checksum:08x}{SEGMENT_SUFFIX}")

    def lookup(
        self, hashes: Hashes, max_weights: Numbers, max_postings: int
    ) -> tuple[Numbers, Numbers, Postings]:
        """Give each hash's weight and count of postings, and the postings of those within limits.

        The hashes are sorted, so each page is touched once.
        """
        weights, counts = np.zeros((2, len(hashes)), np.int64)
        found = [np.zeros(0, np.uint64)]
        is_large = len(self.postings) > _RESIDENT_POSTINGS
        cuts = np.searchsorted(hashes, _bounds(len(self.postings))).tolist() if is_large else []
        for start, end in pairwise([0, *cuts, len(hashes)]):
            if start < end and len(self.postings):
                part = slice(start, end)
                firsts, weights[part], counts[part] = self._find(hashes[part])
                is_within = (weights[part] <= max_weights[part]) & (counts[part] <= max_postings)
                found.append(self.postings[ranges(firsts, counts[part] * is_within)])
                self._release()
        postings = np.concatenate(found)
        sizes = counts * ((weights <= max_weights) & (counts <= max_postings))
        which, owners = np.repeat(np.arange(len(hashes)), sizes), self.owners(postings)
        texts = self.texts[owners]
        slots = (postings & SLOT_MASK) + self.texts[0] - texts
        is_repeat = (postings & REPEAT) > 0
        return weights, counts, Postings(which, texts, slots, self.signatures[owners], is_repeat)

    def owners(self, postings: Hashes) -> Numbers:
        """Find the text that each posting is in, as an index of `texts`."""
        slots: Hashes = (postings & SLOT_MASK) + self.texts[0]
        return np.searchsorted(self.texts, slots, "right") - 1

    def postings_of(self, is_chosen: NDArray[np.bool_]) -> Hashes:
        """Give the postings of some texts. `is_chosen` has an item for each of `texts`."""
        return np.concatenate([p[is_chosen[self.owners(p)]] for p in _in_order([self])])

    def rewritten(self, folder: Path, is_gone: NDArray[np.bool_], mismarked: Hashes) -> "Segment":
        """Write a copy that lacks some texts, with some postings' marks of a repeat changed."""
        texts = self.texts[~is_gone]

        def parts() -> Iterator[Hashes]:
            for part in _in_order([self]):
                part = part[~is_gone[self.owners(part)]]
                if len(mismarked):
                    places = np.searchsorted(mismarked, part)
                    part[mismarked.take(places, mode="clip") == part] ^= REPEAT
                    part.sort()
                yield part - (texts[0] - self.texts[0])

        return Segment.write(folder, parts(), texts, self.signatures[~is_gone])

    def _find(self, hashes: Hashes) -> tuple[Numbers, Numbers, Numbers]:
        """Give where each hash's postings start, their weight and their count. Most have none."""
        postings = self.postings
        firsts = np.searchsorted(postings, hashes)
        weights, counts = np.zeros((2, len(hashes)), np.int64)
        present = np.flatnonzero(postings.take(firsts, mode="clip") & HASH_MASK == hashes)
        ends = np.searchsorted(postings, hashes[present, None] | [SLOT_MASK, ~HASH_MASK], "right")
        weights[present], counts[present] = ends.T - firsts[present]
        return firsts, weights, counts

    def _release(self) -> None:
        """The pages stay in the system's cache. They only cease to count as this process's."""
        is_large = len(self.postings) > _RESIDENT_POSTINGS
        if is_large and self._pages and hasattr(mmap, "MADV_DONTNEED"):  # Windows has none
            self._pages.madvise(mmap.MADV_DONTNEED)


def merge(folder: Path, segments: Sequence[Segment]) -> Segment:
    """Write one segment with the postings of all these, which are given oldest first."""
    texts = np.concatenate([segment.texts for segment in segments])
    signatures = np.concatenate([segment.signatures for segment in segments])
    return Segment.write(folder, _in_order(segments), texts, signatures)


def _in_order(segments: Sequence[Segment]) -> Iterator[Hashes]:
    """Give all their postings, one range of hashes at a time, so that memory stays small."""
    bounds = _bounds(sum(len(segment.postings) for segment in segments))
    pieces = [np.split(s.postings, np.searchsorted(s.postings, bounds)) for s in segments]
    shifts = [segment.texts[0] - segments[0].texts[0] for segment in segments]
    for parts in zip(*pieces, strict=True):
        shifted = [part + shift for part, shift in zip(parts, shifts, strict=True)]
        yield np.sort(np.concatenate(shifted)) if len(shifted) > 1 else shifted[0]
        for segment in segments:
            segment._release()


def _bounds(postings: int) -> Hashes:
    """Give the hashes that cut this many postings into ranges."""
    count = 1 + postings // _RANGE_POSTINGS
    return np.array([(n << 64) // count for n in range(1, count)], np.uint64) & HASH_MASK
