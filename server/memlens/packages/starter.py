"""The starter list: widely copied projects, at pinned versions."""

import csv
from pathlib import Path
from typing import NamedTuple

LINES = 21_000_000  # roughly, for estimates
_LIST = Path(__file__).with_name("starter.tsv")


class Project(NamedTuple):
    language: str
    source: str
    upstream: str  # the project's own package URL, if the source is Debian's and that is known
    kilobytes: int  # to download
    evidence: str  # that it is copied


def starter_projects() -> list[Project]:
    with _LIST.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [
            Project(r["language"], r["source"], r["upstream"], int(r["kilobytes"]), r["evidence"])
            for r in rows
        ]
