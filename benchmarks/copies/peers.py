"""jscpd, PMD CPD and SCANOSS's winnowing beside memlens, on the same sources and the same files.

The first two compare every file with every other, and cannot hold the starter index. So a
language's sources are the files that were copied from, and a seeded sample of the rest.

It needs jscpd 5.4.3 (npm), PMD 7.12.0 (conda-forge) and scanoss-winnowing 0.8.0 (pip).
"""

import csv
import json
import random
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.copies.accuracy import functions_in, pasted
from benchmarks.copies.corpus import HOME, copies, index_of, indexed, kept, starter, unseen
from benchmarks.copies.pasting import KINDS
from benchmarks.rates import table
from memlens.base.storage import write_atomically
from memlens.syntax.languages import TITLES
from memlens.syntax.outline import Outliner

_SOURCE_LINES, _UNSEEN_LINES, _EACH = 30_000, 12_000, 30
_TOOLS = HOME / "peers"
_PMD_NAMES = {"javascript": "ecmascript", "c": "cpp", "csharp": "cs"}
_Place = tuple[str, int, int]  # a file under the language's folder, and a first and last line
_Pairs = Iterator[tuple[_Place, _Place]]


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


def _memlens(folder: Path) -> _Pairs:
    shutil.rmtree(HOME / "peers-index", ignore_errors=True)
    index = index_of("peers-index", [str(folder / "sources")], threads=1)
    for path in folder.glob("[pu]*/*"):
        for copy in copies(Outliner(path.name).outline(path.read_text()), index):
            yield (str(path), *copy.lines), (str(folder / "sources/any"), 0, 0)


def _jscpd(tokens: int, options: list[str], folder: Path) -> _Pairs:
    output = _TOOLS / "jscpd-report.json"
    output.unlink(missing_ok=True)
    command = ["jscpd", *options, "--max-gap-lines=3", "--skip-local", f"--min-tokens={tokens}"]
    command += ["--min-lines=1", "--mode=weak", "--max-lines=100000", "--max-size=10mb"]
    command += ["--absolute", "--silent", "--reporters=json", f"--output={_TOOLS}"]
    # It pairs a fragment with the first that it saw, so the sources go first.
    folders = [str(folder / name) for name in ("sources", "pasted", "unseen")]
    subprocess.run([*command, *folders], check=True, capture_output=True)
    for clone in json.loads(output.read_text())["duplicates"]:
        a, b = (
            (f["name"], f["start"], f["end"]) for f in map(clone.get, ("firstFile", "secondFile"))
        )
        yield a, b


def _pmd(tokens: int, options: list[str], folder: Path) -> _Pairs:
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


def _scanoss(hits: int, folder: Path) -> _Pairs:
    """Its server is not public, so a match is this many shared fingerprints within 30 lines."""
    winnowing = import_module("scanoss_winnowing.winnowing").Winnowing(quiet=True)

    def prints(path: Path) -> Iterator[tuple[int, str]]:
        for row in winnowing.wfp_for_contents(path.name, False, path.read_bytes()).splitlines():
            line, _, hashes = row.partition("=")
            yield from ((int(line), own) for own in hashes.split(",") if line.isdigit())

    holders = defaultdict(set)
    for path in folder.glob("sources/*"):
        for _, own in prints(path):
            holders[own].add(str(path))
    for path in folder.glob("[pu]*/*"):
        lines = defaultdict(list)
        for line, own in prints(path):
            for source in holders.get(own, ()):
                lines[source].append(line)
        for source, found in lines.items():
            for first, last in zip(found, found[hits - 1 :], strict=False):
                if last - first <= 30:
                    yield (str(path), first, last), (source, 0, 0)


def _settings() -> Iterator[tuple[str, str, Callable[[Path], _Pairs]]]:
    yield "memlens", "", _memlens
    consistent, blind = "--ignore-identifiers", "--ignore-identifiers=blind"
    both = [(20, ""), *((n, own) for own in ("", consistent) for n in (30, 50, 70))]
    more = [(n, blind) for n in (30, 50, 70)] + [(30, f"--similarity={r}") for r in (0.5, 0.6, 0.8)]
    for tool, run, settings in (("jscpd", _jscpd, both + more), ("PMD CPD", _pmd, both)):
        for tokens, option in settings:
            yield tool, f"{tokens} tokens {option}".strip(), partial(run, tokens, option.split())
    for hits in (1, 2, 3):
        yield "SCANOSS", f"{hits} fingerprints", partial(_scanoss, hits)


def _trial(run: Callable[[Path], _Pairs], language: str) -> dict[str, float]:
    folder, truth = _TOOLS / language, kept(f"peers/{language}", partial(_lay_out, language))
    started, matched = time.perf_counter(), defaultdict(list)
    for pair in list(run(folder)):
        for (path, *lines), (other, *_) in (pair, pair[::-1]):
            if Path(other).parent.name == "sources":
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
    for tool, setting, run in _settings():
        trials = [
            kept(f"peers/{tool} {setting} {name}", partial(_trial, run, name)) for name in TITLES
        ]
        total = {key: sum(trial[key] for trial in trials) for key in trials[0]}
        shares = [f"{total[kind] / total[f'all {kind}']:.1%}" for kind in KINDS]
        unseen_matched = f"{total['unseen']} of {total['all unseen']:,}"
        rows.append([tool, setting, *shares, unseen_matched, f"{total['seconds']:.0f} s"])
    yield table(["tool", "setting", *KINDS, "unseen functions matched", "time"], rows)
