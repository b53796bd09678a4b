"""The part of the frozen sample that pythia-1.4b is measured on, since it is slow on a CPU."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, groupby, zip_longest

from benchmarks.frozen import draw_copied, verified
from benchmarks.same_age import draw_same_age
from benchmarks.scoring import SAME_AGE_CHARACTERS
from memlens.detectors.membership.samples.sampling import PER_PROJECT, Specimen, seeded_rank
from memlens.detectors.membership.samples.sources import (
    PINNED_SOURCES,
    read_sources,
    sample_sources,
)

LONGEST, LONGEST_CHECKED = 1_100, 3_000  # in characters


def draw_groups() -> dict[str, list[Specimen]]:
    """Give each group. Half of the same-age files are the control, and the others are `older`."""
    unseen = sample_sources(read_sources(PINNED_SOURCES), PER_PROJECT, blocks=True)
    functions, blocks = ([s for s in unseen if s.unit.kind == k] for k in ("function", "block"))
    copied, same_age = verified(draw_copied()), draw_same_age(SAME_AGE_CHARACTERS)
    return {
        "tuning": _first((c.specimen for c in copied if c.group == "tuning"), 15),
        "unseen": _evenly(_first(functions, PER_PROJECT), 105),
        "test": _first((c.specimen for c in copied if c.group == "test"), 30),
        "same age": [s for s in same_age if seeded_rank(s.project)[0] % 2 == 1],
        "older": [s for s in same_age if seeded_rank(s.project)[0] % 2 == 0],
        "blocks": _evenly(_first(blocks, PER_PROJECT), 51),
        "long": _first((s for s in functions if len(s.unit.text) > LONGEST), 1, LONGEST_CHECKED),
    }


def _first(specimens: Iterable[Specimen], count: int, longest: int = LONGEST) -> list[Specimen]:
    """Take each project's first units that are short enough. They come in a seeded order."""
    taken: Counter[str] = Counter()
    chosen = []
    for specimen in specimens:
        if len(specimen.unit.text) <= longest and taken[specimen.project] < count:
            taken[specimen.project] += 1
            chosen.append(specimen)
    return chosen


def _evenly(specimens: list[Specimen], count: int) -> list[Specimen]:
    """Take so many of each language, from each of its projects in turn."""
    projects = [list(own) for _, own in groupby(specimens, lambda s: s.project)]
    taken: Counter[str] = Counter()
    chosen = []
    for specimen in filter(None, chain.from_iterable(zip_longest(*projects))):
        taken[language := specimen.unit.language.name] += 1
        if taken[language] <= count:
            chosen.append(specimen)
    return chosen
