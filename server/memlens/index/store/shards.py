"""All of an index's segments together: looking hashes up, and adding and removing texts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlens.index.store import families
from memlens.index.store.families import earlier_equals, family_of, in_family
from memlens.index.store.fingerprints import (
    HASH_MASK,
    REPEAT,
    SHARD_SLOTS,
    SLOT_TOKENS,
    Hashes,
    Numbers,
    distinct,
    mixed,
)
from memlens.index.store.segments import Postings, Segment, merge
from memlens.index.store.store import MAX_WEIGHT, Hits

# A segment is merged into the one before unless that is this many times larger, so there are few.
_SEGMENT_SIZE_RATIO = 4
# A hash with more postings, repeats and all, is a convention however odd it looks. It gives none.
_MAX_POSTINGS = 100_000
# A hash that is wanted whatever its weight gives about this many places: the least by signature.
_MAX_PLACES = 1_000
# And no more of them in one text, which would be a table.
_MAX_PLACES_A_TEXT = 8
_ANY_WEIGHT = np.iinfo(np.int64).max


class Fingerprints(NamedTuple):
    """What a segment holds of one text."""

    postings: Hashes  # whose slots are counted from the start of the text
    slots: int
    signature: int


def lookup(segments: Sequence[Segment], hashes: Hashes, max_weight: int, wanted: Hashes) -> Hits:
    """Do what `Store.lookup` says."""
    limits = np.where(np.isin(hashes, wanted), _ANY_WEIGHT, max_weight)
    weights, found = _postings(segments, hashes, limits)
    is_crowded = weights[found.which] > max_weight
    chosen = np.append(np.flatnonzero(~is_crowded), _sample(found, np.flatnonzero(is_crowded)))
    chosen = chosen[np.argsort(found.which[chosen], kind="stable")]
    return Hits(
        np.bincount(found.which[chosen], minlength=len(hashes)),
        found.texts[chosen].astype(np.int64),
        found.slots[chosen].astype(np.int64) * SLOT_TOKENS,
        found.signatures[chosen],
    )


def postings_read(
    segments: Sequence[Segment], hashes: Hashes, max_weight: int, wanted: Hashes
) -> Numbers:
    """Give the most postings that `lookup` would read for each hash, without reading them."""
    limits = np.where(np.isin(hashes, wanted), _ANY_WEIGHT, max_weight)
    read = np.zeros(len(hashes), np.int64)
    for segment in segments:
        weights, counts, _ = segment.lookup(hashes, limits, 0)
        # A hash past its limit here is not read here, and gives no places at all.
        read += counts * ((weights <= limits) & (counts <= _MAX_POSTINGS))
    return read


def _postings(
    segments: Sequence[Segment], hashes: Hashes, max_weights: Numbers
) -> tuple[Numbers, Postings]:
    """Give each hash's weight, and all the postings of those that are within their limits."""
    weights, counts = np.zeros((2, len(hashes)), np.int64)
    empty = np.zeros(0, np.uint64)
    parts = [Postings(np.zeros(0, np.int64), empty, empty, empty, np.zeros(0, bool))]
    for segment in sorted(segments, key=lambda segment: -len(segment.postings)):
        more_weights, more_counts, part = segment.lookup(
            hashes, max_weights - weights, _MAX_POSTINGS
        )
        weights, counts = weights + more_weights, counts + more_counts
        parts.append(part)
    is_within = (weights <= max_weights) & (counts <= _MAX_POSTINGS)
    kept = [is_within[part.which] for part in parts]
    return weights, Postings._make(
        np.concatenate([array[is_kept] for array, is_kept in zip(column, kept, strict=True)])
        for column in zip(*parts, strict=True)
    )


def _sample(found: Postings, among: Numbers) -> Numbers:
    """Choose among the postings of crowded hashes, by their texts' content and not by their age."""
    among = among[np.lexsort([key[among] for key in (found.slots, found.signatures, found.which)])]
    in_text = mixed(found.texts[among]) + found.which[among].astype(np.uint64)
    among = among[earlier_equals(in_text) < _MAX_PLACES_A_TEXT]
    # Texts with one signature are kept together, since only their age could tell them apart.
    alike = found.signatures[among] ^ mixed(found.which[among].astype(np.uint64))
    return among[earlier_equals(found.which[among]) - earlier_equals(alike) < _MAX_PLACES]


