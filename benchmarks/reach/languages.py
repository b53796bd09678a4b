"""Copies in the languages that have no grammar: how many are found, and how many are false.

The index has a part of each project of `languages.tsv`. Those that are measured were used neither
for a table nor for tuning.
"""

import csv
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from benchmarks.copies.corpus import Text, kept
from benchmarks.rates import share, table
from benchmarks.reach.language_projects import FOLDER, SAMPLES, Project, projects, texts
from benchmarks.reach.language_renaming import renamed
from memlens.detectors.copies.matching import copies_in, looked_up
from memlens.findings.copies import Copy
from memlens.index.build import building
from memlens.index.store.reader import Index
from memlens.index.store.writer import writing
from memlens.index.store_searcher import StoreSearcher
from memlens.packages.package import Entry, Package, SourceMetadata
from memlens.syntax.grammarless import ROWS
from memlens.syntax.outline import Document
from memlens.syntax.tokens import tokenize

_FUNCTIONS_A_LANGUAGE, _FUNCTIONS_A_FILE = 60, 4
_MIN_TOKENS = 100
_LINES_A_PROJECT = 12_000


class Finding(NamedTuple):
    """A finding in one project that names another."""

    project: str
    path: str
    first: int
    last: int
    source: str
    source_path: str


class _Part(Package):
    """The files of a project that are indexed, and audited."""

    def __init__(self, project: Project) -> None:
        super().__init__(SourceMetadata(project.repository, "package", project.name))
        self._project = project

    def entries(self) -> Iterator[Entry]:
        for text in texts(self._project, _LINES_A_PROJECT):
            yield Entry(text.path, text.text.encode(), text.language)


@cache
def _searcher() -> StoreSearcher:
    every = *projects("counted"), *projects("tuning"), *projects("test")
    with writing(FOLDER / "index") as writer, building.workers(1) as pool:
        have = {about.location for about in writer.sources().values()}
        new = [own for own in every if own.language != SAMPLES and own.repository not in have]
        for outcome in building.add(writer, map(_Part, new), pool):
            assert not outcome.error, outcome.error
    return StoreSearcher(Index(FOLDER / "index"))


def findings(text: Text, without: str) -> list[Copy]:
    """Search every project but one."""
    (search,) = looked_up([Document(Path(text.path), text.outline)], _searcher())
    found = copies_in(search, _searcher(), lambda file: file.about.name == without)
    return [copy for copy in found if not copy.is_similar]


def _functions(project: Project, least: int) -> Iterator[tuple[Text, str]]:
    for text in texts(project, _LINES_A_PROJECT):
        functions = [function.text for function in text.outline.searched_functions]
        long = [own for own in functions if len(tokenize(own, text.language).codes) >= least]
        picked = random.Random(text.path).sample(long, min(len(long), _FUNCTIONS_A_FILE))
        yield from ((text, function) for function in picked)


def pasted(measured: Sequence[Project], host: Project) -> Iterator[tuple[Text, bool]]:
    """Paste renamed functions between two of the host's. Say of each whether it is a finding."""
    language, generator = host.language, random.Random(host.language)
    hosts = [own for _, own in islice(_functions(host, 30), 40)]
    rounds = zip_longest(*(_functions(project, _MIN_TOKENS) for project in measured))
    for text, function in islice(filter(None, chain(*rounds)), _FUNCTIONS_A_LANGUAGE):
        before, after = generator.sample(hosts, 2)
        before = ("<?php\n" if language == "php" else "") + before + "\n\n"
        copy, first = renamed(function, language, generator), before.count("\n") + 1
        last, name = first + copy.count("\n"), "pasted" + ROWS[language].extensions.split()[0]
        case = Text(text.project, language, name, f"{before}{copy}\n\n{after}\n")
        here = [c for c in findings(case, host.name) if c.lines[0] <= last and first <= c.lines[1]]
        sources = (source for found in here for source in (found.source, *found.others))
        is_found = any(text.project in (own.name, own.found_in) for own in sources)
        yield case._replace(path=text.path, text=copy), is_found


def audited(project: Project) -> tuple[int, list[Finding]]:
    """Give the number of lines that were searched, and the findings."""
    lines, found = 0, []
    for text in texts(project, _LINES_A_PROJECT):
        lines += text.text.count("\n")
        found += [
            Finding(project.name, text.path, *copy.lines, copy.source.name, copy.source.path or "")
            for copy in findings(text, project.name)
        ]
    return lines, found


def _labels() -> dict[tuple[str, str, int], str]:
    with Path(__file__).with_name("language_labels.tsv").open(encoding="utf-8") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    return {(project, path, int(line)): label for project, path, line, label, *_ in rows}


def _measured(language: str) -> dict[str, object]:
    tests = [project for project in projects("test") if project.language == language]
    host = next(project for project in projects("counted") if project.language == language)
    return {
        "pasted": [is_found for _, is_found in pasted(tests, host)],
        "audits": [audited(project) for project in tests],
    }


def report() -> Iterator[str]:
    labels, rows, totals = _labels(), [], Counter[str]()
    for language in dict.fromkeys(project.language for project in projects("test")):
        result = kept(f"languages/{language}", partial(_measured, language))
        found = [Finding(*row) for _, own in result["audits"] for row in own]
        counts = Counter(labels.get(finding[:3], "unlabelled") for finding in found)
        counts.update(
            found=sum(result["pasted"]),
            pasted=len(result["pasted"]),
            lines=sum(lines for lines, _ in result["audits"]),
        )
        totals += counts
        rows.append(_row(ROWS[language].title, counts))
    columns = "renamed, 100 tokens or more", "lines audited", "real", "false", "unlabelled"
    yield table(["findings", *columns], [_row("All", totals), *rows])


def _row(title: str, counts: Counter[str]) -> list[str]:
    found = f"{share(counts['found'], counts['pasted'])} of {counts['pasted']:,}"
    return [title, found, *(f"{counts[n]:,}" for n in ("lines", "real", "false", "unlabelled"))]


if __name__ == "__main__":
    print(*report(), sep="\n")
