"""The copy detector: it searches the index for all of a document's code."""

import os
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.base.bounded import Bounded
from memlens.config.settings import Licences
from memlens.detectors.copies.ownership import Project, project_root
from memlens.detectors.protocol import Detector, Request, Resources
from memlens.findings.attribution import credits_in
from memlens.findings.copies import CopiedLines, Copy
from memlens.findings.finding import Finding, Place
from memlens.findings.rules import COPIED
from memlens.licences.licence import Ruling
from memlens.syntax.outline import Document, Outline

if TYPE_CHECKING:
    from memlens.index.store.reader import File
    from memlens.licences.policy import Policy


_KEPT_DOCUMENTS = 100_000  # more than one slice of an audit has


class CopyDetector(Detector):
    """Finds copies of indexed sources, and judges their licences by the project's policy."""

    name = "copies"

    def __init__(self, resources: Resources) -> None:
        assert resources.searcher
        self._searcher, self._folders = resources.searcher, resources.folders
        self._licences, self._staged_folder = resources.settings.licences, resources.staged_folder
        own_sources = resources.settings.own_sources
        self._copies: Bounded[Hashable, list[Copy]]
        self._left_out: set[str]  # sources that matched, and are the project itself
        self._copies, self._left_out = resources.results.setdefault(
            (self._searcher, own_sources, tuple(self._folders)), (Bounded(_KEPT_DOCUMENTS), set())
        )
        self._root = lru_cache(64)(project_root)
        self._project = lru_cache(64)(partial(Project, own_sources=own_sources))
        if self._licences != Licences():
            _policy(self._licences)  # a mistake in it shows now, and not at the first copy

    @classmethod
    def can_run(cls, resources: Resources) -> bool:
        return resources.searcher is not None

    def examine(self, request: Request) -> None:
        for document in filter(self.awaits, request.documents):
            self._copies[_key(document)] = self._search(document)

    def awaits(self, document: Document) -> bool:
        return document.outline.is_searchable and _key(document) not in self._copies

    def left_out(self) -> set[str]:
        return self._left_out

    def findings(self, document: Document) -> Iterator[Finding]:
        outline = document.outline.whole
        copies = self._copies.get(_key(document), ())
        credits = [*credits_in(outline)] if copies else []
        region_of = cache(outline.region)  # a minified file's copies share one long line
        for found in copies:
            expression, project = found.licence.expression, self._own_licence(document)
            ruling = _ruling(self._licences, expression, project)
            copy = replace(found, ruling=ruling)
            lines = CopiedLines(
                **vars(region_of(_name(outline, *copy.lines), *copy.lines)),
                shapes=copy.shapes,
                source=copy.source.name,
                licence=expression,
                is_stricter_than=partial(_policy(self._licences).is_stricter, project, expression),
            )
            place = Place.of(document, lines)
            finding = Finding(COPIED, "note" if ruling.is_allowed else "warning", place, copy)
            is_credited = any(own.covers(*copy.lines) and own.honours(copy) for own in credits)
            yield finding.attributed() if is_credited and ruling.is_allowed else finding

    def _own_licence(self, document: Document) -> str | None:
        path = document.path and Path(os.path.abspath(document.path))
        if not path or self._licences.allow is not None:
            return None
        if self._staged_folder:
            return self._project(self._staged_folder).licence
        given = (folder for folder in self._folders if folder in path.parents)
        root = self._root(path.parent) or next(given, None)
        return self._project(root).licence if root else None

    def _search(self, document: Document) -> list[Copy]:
        from memlens.detectors.copies.matching import copies_in  # numpy is slow to import

        path = document.path and Path(os.path.abspath(document.path))
        project = self._project(path and self._root(path.parent))

        def is_own(file: "File") -> bool:
            if owns := project.owns(file, path, self._folders):
                self._left_out.add(file.about.title)
            return owns

        return list(copies_in(document.outline, self._searcher, is_own))


@lru_cache(maxsize=4)
def _policy(licences: Licences) -> "Policy":
    from memlens.licences.policy import Policy  # the list of licences is slow to read

    return Policy(licences)


@lru_cache(maxsize=256)
def _ruling(licences: Licences, expression: str, project: str | None) -> Ruling:
    return _policy(licences).rule(expression, project)


def _key(document: Document) -> Hashable:
    outline = document.outline
    # Under a change, one of two like cells may be old and the other new.
    cell = outline.cell if outline.predecessors else None
    return document.path, cell, hash((outline.text, outline.language))


def _name(outline: Outline, first: int, last: int) -> str:
    functions = outline.searched_functions
    touched = [f for f in functions if f.start_line <= last and first <= f.end_line]
    if len(touched) > 2:
        return f"{touched[0].name} and {len(touched) - 1} more functions"
    if len(touched) == 1 and (touched[0].start_line < first or last < touched[0].end_line):
        return f"part of {touched[0].name}"
    return " and ".join(function.name for function in touched) or f"lines {first} to {last}"
