"""jscpd, PMD CPD and SCANOSS's winnowing beside memlens, on the same sources and the same files.

The first two compare every file with every other, and cannot hold the starter index. So a
language's sources are the files that were copied from, and a seeded sample of the rest.
"""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.copies.accuracy import functions_in, pasted
from benchmarks.copies.corpus import HOME, indexed, kept, starter, unseen
from benchmarks.copies.pasting import KINDS
from benchmarks.copies.tools import Pairs, matched_with_sources, settings
from benchmarks.rates import table
from memlens.base.storage import write_atomically
from memlens.syntax.languages import TITLES
from memlens.syntax.outline import Outliner

_SOURCE_LINES, _UNSEEN_LINES, _EACH = 30_000, 12_000, 30
_TOOLS = HOME / "peers"


def _lay_out(language: str) -> dict[str, Any]:
    """Write sources/, pasted/ and unseen/, and say what is in each pasted file."""
    folder, generator, truth = _TOOLS / language, random.Random(language), {}

    def put(name: str, text: str) -> int:
        write_atomically(folder / name, text.encode())
        return text.count("\n")

    for kind in KINDS:
        own = [c for c in pasted("test") if (c.language, c.kind) == (language, kind)][:_EACH]
        for number, case in enumerate(own):
            name, source = f"pasted/{kind}{number}{case.name}", f"{case.source_text}{case.name}"
            put(name, case.text)
            put(f"sources/{source}", starter().text(case.source_text))
            truth[name] = kind, case.first, case.last
    rest = [file for _, files in indexed("test", language) for file in files]
    room = _SOURCE_LINES
    for file in generator.sample(rest, len(rest)):
        if room > 0 and len(text := starter().text(file.text)) < 200_000:
            room -= put(f"sources/{file.text}pasted{Path(file.path).suffix}", text)
    texts, room = [text for text in unseen("test") if text.language == language], _UNSEEN_LINES
    for number, one in enumerate(generator.sample(texts, len(texts))):
        if room > 0:
            room -= put(f"unseen/{number}{Path(one.path).suffix}", one.text)
    return truth


def _trial(run: Callable[[Path], Pairs], language: str) -> dict[str, float]:
    folder, truth = _TOOLS / language, kept(f"peers/{language}", partial(_lay_out, language))
    started, matched = time.perf_counter(), defaultdict(list)
    for (path, *lines), _ in list(matched_with_sources(run(folder))):
        matched[Path(path).relative_to(folder).as_posix()].append(lines)
    counts: dict[str, float] = defaultdict(int, seconds=time.perf_counter() - started)
    for name, (kind, first, last) in truth.items():
        counts[f"all {kind}"] += 1
        counts[kind] += any(a <= last and first <= b for a, b in matched[name])
    for file in folder.glob("unseen/*"):
        outline = Outliner(file.name).outline(file.read_text())
        own = matched[f"unseen/{file.name}"]
        counts["all unseen"] += len(outline.functions)
        counts["unseen"] += len({f for lines in own for f in functions_in(outline, *lines)})
    return counts


def report() -> Iterator[str]:
    rows = []
    for tool, setting, run in settings():
        trials = [
            kept(f"peers/{tool} {setting} {name}", partial(_trial, run, name)) for name in TITLES
        ]
        total = {key: sum(trial[key] for trial in trials) for key in trials[0]}
        shares = [f"{total[kind] / total[f'all {kind}']:.1%}" for kind in KINDS]
        unseen_matched = f"{total['unseen']} of {total['all unseen']:,}"
        rows.append([tool, setting, *shares, unseen_matched, f"{total['seconds']:.0f} s"])
    yield table(["tool", "setting", *KINDS, "unseen functions matched", "time"], rows)
