"""A segment: one file of sorted postings, which is written once and read through a memory map.

It holds little-endian 64-bit numbers: the postings, and then each text's first slot. Its name
ends in their CRC-32.
"""

import os
import secrets
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memlens.index.store.catalog import SEGMENT_SUFFIX
from memlens.index.store.fingerprints import SLOT_MASK, Hashes

# A merge sorts about this many postings at a time: 16 MB.
_MERGE_POSTINGS = 2_000_000


@dataclass(frozen=True)
class Segment:
    """The postings of some texts, and those texts' ids. Both are sorted."""

    name: str
    postings: Hashes
    first_slots: Hashes

    @classmethod
    def open(cls, folder: Path, name: str, postings: int, texts: int) -> "Segment":
        """Raises OSError or ValueError for a file that is absent or short."""
        numbers = np.asarray(np.memmap(folder / name, "<u8", "r", shape=postings + texts))
        return cls(name, numbers[:postings], numbers[postings:])

    @classmethod
    def write(cls, folder: Path, parts: Iterable[Hashes], first_slots: Hashes) -> "Segment":
        """Write a new segment, from parts of its postings that are in order."""
        draft, count, checksum = folder / (secrets.token_hex(8) + SEGMENT_SUFFIX), 0, 0
        with open(draft, "xb") as file:
            for part in chain(parts, [first_slots]):
                content = part.astype("<u8", copy=False).data
                file.write(content)
                count, checksum = count + len(part), zlib.crc32(content, checksum)
            file.flush()
            os.fsync(file.fileno())  # before the catalog names it
        path = draft.rename(draft.with_stem(f"{draft.stem}-{checksum:08x}"))
        return cls.open(folder, path.name, count - len(first_slots), len(first_slots))

    @property
    def has_checksum(self) -> bool:
        return "-" in self.name

    def is_intact(self) -> bool:
        """Read all of it. Without a checksum, damage shows as numbers that are out of order."""
        if self.has_checksum:
            checksum = zlib.crc32(self.first_slots.data, zlib.crc32(self.postings.data))
            return self.name.endswith(f"-{checksum:08x}{SEGMENT_SUFFIX}")
        if len(self.postings) and self.postings[0] <= SLOT_MASK:  # zeros, in the first place
            return False
        return all((part[:-1] < part[1:]).all() for part in (self.postings, self.first_slots))

    def find(self, keys: Hashes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Give where each hash's postings start, and their count. Most hashes have none."""
        firsts, counts = np.searchsorted(self.postings, keys), np.zeros(len(keys), np.int64)
        if len(self.postings):
            present = np.flatnonzero(self.postings.take(firsts, mode="clip") & ~SLOT_MASK == keys)
            ends = np.searchsorted(self.postings, keys[present] | SLOT_MASK, side="right")
            counts[present] = ends - firsts[present]
        return firsts, counts

    def text_positions(self, slots: Hashes) -> NDArray[np.int64]:
        """Find the text that each slot is in, as an index of `first_slots`."""
        return np.searchsorted(self.first_slots, slots, side="right") - 1

    def without(self, folder: Path, is_gone: NDArray[np.bool_]) -> "Segment":
        """Write a copy that lacks some texts. `is_gone` has an item for each of `first_slots`."""
        kept = (p[~is_gone[self.text_positions(p & SLOT_MASK)]] for p in _in_order([self]))
        return Segment.write(folder, kept, self.first_slots[~is_gone])


def merge(folder: Path, segments: Sequence[Segment]) -> Segment:
    """Write one segment with the postings of all these, which are given oldest first."""
    first_slots = np.concatenate([segment.first_slots for segment in segments])
    return Segment.write(folder, _in_order(segments), first_slots)


def _in_order(segments: Sequence[Segment]) -> Iterator[Hashes]:
    """Give all their postings, one range of hashes at a time, so that memory stays small."""
    count = 1 + sum(len(segment.postings) for segment in segments) // _MERGE_POSTINGS
    bounds = np.array([(n << 64) // count for n in range(1, count)], np.uint64)
    ranges = [np.split(s.postings, np.searchsorted(s.postings, bounds)) for s in segments]
    return (np.sort(np.concatenate(parts)) for parts in zip(*ranges, strict=True))
