"""How fast the index is built and searched, and how that grows with its size."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

from benchmarks.copies.accuracy import pasted
from benchmarks.copies.corpus import HOME, Text, copies, index_of, kept, starter, unseen
from benchmarks.rates import table
from memlens.base.storage import write_atomically
from memlens.detectors.membership.samples.sampling import seeded_rank
from memlens.index.store.reader import Index
from memlens.packages.locations import location_of
from memlens.packages.starter import starter_projects
from memlens.syntax.languages import is_source
from memlens.syntax.outline import Outliner


def _lines(index: Index) -> int:
    return sum(about.lines for about in index.sources.values())


def _audited(lines: int) -> Iterator[Text]:
    for text in sorted(unseen("test"), key=lambda text: seeded_rank(text.project + text.path)):
        if lines > 0:
            lines -= text.text.count("\n")
            yield text


def _command(folder: Path) -> tuple[float, float]:
    """Give the seconds and megabytes of an audit."""
    command = [sys.executable, "-m", "memlens", "audit", "--model=none", "--format=json"]
    started = time.perf_counter()
    process = subprocess.Popen(
        [*command, f"--index={starter().folder}", folder], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1e3


def _searching(index: Index) -> float:
    outlines = [text.outline for text in _audited(100_000)]
    started = time.perf_counter()
    for outline in outlines:
        copies(outline, index)
    return time.perf_counter() - started


def _edits() -> Iterator[float]:
    """Paste a renamed function at the end of a file of 100 to 500 lines: parse, search, license."""
    hosts = {t.language: t for t in _audited(100_000) if 100 < t.text.count("\n") < 500}
    for case in pasted("test")[1::25]:
        host, outliner = hosts[case.language].text, Outliner(case.name)
        copies(outliner.outline(host), starter())
        text = host + "\n".join(case.text.split("\n")[case.first - 1 : case.last])
        started = time.perf_counter()
        copies(outliner.outline(text), starter())
        yield 1e3 * (time.perf_counter() - started)


def _measure() -> list[list[str]]:
    shutil.rmtree(HOME / "tenth", ignore_errors=True)
    sizes = {about.location: about.lines for about in starter().sources.values()}
    sources, room = [], _lines(starter()) // 10
    for source in sorted((project.source for project in starter_projects()), key=seeded_rank):
        if (size := sizes.get(location_of(source), room)) < room:
            sources.append(source)
            room -= size
    started = time.perf_counter()
    tenth = index_of("tenth", sources, threads=1)
    building, parsing = time.perf_counter() - started, 0.0
    for file in (f for n in tenth.sources for f in tenth.files_in(n) if is_source(f.path)):
        text, started = tenth.text(file.text), time.perf_counter()
        Outliner(file.path).outline(text)
        parsing += time.perf_counter() - started
    for number, own in enumerate(_audited(100_000)):
        write_atomically(HOME / "audited" / f"{number}{Path(own.path).suffix}", own.text.encode())
    seconds, megabytes = min(_command(HOME / "audited") for _ in range(3))
    size, edits = sum(file.stat().st_size for file in starter().folder.iterdir()), list(_edits())
    searches = [
        f"{_searching(index):.1f} s in {_lines(index):,} lines" for index in (tenth, starter())
    ]
    return [
        ["Indexing, on one core", f"{_lines(tenth) / building:,.0f} lines a second"],
        ["The same, over parsing alone", f"{building / parsing:.2f} times"],
        ["Size, with the text", f"{size / _lines(starter()):.1f} bytes a line"],
        ["An audit of 100,000 lines", f"{seconds:.1f} s, {megabytes:.0f} MB"],
        ["Its search alone", "; ".join(searches)],
        [
            "From a paste to its match",
            f"median {median(edits):.0f} ms; 90% in {quantiles(edits, n=10)[-1]:.0f} ms",
        ],
    ]


def report() -> Iterator[str]:
    yield table(["what", "result"], kept("speed", _measure))
