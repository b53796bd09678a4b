"""Licence reading on the labelled files of ScanCode's own tests, beside ScanCode itself.

It takes the files in a language that memlens reads. Each is read twice: alone, to see whether its
licence is named rightly, and beside an MIT licence file, to see whether a restricted one passes.
"""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from benchmarks.copies.corpus import HOME, Half, kept
from benchmarks.rates import share, table
from memlens.base.errors import Unscorable
from memlens.config.settings import Licences
from memlens.detectors.membership.samples.sampling import seeded_rank
from memlens.licences.catalog import spdx_id, standard_text
from memlens.licences.expressions import choices, families, joined, licences_in
from memlens.licences.licence import CONFLICTING, UNKNOWN
from memlens.licences.obligations import category, is_permissive
from memlens.licences.policy import Policy
from memlens.licences.reader import FileReader
from memlens.licences.tree import SourceTree
from memlens.source.decoding import read_source
from memlens.source.git import fetch_files
from memlens.syntax.languages import detect_language

_REPOSITORY = "https://github.com/aboutcode-org/scancode-toolkit"
_COMMIT = "bc787214ed21f313be84a1e6a571051cdfdd4003"
_FOLDER = "tests/licensedcode/data/datadriven"
_PEER = "scancode-toolkit==32.5.0"
# These run in ScanCode's own environment, since it needs 475 MB of other packages.
_IDS = """
import json
from licensedcode.models import load_licenses
print(json.dumps({k: l.spdx_license_key for k, l in load_licenses(with_deprecated=True).items()}))
"""
_SCAN = """
import json, sys, time
from scancode.api import get_licenses
paths = json.load(sys.stdin)
began = time.perf_counter()
get_licenses(paths[0])
loaded = time.perf_counter()
found = [get_licenses(path)["detected_license_expression_spdx"] for path in paths]
print(json.dumps([found, loaded - began, time.perf_counter() - loaded]))
"""


class Case(NamedTuple):
    """A file, and the licence that ScanCode's authors gave it."""

    path: Path
    text: str
    label: str


def _peer(program: str, given: object = None) -> Any:
    environment = HOME / "scancode"
    python = environment / "bin" / "python"
    if not (environment / "bin" / "scancode").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        packages = _PEER, "pluggy==1.6.0"  # it does not start with a later pluggy
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    answer = subprocess.check_output([python, "-c", program], input=json.dumps(given).encode())
    return json.loads(answer)


def cases(half: Half) -> list[Case]:
    root = HOME / "scancode-tests"
    if not root.exists():
        fetch_files(_REPOSITORY, _COMMIT, [f"/{_FOLDER}/"], root)
    top = root / _FOLDER
    paths = (p for p in top.rglob("*") if detect_language(p.name, "") and p.is_file())
    ordered = sorted(paths, key=lambda path: seeded_rank(path.relative_to(top).as_posix()))
    found = []
    for path in ordered[half == "test" :: 2]:
        labels = path.with_name(f"{path.name}.yml")
        fields = yaml.safe_load(labels.read_text("utf-8")) if labels.exists() else None
        if fields and (expressions := fields.get("license_expressions")):
            try:
                found.append(Case(path, read_source(path), _label(expressions)))
            except Unscorable:
                continue
    return found


@cache
def _spdx_ids() -> dict[str, str | None]:
    return dict(kept("scancode-ids", lambda: _peer(_IDS)))


def _label(expressions: list[str]) -> str:
    def spelled(word: str) -> str:
        if word in ("(", ")") or word.upper() in ("AND", "OR", "WITH"):
            return word.upper()
        name = _spdx_ids().get(word) or f"LicenseRef-scancode-{word}"
        return spdx_id(name) or name

    words = (e.replace("(", " ( ").replace(")", " ) ").split() for e in expressions)
    return _absorbed([" ".join(map(spelled, expression)) for expression in words])


def _absorbed(expressions: list[str]) -> str:
    """Join a file's labels. The text of one side of a choice does not take the choice away."""
    offered = {name for e in expressions if " OR " in e for name in licences_in(e)}
    return joined("AND", (expression for expression in expressions if expression not in offered))


def _names(expression: str | None) -> set[str]:
    """List the licences and exceptions of an expression, for comparing it with a label.

    A label lists all that ScanCode sees, so these are left out on both sides: what is no licence,
    such as "see LICENSE" or a disclaimer, and a GNU licence without a version beside one with.
    """
    if expression in (None, UNKNOWN, CONFLICTING):
        return set()
    names = {n for way in choices(expression or "") for name in way for n in name.split(" WITH ")}
    names = {spdx_id(name) or name for name in names}
    names = {name for name in names if category(name) not in ("Unstated License", "CLA")}
    for bare in ("GPL-1.0-or-later", "LGPL-2.0-or-later"):
        if any(families(name) == families(bare) for name in names - {bare}):
            names.discard(bare)
    return names


def _is_restricted(label: str) -> bool:
    """Whether every choice that it offers has a licence that is not permissive."""
    ways = ([name for name in way if _names(name)] for way in choices(label))
    return not any(all(map(is_permissive, way)) for way in ways)


def read(case: Case, licence_file: str | None = None) -> str:
    """Give the licence of all of a file's lines."""
    files = {"LICENSE": licence_file} if licence_file else {}
    language = detect_language(case.path.name, "")
    assert language
    tree = SourceTree(files, files.__getitem__)
    reader = FileReader(tree, case.path.name, case.text, language.name)
    return reader.licence(1, case.text.count("\n") + 1).expression


def _row(name: str, every: list[Case], found: list[Any], allowed: list[bool]) -> list[Any]:
    right = [_names(ours) == _names(case.label) for case, ours in zip(every, found, strict=True)]
    unnamed = sum(not is_right and not _names(f) for is_right, f in zip(right, found, strict=True))
    passed = [ok for case, ok in zip(every, allowed, strict=True) if _is_restricted(case.label)]
    counts = sum(right), unnamed, len(every) - sum(right) - unnamed
    return [name, *(share(n, len(every)) for n in counts), f"{sum(passed)} of {len(passed)}"]


def report(half: Half) -> Iterator[str]:
    every, policy = cases(half), Policy(Licences())
    began = time.perf_counter()
    read(every[0])
    loaded = time.perf_counter()
    found = [read(case) for case in every]
    times = loaded - began, time.perf_counter() - loaded
    allowed = [policy.rule(read(case, standard_text("MIT")), None).is_allowed for case in every]
    ours = [*_row("memlens", every, found, allowed), *(f"{t:.2f} s" for t in times)]
    paths = [str(case.path) for case in every]
    found, *peer_times = kept(f"scancode-{half}", lambda: _peer(_SCAN, paths))
    found = [e and _absorbed(re.split(r" AND (?![^()]*\))", e)) for e in found]
    # Where ScanCode names nothing, its user would take the project's licence.
    allowed = [not expression or not _is_restricted(expression) for expression in found]
    theirs = [*_row(_PEER, every, found, allowed), *(f"{t:.2f} s" for t in peer_times)]
    columns = "right", "unknown", "wrong", "restricted, and allowed", "first file", "all files"
    yield table([f"{len(every)} files", *columns], [ours, theirs])
