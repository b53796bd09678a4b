"""jscpd, PMD CPD and SCANOSS's winnowing beside memlens, on two real projects.

The first two cannot hold the starter. So every tool is given the files that any labelled match is
with, and a seeded sample of the language's other files. A tool's recall is of the labelled copies.
It is compared at its setting with the fewest findings that has memlens's recall, or else its best.
"""

import random
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.copies.corpus import HOME, indexed, kept, starter
from benchmarks.copies.tools import Pairs, Place, matched_with_sources, settings
from benchmarks.rates import share, table
from benchmarks.real.audits import Found, checkout, projects
from benchmarks.real.labels import MATCHES, PEERS, label_of, labels, shared_lines
from memlens.base.storage import write_atomically
from memlens.source.decoding import read_source

_PROJECTS = {"libarchive": ("c", (".c", ".h")), "quic-go": ("go", (".go",))}
_SOURCE_LINES = 300_000
_MAX_FILE_CHARACTERS = 200_000
# A file with more numbers in lists is given to no tool, since PMD does not finish on long tables.
_MAX_TABLE_ENTRIES = 1_500
_TABLE_ENTRY = re.compile(r"\b\d\w*\s*,")
# Of a tool's findings that are on no labelled copy, this many are labelled.
_SAMPLE = 50


class Reported(NamedTuple):
    """Lines that a tool reports, with the source's place that has most of them."""

    found: Found
    source: Place


class Trial(NamedTuple):
    setting: str
    reported: list[Reported]
    recall: int  # of the labelled copies


def _lay_out(name: str) -> dict[str, str]:
    """Write sources/ and unseen/, and give each examined file's path in its project."""
    (language, suffixes), index = _PROJECTS[name], starter()
    folder, root = (
        HOME / "real/peers" / language,
        next(checkout(project) for project in projects("test") if project.name == name),
    )
    wanted = {found.source_path for found in _labelled(name)}
    files = [f for n in index.sources for path in wanted for f in index.files_in(n, path)]
    rest = [f for half in ("tuning", "test") for _, own in indexed(half, language) for f in own]
    room = _SOURCE_LINES
    for file in random.Random(name).sample(rest, len(rest)):
        if room > 0 and len(text := file.read()) < _MAX_FILE_CHARACTERS:
            room -= text.count("\n")
            files.append(file)
    for file in (f for f in files if f.path.endswith(suffixes) and not _has_tables(f.read())):
        write_atomically(
            folder / f"sources/{file.text}{Path(file.path).suffix}", file.read().encode()
        )
    paths = {}
    for number, path in enumerate(sorted(p for p in root.rglob("*") if p.suffix in suffixes)):
        if not _has_tables(text := read_source(path)):
            write_atomically(folder / f"unseen/{number}{path.suffix}", text.encode())
            paths[f"{number}{path.suffix}"] = path.relative_to(root).as_posix()
    return paths


def _has_tables(text: str) -> bool:
    return len(_TABLE_ENTRY.findall(text)) > _MAX_TABLE_ENTRIES


def _labelled(name: str, label: str | None = None) -> list[Found]:
    in_files = (own for (project, _), own in labels(MATCHES).items() if project == name)
    return [found for own in in_files for found in own if label in (None, own[found])]


def _real_copies() -> list[Found]:
    """List the labelled copies. Of two that overlap, as two releases' findings do, one counts."""
    real: list[Found] = []
    for name in _PROJECTS:
        paths = set(kept(f"real/peers/{name}", partial(_lay_out, name)).values())
        for found in _labelled(name, "copy"):
            if found.path in paths and not any(shared_lines(found, f) for f in real):
                real.append(found)
    return real


def _run(run: Callable[[Path], Pairs], name: str) -> list[tuple[Place, Place]]:
    """Give a tool's findings. Those that overlap are one, as they would be to a reviewer."""
    paths = kept(f"real/peers/{name}", partial(_lay_out, name))
    joined: list[tuple[Place, Place]] = []
    pairs = matched_with_sources(run(HOME / "real/peers" / _PROJECTS[name][0]))
    for (file, first, last), source in sorted(pairs):
        path = paths[Path(file).name]
        if joined and joined[-1][0][0] == path and first <= joined[-1][0][2]:
            (_, first, end), other = joined.pop()
            last, source = max(last, end), max(source, other, key=lambda s: s[2] - s[1])
        joined.append(((path, first, last), source))
    return joined


def _trial(tool: str, setting: str, run: Callable[[Path], Pairs]) -> Trial:
    reported = [
        Reported(Found(name, path, first, last, "", Path(source[0]).name), tuple(source))
        for name in _PROJECTS
        for (path, first, last), source in kept(
            f"real/peers/{tool} {setting} {name}", partial(_run, run, name)
        )
    ]
    recall = sum(any(shared_lines(c, r.found) for r in reported) for c in _real_copies())
    return Trial(setting, reported, recall)


def compared() -> dict[str, Trial]:
    """Choose each tool's setting."""
    trials: dict[str, list[Trial]] = {}
    for tool, setting, run in settings():
        # These are too slow on this many lines.
        if "--similarity" not in setting and (tool, setting) != ("PMD CPD", "20 tokens"):
            trials.setdefault(tool, []).append(_trial(tool, setting, run))
    wanted = trials["memlens"][0].recall
    return {
        tool: min(own, key=lambda trial: (-min(trial.recall, wanted), len(trial.reported)))
        for tool, own in trials.items()
    }


def others(trial: Trial) -> tuple[int, list[Reported]]:
    """Count the findings that are on no labelled copy, and give a seeded sample of them."""
    real = _real_copies()
    rest = [r for r in trial.reported if not any(shared_lines(r.found, copy) for copy in real)]
    return len(rest), random.Random(0).sample(rest, min(len(rest), _SAMPLE))


def report() -> Iterator[str]:
    rows, copies = [], len(_real_copies())
    for tool, trial in compared().items():
        count, sample = others(trial)
        found = [label_of(reported.found, PEERS) for reported in sample]
        if None in found:
            raise SystemExit(f"Findings of {tool} have no label. See benchmarks/real/sheets.py.")
        scale, total = count / max(len(sample), 1), len(trial.reported)
        idioms, new = f"{scale * found.count('idiom') / total:.0%}", scale * found.count("copy")
        rows.append([tool, trial.setting, share(trial.recall, copies), total, idioms, round(new)])
    yield table(["tool", "setting", "recall", "findings", "idioms", "other real copies"], rows)
    yield f"There are {copies} labelled copies.\n"
