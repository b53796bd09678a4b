"""The large index: the starter, and some of Debian's largest sources. Building it resumes."""

import json
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import quote

import psutil

from benchmarks.copies.corpus import HOME, starter
from benchmarks.rates import table
from memlens.index.build import building
from memlens.index.store.reader import Index
from memlens.index.store.writer import writing
from memlens.packages.locations import location_of

# Sources are added in this order until there are enough lines.
_LINES = 150_000_000
_ARCHIVES = """
    android-platform-frameworks-base_10.0.0+r36.orig.tar.xz
    mono_6.8.0.105+dfsg.orig.tar.xz
    linux_6.1.176.orig.tar.xz
    llvm-toolchain-19_19.1.7.orig.tar.xz
    mariadb_10.11.18.orig.tar.gz
    webkit2gtk_2.50.6.orig.tar.xz
    erlang_25.2.3+dfsg.orig.tar.xz
    boost1.81_1.81.0.orig.tar.xz
    openjdk-17_17.0.19+10.orig.tar.xz
    libreoffice_7.4.7.orig.tar.xz
    paraview_5.11.0+dfsg.orig.tar.xz
    scummvm_2.7.0+dfsg.orig.tar.xz
    trilinos_13.2.0.orig.tar.gz
    rustc-web_1.85.0+dfsg3.orig.tar.xz
""".split()  # noqa: SIM905
_FOLDER = HOME / "large"
# A line for each added source: its name, lines, new lines, CPU seconds and bytes.
_LOG = HOME / "large.jsonl"


def _source(archive: str) -> str:
    name, version = archive.partition(".orig.")[0].split("_")
    return f"pkg:deb/debian/{name}@{quote(version)}?file_name={quote(archive)}"


def lines_of(index: Index) -> int:
    return sum(metadata.lines for metadata in index.sources.values())


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())


def _cpu_seconds() -> float:
    """Of this process, and of the workers that it has waited for."""
    times = psutil.Process().cpu_times()
    return times.user + times.system + times.children_user + times.children_system


@cache
def large() -> Index:
    if not _FOLDER.exists():
        shutil.copytree(
            starter().folder, draft := _FOLDER.with_suffix(".draft"), dirs_exist_ok=True
        )
        draft.rename(_FOLDER)
    for source in map(_source, _ARCHIVES):
        index = Index(_FOLDER)
        if lines_of(index) >= _LINES:
            return index
        if all(metadata.location != location_of(source) for metadata in index.sources.values()):
            _add(source)
    return Index(_FOLDER)


def _add(source: str) -> None:
    with writing(_FOLDER) as writer:
        writer.check()  # which is paid once for a command, and not for each source
        seconds, size = _cpu_seconds(), size_of(_FOLDER)
        with building.workers() as pool:
            (outcome,) = building.add_sources(writer, [source], pool)
    if not outcome.about:
        print(f"Left out {outcome.location}. {outcome.error}", flush=True)
        return
    counts = outcome.about.lines, outcome.new_lines, _cpu_seconds() - seconds
    with _LOG.open("a") as log:
        print(json.dumps([outcome.about.title, *counts, size_of(_FOLDER) - size]), file=log)


def report() -> Iterator[str]:
    """Give what each source cost. Rates count only new lines: a file that is there costs little."""
    index = large()
    added = [json.loads(line) for line in _LOG.read_text().splitlines()]
    added.append(["All", *(sum(row[column] for row in added) for column in range(1, 5))])
    rows = [
        [name, f"{lines:,}", f"{new:,}", f"{new / seconds:,.0f}", f"{size / new:.1f}"]
        for name, lines, new, seconds, size in added
    ]
    yield table(["source", "lines", "new lines", "a CPU second", "bytes each"], rows)
    lines, size = lines_of(index), size_of(_FOLDER)
    yield f"{len(index.sources)} sources, {lines:,} lines, {size / lines:.1f} bytes a line."
