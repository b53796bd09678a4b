"""Rewrites and ports of the starter's functions: how many name their source.

A folder has a file for each rewrite, and a `key.tsv` that gives its kind and its original. `draw`
picks the originals for a writer, who should not have seen the detector:

    python -m benchmarks.reach.rewrites draw SCRATCH --seed 1
    python -m benchmarks.reach.rewrites measure FOLDER

Rewrites are close to other people's code, so none is committed.
"""

import csv
import random
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.copies.corpus import indexed, matches, names, starter
from benchmarks.rates import table
from memlens.index.search.licensing import licence_of
from memlens.index.store.store import File
from memlens.source.decoding import read_source
from memlens.source.scope import why_generated
from memlens.syntax.functions import Function
from memlens.syntax.outline import Outliner
from memlens.syntax.tokens import tokenize

_KINDS = "light", "restructured", "ported"
_INDEPENDENT = "independent"
_COLUMNS = "file", "kind", "package", "original_path", "start_line", "end_line"
# Each language that originals are drawn from, with the suffix of a port to it.
_LANGUAGES = {
    "python": ".py",
    "javascript": ".js",
    "go": ".go",
    "java": ".java",
    "rust": ".rs",
    "c": ".c",
    "ruby": ".rb",
}
_LINES = range(15, 61)
# A function has real logic if it has this many tokens, and this many branches and loops.
_MIN_TOKENS, _MIN_BRANCHES = 100, 3
_BRANCHES = {"if", "elif", "elsif", "unless", "for", "while", "until", "switch", "match", "when"}
_PERMISSIVE = re.compile(r"(?:(?:MIT|ISC|Apache-2\.0|BSD-[23]-Clause)(?: OR | AND |$))+")
_NOT_THE_PRODUCT = re.compile(r"(?i)test|spec\b|example|sample|bench|\bdocs?/")
_FILES_TRIED = 20  # of one project, before the next is tried


class Outcome(NamedTuple):
    """What was reported of one file. An independent one has no source, so any match counts."""

    file: str
    kind: str
    is_named: bool
    is_first: bool  # as the origin
    is_finding: bool


def outcomes(folder: Path) -> Iterator[Outcome]:
    with (folder / "key.tsv").open(encoding="utf-8") as key:
        rows = list(csv.DictReader(key, delimiter="\t"))
    for row in rows:
        outline = Outliner(row["file"]).outline(read_source(folder / row["file"]))
        found = matches(outline, starter())
        if row["kind"] != _INDEPENDENT:
            found = [copy for copy in found if row["package"] in names(copy)]
        is_first = any(names(copy)[0] == row["package"] for copy in found)
        is_finding = any(not copy.is_similar for copy in found)
        yield Outcome(row["file"], row["kind"], bool(found), is_first, is_finding)


def report(folder: Path) -> Iterator[str]:
    by_kind: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes(folder):
        by_kind[outcome.kind].append(outcome)
    rows = [
        [
            kind,
            _share([outcome.is_named for outcome in own]),
            _share([outcome.is_first for outcome in own]),
            _share([outcome.is_finding for outcome in own]),
        ]
        for kind in _KINDS
        if (own := by_kind[kind])
    ]
    yield table(["Rewrite", "Source named", "Named first", "A finding"], rows)
    if own := by_kind[_INDEPENDENT]:
        yield (
            f"Independent functions: {_share([outcome.is_finding for outcome in own])} get a "
            f"finding, and {_share([outcome.is_named for outcome in own])} any match.\n"
        )
    missed = [outcome.file for kind in _KINDS for outcome in by_kind[kind] if not outcome.is_named]
    yield f"Not named: {', '.join(missed) or 'none'}.\n"


def _share(answers: list[bool]) -> str:
    return f"{sum(answers)} of {len(answers)} ({sum(answers) / len(answers):.0%})"


def originals(language: str, chance: random.Random) -> Iterator[tuple[File, Function]]:
    """Draw a project, then a file, then a function, so that large projects do not prevail."""
    projects = [files for half in ("tuning", "test") for _, files in indexed(half, language)]
    unused = [[f for f in files if not _NOT_THE_PRODUCT.search(f.path)] for files in projects]
    while unused := [files for files in unused if files]:
        files = chance.choice(unused)
        for _ in range(min(_FILES_TRIED, len(files))):
            file = files.pop(chance.randrange(len(files)))
            if functions := _with_logic(file):
                function = chance.choice(functions)
                licence = licence_of(file, function.start_line, function.end_line)
                if _PERMISSIVE.fullmatch(licence.expression):
                    yield file, function
                break


def _with_logic(file: File) -> list[Function]:
    if why_generated(Path(file.path).name, text := file.read()):
        return []
    found = []
    for function in Outliner(file.path).outline(text).functions:
        if function.end_line - function.start_line + 1 in _LINES:
            words = tokenize(function.text, function.language.name).words
            branches = sum(word in _BRANCHES for word in words)
            if len(words) >= _MIN_TOKENS and branches >= _MIN_BRANCHES:
                found.append(function)
    return found


@click.group()
def main() -> None:
    """Rewrites and ports of the starter's functions."""


@main.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def measure(folder: Path) -> None:
    """Search the starter for the rewrites in FOLDER."""
    for line in report(folder):
        click.echo(line)


@main.command()
@click.argument("scratch", type=click.Path(path_type=Path))
@click.option("--seed", type=int, required=True)
@click.option("--each", default=21, help="How many of each kind.")
def draw(scratch: Path, seed: int, each: int) -> None:
    """Write originals to SCRATCH/originals, and a key that names the file to write for each."""
    chance = random.Random(seed)
    drawn = {language: originals(language, chance) for language in _LANGUAGES}
    (scratch / "originals").mkdir(parents=True)
    rows = []
    for kind in _KINDS:
        for number, language in enumerate(islice(cycle(_LANGUAGES), each), start=1):
            file, function = next(drawn[language])
            first, last, stem = function.start_line, function.end_line, f"{kind}-{number:02}"
            text = textwrap.dedent("\n".join(file.read().split("\n")[first - 1 : last]))
            suffix = _LANGUAGES[language]
            (scratch / "originals" / (stem + suffix)).write_text(text + "\n", encoding="utf-8")
            if kind == "ported":
                suffix = chance.choice([other for other in _LANGUAGES.values() if other != suffix])
            rows.append([stem + suffix, kind, file.about.name, file.path, first, last])
    with (scratch / "key.tsv").open("w", encoding="utf-8", newline="") as key:
        csv.writer(key, delimiter="\t", lineterminator="\n").writerows([_COLUMNS, *rows])


if __name__ == "__main__":
    main()
