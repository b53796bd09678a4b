"""The frozen sample: up to 70 functions from each unseen and each copied project.

sample.tsv names each function by a digest of its text. `python -m benchmarks.frozen` rewrites
it, which is right only when a source list or the definition of a function changes.
"""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from benchmarks.packages import unpacked
from memlens.detectors.membership.samples.duplicates import DuplicateIndex
from memlens.detectors.membership.samples.sampling import PER_PROJECT, Specimen, sample
from memlens.detectors.membership.samples.sources import (
    PINNED_SOURCES,
    Source,
    checkout,
    project_functions,
    read_sources,
    sample_sources,
)

MANIFEST = Path(__file__).with_name("sample.tsv")
_COPIED = Path(__file__).with_name("copied.tsv")
_MORE_COPIED = Path(__file__).with_name("more_copied.tsv")
_LONGEST = 2_000  # characters of a function in `draw_half`


@dataclass(frozen=True)
class Labelled:
    group: str  # unseen, tuning or test
    specimen: Specimen

    @property
    def manifest_line(self) -> str:
        return f"{self.group}\t{self.specimen.project}\t{self.specimen.function.digest[:16]}"


def draw_unseen() -> list[Labelled]:
    specimens = sample_sources(read_sources(PINNED_SOURCES), PER_PROJECT)
    return [Labelled("unseen", specimen) for specimen in specimens]


def copied_projects(
    listing: Path = _COPIED,
) -> Iterator[tuple[dict[str, str], Path, tuple[str, ...]]]:
    """Give each one's row, its root, and its folders."""
    for row in csv.DictReader(listing.read_text().splitlines(), delimiter="\t"):
        name, folders = row["source"], tuple(row["folders"].split(","))
        if name.startswith(("npm:", "pypi:")):
            yield row, unpacked(name), folders
        else:
            day = date.fromisoformat(row["first_commit"])
            yield row, checkout(Source(row["language"], name, row["commit"], day, folders)), folders


def draw_copied(listing: Path = _COPIED) -> list[Labelled]:
    drawn, known = [], DuplicateIndex()
    for row, root, folders in copied_projects(listing):
        functions = project_functions(row["source"], row["language"], root, folders)
        drawn += [Labelled(row["half"], s) for s in sample(functions, PER_PROJECT, known)]
    return drawn


def draw_half(half: str) -> list[Specimen]:
    """Draw a half's shorter functions. The test half gains libraries, for enough flagged ones."""
    drawn = [*verified(draw_copied()), *draw_copied(_MORE_COPIED)]
    return [i.specimen for i in drawn if i.group == half and len(i.specimen.unit.text) <= _LONGEST]


def verified(drawn: list[Labelled]) -> list[Labelled]:
    groups = {item.group for item in drawn}
    frozen = {line for line in MANIFEST.read_text().splitlines() if line.split("\t")[0] in groups}
    if changed := frozen ^ {item.manifest_line for item in drawn}:
        raise SystemExit(f"The sample differs from {MANIFEST} in {len(changed)} functions.")
    return drawn


if __name__ == "__main__":
    lines = [item.manifest_line for item in draw_unseen() + draw_copied()]
    MANIFEST.write_text("\n".join(["group\tproject\tdigest", *lines, ""]))
