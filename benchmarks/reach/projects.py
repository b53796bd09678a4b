"""Real projects that were chosen before anyone read them, and that nothing was tuned on."""

import csv
from pathlib import Path

from benchmarks.real.audits import Project


def projects() -> list[Project]:
    with Path(__file__).with_name("projects.tsv").open(encoding="utf-8") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    return [Project._make(row) for row in rows]
