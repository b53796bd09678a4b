"""Copies that the unseen projects declare in comments, and those projects without the comments.

cited.tsv is model-labelled, from the comments alone and before the lists were consulted. It has
every place found whose comments say that code was copied, adapted, derived or ported from a named
project, and one row for each vendored file or folder. None is left out for being short, minified
or in a test. Left out are: Stack Overflow, blogs and specifications; "inspired by", "loosely based
on" and bare links; a copyright line that names no project; word lists and generated code; and the
project's own code.
"""

import csv
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from memlens.source.manifests import project_key
from memlens.syntax.languages import is_source

# The comments before a file's first code, in a language that writes them as C does.
_HEADER = re.compile(r"(?:\s*(?:/\*.*?\*/|//[^\n]*))*", re.DOTALL)
# What a line must keep, so that the comment that it is part of still opens and closes.
_DELIMITERS = re.compile(r'^\s*/\*|\*/\s*$|"""')


class Citation(NamedTuple):
    """A declared copy: a row of cited.tsv."""

    project: str
    path: str  # a file, or a vendored folder
    first: str  # line of the code; empty for a folder
    last: str
    comments: str  # to remove: `header`, `LINE` or `FIRST-LAST`; in a folder, `FILE:FIRST-LAST`
    origin: str  # as the comment names it
    kind: str  # copied, adapted or ported, as the comment says
    list: str  # starter, popular, or empty if neither has the origin
    entries: str  # the origin's package URLs on those lists, without their versions
    names: str  # under which a finding counts as naming the origin

    @property
    def place(self) -> str:
        return f"{self.project}/{self.path}" + (f":{self.first}" if self.first else "")

    def covers(self, path: Path, first: int, last: int) -> bool:
        """Say whether these lines of a file, relative to the project, overlap the copy."""
        if not self.first:
            return path.is_relative_to(self.path)
        return path == Path(self.path) and first <= int(self.last) and int(self.first) <= last

    def is_named(self, name: str) -> bool:
        return project_key(name) in map(project_key, self.names.split())


def citations() -> list[Citation]:
    with Path(__file__).with_name("cited.tsv").open(encoding="utf-8", newline="") as file:
        return [Citation(**row) for row in csv.DictReader(file, delimiter="\t")]


def copy_uncited(checkout: Path, target: Path, cited: Iterable[Citation]) -> list[Path]:
    """Copy a whole project, with its citing comments emptied. Give the files that have copies."""
    shutil.copytree(checkout, target, symlinks=True)
    files = set()
    for citation in cited:
        for file in _files(target / citation.path):
            files.add(file)
            text = file.read_bytes().decode(errors="surrogateescape").removeprefix("\ufeff")
            for comment in citation.comments.split():
                name, _, lines = comment.rpartition(":")
                if name in ("", file.name):
                    text = _without_header(text) if lines == "header" else _without(text, lines)
            file.write_bytes(text.encode(errors="surrogateescape"))
    return sorted(files)


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    else:
        yield from (file for file in path.rglob("*") if file.is_file() and is_source(file.name))


def _without_header(text: str) -> str:
    return _HEADER.sub(lambda header: "\n" * header[0].count("\n"), text, count=1)


def _without(text: str, span: str) -> str:
    """Empty these lines of a comment. Every line keeps its number."""
    lines, numbers = text.split("\n"), [int(number) for number in span.split("-")]
    for at in range(numbers[0] - 1, numbers[-1]):
        is_whole_comment = lines[at].lstrip().startswith(("//", "#"))
        lines[at] = "" if is_whole_comment else " ".join(_DELIMITERS.findall(lines[at]))
    return "\n".join(lines)
