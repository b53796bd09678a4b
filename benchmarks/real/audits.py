"""The real projects, and their audits by today's code and by an earlier release."""

import csv
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, NamedTuple

from benchmarks.copies.corpus import HOME, Half, starter
from memlens.source.git import git

# The last release that reported every match. Its real copies are the ones to keep.
RELEASE = "16e1826"
# It needs these, which today's code does not.
_RELEASE_NEEDS = "pyaskalono==0.2.0", "spdx==2.5.1"
Version = Literal["today", "release"]
_FOLDER = HOME / "real"


class Project(NamedTuple):
    name: str
    half: Half
    repository: str  # on GitHub
    commit: str


class Found(NamedTuple):
    """A finding, as far as a label tells it from others."""

    project: str
    path: str
    first: int
    last: int
    source: str
    source_path: str


def projects(half: Half) -> list[Project]:
    with Path(__file__).with_name("projects.tsv").open(encoding="utf-8") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    return [Project._make(row) for row in rows if row[1] == half]


def checkout(project: Project) -> Path:
    if not (target := _FOLDER / "projects" / project.name).exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_FOLDER) as scratch:
            git(Path(scratch), "init", "--quiet", "draft")
            draft = Path(scratch, "draft")
            git(draft, "remote", "add", "origin", f"https://github.com/{project.repository}.git")
            # With its history: the git authors bear on whose a copyright line is.
            git(draft, "fetch", "--quiet", "origin", project.commit)
            git(draft, "checkout", "--quiet", "FETCH_HEAD")
            draft.rename(target)
    return target


def run_audit(folder: Path, version: Version, index: Path, output: Path) -> None:
    """Audit a folder from the command line, with no model."""
    options = "--model=none", "--format=json", f"--index={index}", f"--output={output}"
    output.parent.mkdir(parents=True, exist_ok=True)
    _run(folder, version, "audit", *options)


@cache
def starter_of(version: Version) -> Path:
    """Give the starter index in the format that a version reads."""
    if version == "today":
        return starter().folder
    if not (folder := _FOLDER / f"starter-{RELEASE}").exists():
        draft = folder.with_suffix(".draft")
        _run(Path.cwd(), version, "index", "add", "--starter", f"--index={draft}")
        draft.rename(folder)
    return folder


def _run(folder: Path, version: Version, *arguments: str) -> None:
    older = {"PYTHONPATH": str(_release() / "server")} if version == "release" else {}
    command = sys.executable, "-m", "memlens", *arguments
    subprocess.run(command, cwd=folder, env=os.environ | older, check=True, capture_output=True)


@cache
def report(project: Project, version: Version) -> dict[str, Any]:
    """Audit a project against the starter, once. Delete the report to audit it again."""
    if not (path := _FOLDER / version / f"{project.name}.json").exists():
        run_audit(checkout(project), version, starter_of(version), path)
    return dict(json.loads(path.read_text(encoding="utf-8")))


def findings(project: Project, version: Version, code: str) -> dict[Found, dict[str, Any]]:
    """Give the findings of one code, settled or not, each with its fields."""
    whole = report(project, version)
    listed = whole.get("similar", []) if code == "similar" else whole["findings"]
    return {found_of(project, fields): fields for fields in listed if fields["code"] == code}


def found_of(project: Project, fields: dict[str, Any]) -> Found:
    source, lines = fields["source"], (fields["start_line"], fields["end_line"])
    # The labels know a project that came from Debian by the name of Debian's package.
    is_from_debian = source.get("purl") and source.get("found_in")
    name = source["found_in"].split()[0] if is_from_debian else source["name"]
    return Found(project.name, fields["path"], *lines, name or "", source["path"] or "")


@cache
def _release() -> Path:
    if not (target := _FOLDER / RELEASE).exists():
        draft = target.with_suffix(".draft")
        archive = git(Path(__file__).parents[2], "archive", RELEASE)
        with tarfile.open(fileobj=BytesIO(archive)) as tar:
            tar.extractall(draft, filter="data")
        install = sys.executable, "-m", "pip", "install", "--quiet", f"--target={draft / 'server'}"
        subprocess.run([*install, *_RELEASE_NEEDS], check=True)
        draft.rename(target)
    return target
