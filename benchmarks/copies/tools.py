"""memlens, jscpd, PMD CPD and SCANOSS's winnowing, each run on one folder.

The folder is named after a language. It has `sources/`, and the files to examine in `pasted/` or
`unseen/`. This needs jscpd 5.4.3 (npm), PMD 7.12.0 (conda-forge) and scanoss-winnowing 0.8.0 (pip).
"""

import csv
import json
import os
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks.copies.corpus import HOME, copies, index_of
from memlens.syntax.outline import Outliner

_PMD_NAMES = {"javascript": "ecmascript", "c": "cpp", "csharp": "cs"}
Place = tuple[str, int, int]  # a file, and a first and last line
Pairs = Iterator[tuple[Place, Place]]


def matched_with_sources(pairs: Pairs) -> Pairs:
    """Keep the pairs of an examined place and a source's, and put them in that order."""
    for pair in pairs:
        for place, other in (pair, pair[::-1]):
            if Path(other[0]).parent.name == "sources" != Path(place[0]).parent.name:
                yield place, other


def _memlens(folder: Path) -> Pairs:
    shutil.rmtree(HOME / "peers-index", ignore_errors=True)
    index = index_of("peers-index", [str(folder / "sources")], threads=1)
    for path in folder.glob("[pu]*/*"):
        for copy in copies(Outliner(path.name).outline(path.read_text()), index):
            source, ranges = folder / "sources" / str(copy.source.path), copy.source.ranges
            yield (str(path), *copy.lines), (str(source), ranges[0][0], ranges[-1][1])


def _jscpd(tokens: int, options: list[str], folder: Path) -> Pairs:
    output = folder / "jscpd-report.json"
    output.unlink(missing_ok=True)
    command = ["jscpd", *options, "--max-gap-lines=3", "--skip-local", f"--min-tokens={tokens}"]
    command += ["--min-lines=1", "--mode=weak", "--max-lines=100000", "--max-size=10mb"]
    command += ["--absolute", "--silent", "--reporters=json", f"--output={folder}"]
    # It pairs a fragment with the first that it saw, so the sources go first.
    folders = [str(folder / name) for name in ("sources", "pasted", "unseen")]
    folders = list(filter(os.path.isdir, folders))
    subprocess.run([*command, *folders], check=True, capture_output=True)
    for clone in json.loads(output.read_text())["duplicates"]:
        a, b = (
            (f["name"], f["start"], f["end"]) for f in map(clone.get, ("firstFile", "secondFile"))
        )
        yield a, b


def _pmd(tokens: int, options: list[str], folder: Path) -> Pairs:
    language = _PMD_NAMES.get(folder.name, folder.name)
    command = ["pmd", "cpd", *options]
    command += [f"--minimum-tokens={tokens}", f"--language={language}", f"--dir={folder}"]
    command += ["--format=csv_with_linecount_per_file", "--no-fail-on-error"]
    run = subprocess.run(
        [*command, "--no-fail-on-violation"], capture_output=True, text=True, check=True
    )
    for row in csv.reader(run.stdout.splitlines()):
        triples = zip(row[2::3], row[3::3], row[4::3], strict=False)
        places = [(path, int(at), int(at) + int(lines) - 1) for at, lines, path in triples]
        source = next((place for place in places if "/sources/" in place[0]), None)
        yield from ((place, source) for place in places if source)


def _scanoss(hits: int, folder: Path) -> Pairs:
    """Its server is not public, so a match is this many shared fingerprints within 30 lines."""
    winnowing = import_module("scanoss_winnowing.winnowing").Winnowing(quiet=True)

    def prints(path: Path) -> Iterator[tuple[int, str]]:
        for row in winnowing.wfp_for_contents(path.name, False, path.read_bytes()).splitlines():
            line, _, hashes = row.partition("=")
            yield from ((int(line), own) for own in hashes.split(",") if line.isdigit())

    holders: dict[str, dict[str, int]] = defaultdict(dict)  # a fingerprint's line in each file
    for path in folder.glob("sources/*"):
        for line, own in prints(path):
            holders[own].setdefault(str(path), line)
    for path in folder.glob("[pu]*/*"):
        lines = defaultdict(list)
        for line, own in prints(path):
            for source, source_line in holders.get(own, {}).items():
                lines[source].append((line, source_line))
        for source, found in lines.items():
            for (first, at), (last, _) in zip(found, found[hits - 1 :], strict=False):
                if last - first <= 30:
                    yield (str(path), first, last), (source, at, at + last - first)


def settings() -> Iterator[tuple[str, str, Callable[[Path], Pairs]]]:
    yield "memlens", "", _memlens
    consistent, blind = "--ignore-identifiers", "--ignore-identifiers=blind"
    both = [(20, ""), *((n, own) for own in ("", consistent) for n in (30, 50, 70, 100))]
    more = [(n, blind) for n in (30, 50, 70)] + [(30, f"--similarity={r}") for r in (0.5, 0.6, 0.8)]
    for tool, run, choices in (("jscpd", _jscpd, both + more), ("PMD CPD", _pmd, both)):
        for tokens, option in choices:
            yield tool, f"{tokens} tokens {option}".strip(), partial(run, tokens, option.split())
    for hits in (1, 2, 3, 5):
        yield "SCANOSS", f"{hits} fingerprints", partial(_scanoss, hits)
