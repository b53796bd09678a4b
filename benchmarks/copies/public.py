"""Copies that other people labelled: IR-Plag, and AboutCode's generated files."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from packageurl import PackageURL

from benchmarks.copies.corpus import HOME, index_of, kept, matches, names
from benchmarks.rates import table
from memlens.findings.copies import Copy
from memlens.source.decoding import decode
from memlens.source.git import fetch_files
from memlens.syntax.outline import Outliner

_IR_PLAG = "oscarkarnalim/sourcecodeplagiarismdataset", "f07e95120680b25f78659ed63cd6130fd05b2df8"
_ABOUTCODE = "aboutcode-org/matchcode-tests", "588bdf166a85c798c92fa6bce4748eb59184ff55"


def _checkout(name: str, commit: str, pattern: str) -> Path:
    if not (folder := HOME / commit).exists():
        with tempfile.TemporaryDirectory(dir=HOME) as scratch:
            fetch_files(f"https://github.com/{name}.git", commit, [pattern], Path(scratch, "own"))
            Path(scratch, "own").rename(folder)
    return folder


def _ir_plag() -> dict[str, list[list[bool]]]:
    """Each task's original is indexed, and a file counts if it matches that of its own task."""
    folder, found = _checkout(*_IR_PLAG, "*.zip"), defaultdict(list)
    with ZipFile(folder / "IR-Plag-Dataset.zip") as archive:
        archive.extractall(folder)
    tasks = sorted(folder.glob("**/case-0?"))
    index = index_of("ir-plag", [str(task / "original") for task in tasks])
    for task in tasks:
        (original,) = (path.name for path in (task / "original").glob("*.java"))
        for path in sorted(task.glob("*plagiarized/**/*.java")):
            kind, level = path.relative_to(task).parts[:2]
            own = matches(Outliner(path.name).outline(decode(path.read_bytes())), index)
            hits = [c for c in own if any(s.path == original for s in (c.source, *c.others))]
            found[level if kind == "plagiarized" else "independent"].append(_kinds(hits))
    return found


def _aboutcode() -> list[list[bool]]:
    """Each file imitates one of the 100 packages, which are all indexed."""
    folder = _checkout(*_ABOUTCODE, "/eval/") / "eval"
    purls = [
        row["purl"] for row in json.loads((folder / "popular-purls-npm-top-100.json").read_text())
    ]
    index, rows = index_of("aboutcode", purls), []
    for purl in map(PackageURL.from_string, purls):
        name = "/".join(filter(None, (purl.namespace, purl.name)))
        stem = f"{name}-{purl.version}".replace("@", "-").replace("/", "__")
        text = decode((folder / "generated" / f"pkg-npm__{stem}.js").read_bytes())
        own = sorted(matches(Outliner("a.js").outline(text), index), key=lambda copy: -copy.bits)
        rows.append([*_kinds(own), bool(own) and names(own[0])[0] == name])
    return rows


def _kinds(found: list[Copy]) -> list[bool]:
    """Say whether there is a finding among these matches, and whether there is any."""
    return [any(not match.is_similar for match in found), bool(found)]


def report() -> Iterator[str]:
    levels = sorted(kept("ir-plag-matches", _ir_plag).items())
    rows = [
        [title, *(f"{sum(file[column] for file in files)} of {len(files)}" for _, files in levels)]
        for column, title in enumerate(("A finding", "Or similar"))
    ]
    yield table(["IR-Plag", *(level for level, _ in levels)], rows)
    found, matched, right = map(sum, zip(*kept("aboutcode-matches", _aboutcode), strict=True))
    yield (
        f"AboutCode: {found} of 100 files get a finding, and {matched} any match; "
        f"{right} name the imitated package first.\n"
    )
