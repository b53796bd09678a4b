"""A segment: one file of sorted postings, which is written once and read through a memory map.

It holds little-endian 64-bit numbers: the postings, and then each text's first slot.
"""

import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memlens.index.fingerprints import SLOT_MASK, Hashes

SUFFIX = ".postings"
_MERGED_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Segment:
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
        name, count = secrets.token_hex(8) + SUFFIX, 0
        with open(folder / name, "xb") as file:
            for part in parts:
                file.write(part.astype("<u8", copy=False).data)
                count += len(part)
            file.write(first_slots.astype("<u8").data)
            file.flush()
            os.fsync(file.fileno())  # before the catalog names it
        return cls.open(folder, name, count, len(first_slots))

    def find(self, keys: Hashes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Give where each hash's postings start, and their count. Most hashes have none."""
        firsts, counts = np.searchsorted(self.postings, keys), np.zeros(len(keys), np.int64)
        if len(self.postings):
            held = np.flatnonzero(self.postings.take(firsts, mode="clip") & ~SLOT_MASK == keys)
            ends = np.searchsorted(self.postings, keys[held] | SLOT_MASK, side="right")
            counts[held] = ends - firsts[held]
        return firsts, counts

    def owners(self, slots: Hashes) -> NDArray[np.int64]:
        """Find the text that each slot is in, as an index of `first_slots`."""
        return np.searchsorted(self.first_slots, slots, side="right") - 1

    def without(self, folder: Path, is_gone: NDArray[np.bool_]) -> "Segment":
        kept = (part[~is_gone[self.owners(part & SLOT_MASK)]] for part in _in_order([self]))
        return Segment.write(folder, kept, self.first_slots[~is_gone])


def merge(folder: Path, segments: Sequence[Segment]) -> Segment:
    first_slots = np.concatenate([segment.first_slots for segment in segments])
    return Segment.write(folder, _in_order(segments), first_slots)


def _in_order(segments: Sequence[Segment]) -> Iterator[Hashes]:
    """Give all their postings, one range of hashes at a time, so that memory stays small."""
    count = 1 + sum(len(segment.postings) for segment in segments) // _MERGED_AT_ONCE
    bounds = np.array([(n << 64) // count for n in range(1, count)], np.uint64)
    cut = [np.split(s.postings, np.searchsorted(s.postings, bounds)) for s in segments]
    return (np.sort(np.concatenate(parts)) for parts in zip(*cut, strict=True))
