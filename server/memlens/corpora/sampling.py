"""A seeded sample of a project's functions."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from memlens.base.errors import Unscorable
from memlens.corpora.duplicates import DuplicateIndex
from memlens.source.decoding import read_source
from memlens.source.discovery import discover
from memlens.syntax.functions import Function
from memlens.syntax.languages import is_source
from memlens.syntax.outline import Outliner

SEED = 0
PER_PROJECT = 70


@dataclass(frozen=True)
class Specimen:
    project: str
    path: Path
    function: Function


def scorable_functions(filename: str, text: str) -> list[Function]:
    return [f for f in Outliner(filename).outline(text).functions if f.is_scorable]


def collect(project: str, roots: Iterable[Path]) -> Iterator[Specimen]:
    for path in discover(roots, is_source):
        if not isinstance(path, Path):
            continue
        try:
            functions = scorable_functions(path.name, read_source(path))
        except Unscorable:
            continue  # an audit would skip it too, so it says nothing about an audit's errors
        yield from (Specimen(project, path, function) for function in functions)


def seeded_rank(text: str) -> bytes:
    """Ordering by a hash keeps the rest of a sample in place when one function comes or goes."""
    return hashlib.sha256(f"{SEED}:{text}".encode()).digest()


def sample(specimens: Iterable[Specimen], limit: int, known: DuplicateIndex) -> list[Specimen]:
    """At most `limit` specimens, none a near-duplicate of another or of what is `known`."""
    chosen: list[Specimen] = []
    for specimen in sorted(specimens, key=lambda s: seeded_rank(s.function.text)):
        if len(chosen) == limit:
            break
        if not known.has_near_duplicate(specimen.function.text):
            known.add(specimen.function.text)
            chosen.append(specimen)
    return chosen
