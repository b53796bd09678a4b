"""The copy detector: it searches the index for all of a document's code."""

import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.base.progress import Progress
from memlens.config.settings import Licences
from memlens.detectors.copies.ownership import Project, project_root
from memlens.detectors.protocol import Need, Resources
from memlens.findings.attribution import credits_in
from memlens.findings.copies import CopiedLines, Copy
from memlens.findings.finding import Finding, Place
from memlens.findings.rules import COPIED
from memlens.licences.licence import Ruling
from memlens.source.staging import StagedFiles
from memlens.syntax.outline import Document, Outline

if TYPE_CHECKING:
    from memlens.index.store.reader import File
    from memlens.licences.policy import Policy


@dataclass(frozen=True)
class _Results:
    """What the searches of one index have found, under one choice of `own_sources`."""

    copies: dict[Hashable, list[Copy]] = field(default_factory=dict)
    own_sources: set[str] = field(default_factory=set)


class CopyDetector:
    name = "copies"
    needs: Need = "index"

    def __init__(self, resources: Resources) -> None:
        assert resources.library
        self.library = resources.library
        own_sources = resources.settings.own_sources
        by_choice = resources.results.setdefault(self.library, {})
        self._results: _Results = by_choice.setdefault(own_sources, _Results())
        self._root = lru_cache(64)(project_root)
        self._project = lru_cache(64)(partial(Project, own_sources=own_sources))
        self._licences = resources.settings.licences
        if self._licences != Licences():
            _policy(self._licences)  # a mistake in it shows now, and not at the first copy
        self.folders: Sequence[Path] = ()  # those that an audit was given
        self.staged: StagedFiles | None = None  # under --staged

    @property
    def own_sources(self) -> list[str]:
        """Those that matched, and were passed over for being the audited project itself."""
        return sorted(self._results.own_sources)

    def examine(self, documents: Sequence[Document], progress: Progress) -> None:
        for document in documents:
            if document.outline.is_searchable and not self.has_examined(document):
                self._results.copies[_key(document)] = self._search(document)

    def has_examined(self, document: Document) -> bool:
        return _key(document) in self._results.copies

    def findings(self, document: Document) -> Iterator[Finding]:
        outline = document.outline.whole
        copies = self._results.copies.get(_key(document), ())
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
        if self.staged:
            return self._project(self.staged.top_folder).licence
        given = (folder for folder in self.folders if folder in path.parents)
        root = self._root(path.parent) or next(given, None)
        return self._project(root).licence if root else None

    def _search(self, document: Document) -> list[Copy]:
        from memlens.detectors.copies.matching import copies_in  # numpy is slow to import

        path = document.path and Path(os.path.abspath(document.path))
        project = self._project(path and self._root(path.parent))

        def is_own(file: "File") -> bool:
            if owns := project.owns(file, path, self.folders):
                self._results.own_sources.add(file.about.title)
            return owns

        return list(copies_in(document.outline, self.library, is_own))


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