def with_texts(
    folder: Path, segments: Sequence[Segment], new: Mapping[int, Fingerprints]
) -> list[Segment]:
    """Give the segments that also hold these texts, whose ids are above all others and in order."""
    kept, batch = list(segments), dict[int, Fingerprints]()
    for text, fingerprints in new.items():
        if batch and text + fingerprints.slots - next(iter(batch)) > SHARD_SLOTS:
            kept, batch = _with_batch(folder, kept, batch), {}
        batch[text] = fingerprints
    return _with_batch(folder, kept, batch) if batch else kept


def _with_batch(
    folder: Path, kept: list[Segment], new: Mapping[int, Fingerprints]
) -> list[Segment]:
    texts = np.array(list(new), np.uint64)
    signatures = np.array([text.signature for text in new.values()], np.uint64)
    owners = np.repeat(np.arange(len(new)), [len(text.postings) for text in new.values()])
    postings = np.concatenate([text.postings for text in new.values()])
    postings += (texts - texts[0])[owners]

    new_families = family_of(signatures)
    known = np.concatenate([new_families, *(family_of(s.signatures) for s in kept)])
    members = np.sort(known[np.isin(known, new_families)])
    has_kin = np.isin(new_families, members[1:][members[1:] == members[:-1]])
    grouped = np.flatnonzero(has_kin[owners])
    hashes, owners = postings[grouped] & HASH_MASK, owners[grouped]
    counted = _counted(kept, distinct(hashes), new_families[has_kin])
    is_repeat = families.repeats(in_family(hashes, new_families[owners]), texts[owners], counted)
    postings[grouped[is_repeat]] |= REPEAT

    merged, size = [Segment("", np.sort(postings), texts, signatures)], len(postings)
    end = int(texts[-1]) + new[int(texts[-1])].slots
    while kept and len(kept[-1].postings) <= _SEGMENT_SIZE_RATIO * size:
        if end - int(kept[-1].texts[0]) > SHARD_SLOTS:
            break
        size += len(kept[-1].postings)
        merged.insert(0, kept.pop())
    return [*kept, merge(folder, merged)]


def _counted(segments: Sequence[Segment], hashes: Hashes, wanted_families: Hashes) -> Hashes:
    """Find what some families count of these hashes already.

    A hash past `MAX_WEIGHT` is left out, and so gains weight with each text. No search can tell.
    """
    _, found = _postings(segments, hashes, np.full(len(hashes), MAX_WEIGHT))
    found_families = family_of(found.signatures)
    is_counted = ~found.is_repeat & np.isin(found_families, wanted_families)
    return in_family(hashes[found.which[is_counted]], found_families[is_counted])


def without_texts(folder: Path, segments: Sequence[Segment], gone: Sequence[int]) -> list[Segment]:
    """Give the segments that lack these texts. Their families' other texts take on their weight."""
    if not gone:
        return list(segments)
    are_gone = [np.isin(segment.texts, np.array(gone, np.uint64)) for segment in segments]
    kept = []
    for segment, is_gone, mismarked in zip(
        segments, are_gone, _mismarked(segments, are_gone), strict=True
    ):
        if not is_gone.any() and not len(mismarked):
            kept.append(segment)
        elif not is_gone.all():
            kept.append(segment.rewritten(folder, is_gone, mismarked))
    return kept


def _mismarked(segments: Sequence[Segment], are_gone: Sequence[NDArray[np.bool_]]) -> list[Hashes]:
    """Give each segment's postings that start or cease to be repeats once these texts are gone."""
    each = list(zip(segments, are_gone, strict=True))
    bereft = np.concatenate([family_of(segment.signatures[is_gone]) for segment, is_gone in each])
    none = np.zeros(0, np.uint64)
    postings, pairs, texts = [], [], []
    for segment, is_gone in each:
        is_kin = np.isin(family_of(segment.signatures), bereft) & ~is_gone
        postings.append(segment.postings_of(is_kin) if is_kin.any() else none)
        owners = segment.owners(postings[-1])
        pairs.append(in_family(postings[-1] & HASH_MASK, family_of(segment.signatures[owners])))
        texts.append(segment.texts[owners])
    is_repeat = families.repeats(np.concatenate(pairs), np.concatenate(texts), none)
    are_repeats = np.split(is_repeat, np.cumsum([len(part) for part in postings])[:-1])
    return [
        part[marks != ((part & REPEAT) > 0)]
        for part, marks in zip(postings, are_repeats, strict=True)
    ]
