"""A seeded sample of a project's units."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from memlens.base.errors import Unscorable
from memlens.detectors.membership.samples.duplicates import DuplicateIndex
from memlens.source.decoding import read_source
from memlens.source.discovery import discover
from memlens.syntax.functions import Function
from memlens.syntax.languages import has_grammar
from memlens.syntax.outline import Outliner
from memlens.syntax.units import Unit

SEED = 0
PER_PROJECT = 70


@dataclass(frozen=True)
class Specimen:
    project: str
    path: Path
    unit: Unit

    @property
    def function(self) -> Function:
        assert isinstance(self.unit, Function)
        return self.unit


def scorable_units(filename: str, text: str, *, blocks: bool = False) -> list[Unit]:
    outline = Outliner(filename).outline(text)
    return [unit for unit in (outline.units if blocks else outline.functions) if unit.is_scorable]


def collect(project: str, roots: Iterable[Path], *, blocks: bool = False) -> Iterator[Specimen]:
    for path in discover(roots, has_grammar):
        if not isinstance(path, Path):
            continue
        try:
            units = scorable_units(path.name, read_source(path), blocks=blocks)
        except Unscorable:
            continue  # an audit would skip it too, so it says nothing about an audit's errors
        yield from (Specimen(project, path, unit) for unit in units)


def seeded_rank(text: str) -> bytes:
    """Ordering by a hash keeps the rest of a sample in place when one function comes or goes."""
    return hashlib.sha256(f"{SEED}:{text}".encode()).digest()


def sample(specimens: Iterable[Specimen], limit: int, known: DuplicateIndex) -> list[Specimen]:
    """At most `limit` functions, and two thirds as many blocks.

    None is a near-duplicate of another, or of what is `known`.
    """
    chosen: dict[str, list[Specimen]] = {"function": [], "block": []}
    limits = {"function": limit, "block": 2 * limit // 3}
    for specimen in sorted(
        specimens, key=lambda s: (s.unit.kind == "block", seeded_rank(s.unit.text))
    ):
        unit = specimen.unit
        if len(chosen[unit.kind]) < limits[unit.kind] and not known.has_near_duplicate(unit.text):
            known.add(unit.text)
            chosen[unit.kind].append(specimen)
    return chosen["function"] + chosen["block"]
