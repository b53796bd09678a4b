"""ScanCode's rules: texts that people have labelled with the licence that they state."""

import json
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memlens.licences.words import Hashes, Ids

RULE = np.dtype(
    [
        ("start", "u4"),  # in the array of all rules' words
        ("size", "u4"),
        ("shingles", "u4"),  # distinct ones
        ("meaning", "u2"),
        ("kind", "u1"),
        ("relevance", "u1"),
        ("minimum_coverage", "u1"),
    ]
)


class Kind(IntEnum):
    """What a rule's text is."""

    TEXT = 0  # a licence's own terms
    NOTICE = 1  # "This file is licensed under ..."
    TAG = 2  # "License: MIT"
    REFERENCE = 3  # a name or an address
    FALSE_POSITIVE = 4  # only looks like one of those


@dataclass(frozen=True)
class Rule:
    """One labelled text."""

    expression: str
    referenced_files: tuple[str, ...]
    kind: Kind
    relevance: int  # 100 if the words leave no doubt about the licence
    minimum_coverage: int  # the percentage of its words that a match needs
    words: Ids
    is_required: NDArray[np.bool_]  # for each word


class Rulebook:
    """The compiled rules. Their arrays are mapped, so only the pages that are used are read."""

    def __init__(self, folder: Path) -> None:
        def mapped(name: str) -> Any:
            return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))

        spellings = (folder / "vocabulary.txt").read_text("utf-8").split("\n")
        self.word_ids = dict(zip(spellings, range(len(spellings)), strict=True))
        self._meanings = json.loads((folder / "meanings.json").read_bytes())
        self._rules, self._words, self._required = map(mapped, ("rules", "words", "required"))
        self._short_hashes, self._short_rules = mapped("short_hashes"), mapped("short_rules")
        self._shingles, self._postings = mapped("shingles"), mapped("postings")
        self._posting_starts = mapped("posting_starts")
        self.shingle_counts: NDArray[np.int64] = self._rules["shingles"].astype(np.int64)

    def rule(self, number: int) -> Rule:
        start, size, _, meaning, kind, relevance, coverage = self._rules[number].tolist()
        expression, *files = self._meanings[meaning]
        words, required = self._words[start : start + size], self._required[start : start + size]
        return Rule(expression, tuple(files), Kind(kind), relevance, coverage, words, required)

    def short_rules(self, hashes: Hashes) -> list[tuple[int, int]]:
        """Find the hashes that are a whole short rule's. Give each one's position, and its rule."""
        places = np.searchsorted(self._short_hashes, hashes) % len(self._short_hashes)
        found = np.flatnonzero(self._short_hashes[places] == hashes)
        return list(zip(found.tolist(), self._short_rules[places[found]].tolist(), strict=True))

    def shared_shingles(self, shingles: NDArray[np.uint32]) -> NDArray[np.int64]:
        """Count, for each rule, how many of these shingles it has."""
        distinct = np.array(sorted(set(shingles.tolist())), np.uint32)
        places = np.searchsorted(self._shingles, distinct) % len(self._shingles)
        places = places[self._shingles[places] == distinct]
        starts, ends = self._posting_starts[places], self._posting_starts[places + 1]
        lists = [self._postings[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
        return np.bincount(np.concatenate([self._postings[:0], *lists]), minlength=len(self._rules))


@cache
def rulebook() -> Rulebook:
    from memlens.licences.catalog import table  # a build has only what `compiling.py` needs

    return Rulebook(table("rules.npy").parent)
