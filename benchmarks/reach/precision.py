"""Audits against the large index: how many findings are real, and what an audit costs.

    python -m benchmarks.reach.precision FOLDER

writes a sheet for each finding that has no label, for a reader who must not see its score.
"""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.copies.corpus import HOME, kept, starter
from benchmarks.rates import share, table
from benchmarks.reach.large import large
from benchmarks.reach.projects import projects
from benchmarks.real import audits
from benchmarks.real.audits import Found, Project, checkout, found_of, run_audit
from benchmarks.real.labels import label_of
from benchmarks.real.sheets import match_sheet

_LABELS = "../reach/matches.tsv"
# Each has 75,000 to 111,000 lines.
_TIMED = "caddy", "helix", "vite"
_TURNS = 3


def _audit(project: Project) -> dict[str, Any]:
    """Audit a project once. Delete the report to audit it again."""
    if not (path := HOME / "reach" / "large" / f"{project.name}.json").exists():
        run_audit(checkout(project), "today", large().folder, path)
    return dict(json.loads(path.read_text(encoding="utf-8")))


def _copies(project: Project) -> dict[Found, dict[str, Any]]:
    listed = _audit(project)["findings"]
    return {found_of(project, fields): fields for fields in listed if fields["code"] == "copied"}


def _count(project: Project) -> Counter[str]:
    whole = _audit(project)
    counts = Counter(lines=whole["coverage"]["examined_lines"], similar=len(whole["similar"]))
    for found, fields in _copies(project).items():
        if not (label := label_of(found, _LABELS)):
            raise SystemExit(f"{found} has no label. See benchmarks/reach/precision.py.")
        counts.update(["findings", label])
        if fields["match"]["kind"] != "copy":
            counts.update(["rewrites and ports", f"rewritten {label}"])
    return counts


def report() -> Iterator[str]:
    counts = {project.name: _count(project) for project in projects()}
    total = counts["All"] = sum(counts.values(), Counter())
    keys = "lines", "findings", "copy", "idiom", "data", "generated", "similar"
    yield table(["project", *keys], [[name, *(c[k] for k in keys)] for name, c in counts.items()])
    yield (
        f"Real: {share(total['copy'], total['findings'])}. "
        f"Idioms in 100,000 lines: {total['idiom'] / total['lines'] * 100_000:.2f}. "
        f"Rewrites and ports: {total['rewritten copy']} real of {total['rewrites and ports']}.\n"
    )


def _cost(project: Project, index: Path) -> tuple[float, float]:
    """Give the seconds and the peak megabytes of an audit."""
    command = [sys.executable, "-m", "memlens", "audit", "--model=none", f"--index={index}"]
    folder, started = checkout(project), time.perf_counter()
    process = subprocess.Popen(
        [*command, "--format=json"],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1e3


def _measure() -> list[list[str]]:
    rows, folders = [], (starter().folder, large().folder)
    for project in (p for p in audits.projects("tuning") if p.name in _TIMED):
        turns = [[_cost(project, folder) for folder in folders] for _ in range(_TURNS)]
        small, big = (median(seconds for seconds, _ in runs) for runs in zip(*turns, strict=True))
        megabytes = [max(size for _, size in runs) for runs in zip(*turns, strict=True)]
        times = f"{small:.1f} s", f"{big:.1f} s", f"{big / small:.2f}"
        rows.append([project.name, *times, *(f"{size:,.0f} MB" for size in megabytes)])
    return rows


def speed() -> Iterator[str]:
    header = ["project", "starter", "large", "ratio", "starter's memory", "large's memory"]
    yield table(header, kept("reach/speed", _measure))


def write_sheets(folder: Path) -> None:
    """Each sheet's first line is its row of the labels, less the label."""
    folder.mkdir(parents=True, exist_ok=True)
    for project in projects():
        for number, (found, fields) in enumerate(sorted(_copies(project).items())):
            if not label_of(found, _LABELS):
                row, sheet = (
                    "\t".join(map(str, found)),
                    match_sheet(project, found, fields, large()),
                )
                path = folder / f"{project.name}-{number:04}.txt"
                path.write_text(f"{row}\n{sheet}", encoding="utf-8")


if __name__ == "__main__":
    write_sheets(Path(sys.argv[1]))
