"""The popular list: the most used packages of each ecosystem that the starter lacks."""

import csv
from pathlib import Path
from typing import NamedTuple

LIST = Path(__file__).with_name("popular.tsv")
# For estimates: the lines of code in a kilobyte of archive, as in the starter's Debian sources.
_LINES_A_KILOBYTE = 83
# For estimates: a package's download and lines, where the list has no size. Most are far smaller,
# and a few far larger. These are guesses, above the means of the starter's packages.
_USUAL_KILOBYTES = {"pypi": 2_000, "npm": 100}
_USUAL_LINES = {"pypi": 50_000, "npm": 4_000}


class PopularPackage(NamedTuple):
    """A row of the list."""

    ecosystem: str
    rank: int  # within its ecosystem, from 1
    source: str  # the package URL that is fetched
    upstream: str  # the project's own package URL, if the source is Debian's
    kilobytes: int | None  # to download, where that is known
    evidence: str  # that it is much used

    @property
    def likely_kilobytes(self) -> int:
        return self.kilobytes or _USUAL_KILOBYTES[self.ecosystem]

    @property
    def likely_lines(self) -> int:
        if self.kilobytes:
            return self.kilobytes * _LINES_A_KILOBYTE
        return _USUAL_LINES[self.ecosystem]


def popular_packages(count: int | None = None) -> list[PopularPackage]:
    """Give the first `count` of each ecosystem, or all, with the most used of each first."""
    with LIST.open(encoding="utf-8", newline="") as file:
        packages = [
            PopularPackage(
                row["ecosystem"],
                int(row["rank"]),
                row["source"],
                row["upstream"],
                int(row["kilobytes"]) if row["kilobytes"] else None,
                row["evidence"],
            )
            for row in csv.DictReader(file, delimiter="\t")
        ]
    chosen = [package for package in packages if count is None or package.rank <= count]
    return sorted(chosen, key=lambda package: package.rank)
