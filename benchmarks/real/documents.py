"""Whether a real project's documents are valid, and the same from another checkout."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import validators
from benchmarks.real.audits import checkout, projects, starter_of

_PROJECT = "caddy"
_OF_ONE_RUN = re.compile(r'"(?:created|documentNamespace|timestamp|serialNumber)": "[^"]*"')
_VALIDATORS = {
    "spdx": validators.spdx_faults,
    "cyclonedx": validators.cyclonedx_faults,
    "sarif": validators.sarif_faults,
}


def report() -> Iterator[str]:
    (project,) = (p for p in (*projects("test"), *projects("tuning")) if p.name == _PROJECT)
    first = checkout(project)
    yield "| Format | Entries | Faults | The same from another checkout |"
    yield "| --- | --- | --- | --- |"
    with tempfile.TemporaryDirectory() as scratch:
        second = _copy_with_other_times(first, Path(scratch, "elsewhere"))
        for form in ("spdx", "cyclonedx", "notices", "sarif"):
            text = _audit(first, form, start=first)
            faults = len(_VALIDATORS[form](text)) if form in _VALIDATORS else "no validator"
            same = "it names its checkout"
            if form != "sarif":
                other = _audit(second, form, start=Path(scratch))
                same = "yes" if _OF_ONE_RUN.sub("", text) == _OF_ONE_RUN.sub("", other) else "no"
            yield f"| `{form}` | {_entries(form, text)} | {faults} | {same} |"


def _copy_with_other_times(folder: Path, target: Path) -> Path:
    shutil.copytree(folder, target, symlinks=True)
    chance = random.Random(0)
    for file in sorted(target.rglob("*")):
        seconds = chance.uniform(1e9, 1.5e9)
        os.utime(file, (seconds, seconds), follow_symlinks=False)
    return target


def _audit(folder: Path, form: str, start: Path) -> str:
    options = "--model=none", f"--format={form}", f"--index={starter_of('today')}"
    command = sys.executable, "-m", "memlens", "audit", os.path.relpath(folder, start), *options
    return subprocess.run(command, cwd=start, check=True, capture_output=True).stdout.decode()


def _entries(form: str, text: str) -> str:
    if form == "notices":
        return f"{len(re.findall('^Used in: ', text, re.MULTILINE))} sources"
    document = json.loads(text)
    if form == "sarif":
        return f"{len(document['runs'][0]['results'])} results"
    if form == "spdx":
        return f"{len(document['packages']) - 1} sources, {len(document['snippets'])} snippets"
    places = sum(len(one["evidence"]["occurrences"]) for one in document["components"])
    return f"{len(document['components'])} sources, {places} occurrences"
