"""The time of an audit of about 100,000 lines, in turns with the earlier release's."""

import time
from collections.abc import Iterator
from statistics import median

from benchmarks.copies.corpus import HOME, kept
from benchmarks.rates import table
from benchmarks.real.audits import Project, Version, checkout, projects, run_audit, starter_of

# Each has 75,000 to 111,000 lines. The first has the project's licence header in every file, and
# many copies and declarations.
_PROJECTS = "caddy", "crush", "helix", "vite"
_TURNS = 3
_VERSIONS: tuple[Version, ...] = "release", "today"


def _seconds(project: Project, version: Version) -> float:
    folder, started = checkout(project), time.perf_counter()
    run_audit(folder, version, starter_of(version), HOME / "real/timed.json")
    return time.perf_counter() - started


def _measure() -> list[list[str]]:
    rows = []
    for project in (p for p in (*projects("tuning"), *projects("test")) if p.name in _PROJECTS):
        turns = [[_seconds(project, version) for version in _VERSIONS] for _ in range(_TURNS)]
        earlier, today = map(median, zip(*turns, strict=True))
        rows.append([project.name, f"{earlier:.1f} s", f"{today:.1f} s", f"{today / earlier:.2f}"])
    return rows


def report() -> Iterator[str]:
    yield table(["project", *_VERSIONS, "ratio"], kept("real/speed", _measure))
