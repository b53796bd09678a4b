"""Real projects in the languages that have no grammar, to count tables on, tune on, or test on."""

import csv
import math
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.copies.corpus import HOME, Text
from memlens.base.errors import MemlensError
from memlens.detectors.membership.samples.sampling import seeded_rank
from memlens.source.decoding import read_source
from memlens.source.git import git
from memlens.source.vendoring import vendored
from memlens.syntax.grammarless import ROWS
from memlens.syntax.languages import indexed_language

FOLDER = HOME / "languages"
# The language of a collection of samples, each from a project of its own, in every language.
SAMPLES = "*"


class Project(NamedTuple):
    language: str
    use: str  # "counted", "tuning" or "test"
    repository: str  # on GitHub
    commit: str

    @property
    def name(self) -> str:
        return self.repository.partition("/")[2]


def projects(use: str) -> list[Project]:
    with Path(__file__).with_name("languages.tsv").open(encoding="utf-8") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    return [Project._make(row) for row in rows if row[1] == use]


def checkout(project: Project) -> Path:
    """Fetch the files that may be in a project's language, once."""
    if (target := FOLDER / "projects" / project.name).exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    rows = ROWS.values() if project.language == SAMPLES else [ROWS[project.language]]
    extensions = [own for row in rows for own in row.extensions.split()]
    patterns = [f"*{spelt}" for own in extensions for spelt in (own, own.upper())]
    if project.language in ("shell", "perl"):
        patterns = ["*", "!*.*", *patterns]  # scripts often have no extension
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        git(Path(scratch), "init", "--quiet", "draft")
        draft = Path(scratch, "draft")
        git(draft, "remote", "add", "origin", f"https://github.com/{project.repository}.git")
        git(draft, "sparse-checkout", "set", "--no-cone", *patterns)
        git(draft, "fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", project.commit)
        git(draft, "checkout", "--quiet", "FETCH_HEAD")
        shutil.rmtree(draft / ".git")
        draft.rename(target)
    return target


@cache
def texts(project: Project, most_lines: float = math.inf) -> list[Text]:
    """Read a project's own files in its language, in a seeded order, until there are enough."""
    root, found = checkout(project), []
    for name in sorted((p.relative_to(root).as_posix() for p in root.rglob("*")), key=seeded_rank):
        if most_lines <= 0:
            break
        path = root / name
        if not path.is_file() or path.is_symlink() or vendored(name):
            continue
        try:
            text = read_source(path)
        except MemlensError:
            continue
        language = indexed_language(path.name, text.encode())
        if language in ROWS and project.language in (language, SAMPLES):
            found.append(Text(project.name, language, name, text))
            most_lines -= text.count("\n")
    return found
