"""The copy detector: it searches the index for all of a document's code."""

import os
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.base.bounded import Bounded
from memlens.detectors.copies.ownership import Project
from memlens.detectors.licensing import Licensing
from memlens.detectors.protocol import Detector, Request, Resources
from memlens.detectors.provenance import finding_of
from memlens.findings.copies import Closest, Copy
from memlens.findings.declarations import Declaration
from memlens.findings.finding import Finding
from memlens.syntax.outline import Document, Outline
from memlens.syntax.regions import Region

if TYPE_CHECKING:
    from memlens.detectors.copies.matching import Search
    from memlens.index.store.store import File


_KEPT_DOCUMENTS = 100_000  # more than one slice of an audit has
_RESPELLED = "It was found only under the names that the model expects."


class CopyDetector(Detector):
    """Finds copies of indexed sources, and judges their licences by the project's policy."""

    name = "copies"

    def __init__(self, resources: Resources) -> None:
        assert resources.searcher
        self._searcher, self._folders = resources.searcher, resources.folders
        self._licensing = Licensing(resources)
        own_sources = resources.settings.own_sources
        self._copies: Bounded[Hashable, list[Copy]]
        self._left_out: set[str]  # sources that matched, and are the project itself
        self._copies, self._left_out = resources.results.setdefault(
            (self._searcher, own_sources, tuple(self._folders)), (Bounded(_KEPT_DOCUMENTS), set())
        )
        self._respelled: Bounded[Hashable, list[Copy]] = resources.results.setdefault(
            ("respelled", self._searcher, own_sources, tuple(self._folders)),
            Bounded(_KEPT_DOCUMENTS),
        )
        self._project = lru_cache(64)(partial(Project, own_sources=own_sources))

    @classmethod
    def can_run(cls, resources: Resources) -> bool:
        return resources.searcher is not None

    def examine(self, request: Request) -> None:
        # Two cells of a notebook may be alike.
        awaited = {_key(d): d for d in request.documents if self.awaits(d)}
        if not awaited:
            return
        from memlens.detectors.copies.matching import looked_up  # numpy is slow to import

        for search in looked_up(awaited.values(), self._searcher):
            evidence = (finding.evidence for finding in request.found_so_far(search.document))
            declarations = [item for item in evidence if isinstance(item, Declaration)]
            self._copies[_key(search.document)] = self._copies_in(search, declarations)

    def awaits(self, document: Document) -> bool:
        return document.outline.is_searchable and _key(document) not in self._copies

    def left_out(self) -> set[str]:
        return self._left_out

    def findings(self, document: Document) -> Iterator[Finding]:
        copies = self._copies.get(_key(document), [])
        for function in document.outline.functions if self._respelled else ():
            first, last = function.start_line, function.end_line
            if not any(copy.lines[0] <= last and first <= copy.lines[1] for copy in copies):
                copies = copies + self._respelled.get(_place_key(document, function), [])
        for copy in copies:
            yield finding_of(document, copy, self._licensing)

    def examine_respelled(self, document: Document, region: Region, text: str) -> None:
        """A model's guesses are no evidence of copying, so what only they find is similar."""
        if (key := _place_key(document, region)) in self._respelled:
            return
        found = self._copies_alone(document, region, text)
        # Under a change, the written text's own match may have been passed over as old.
        if found and self._copies_alone(document, region, region.text):
            found = []
        self._respelled[key] = [
            replace(copy, is_similar=True, grounds=f"{_RESPELLED} {copy.grounds}".strip())
            for copy in found
        ]

    def _copies_alone(self, document: Document, region: Region, text: str) -> list[Copy]:
        """Search for a text that stands in a region's place, with only blank lines above it."""
        from memlens.detectors.copies.matching import looked_up

        alone = Outline("\n" * (region.start_line - 1) + text, region.language, problem="respelled")
        (search,) = looked_up([Document(document.path, alone)], self._searcher)
        return self._copies_in(search, [])

    def closest(self, document: Document, line: int) -> list[Closest]:
        from memlens.detectors.copies.matching import closest_to

        return closest_to(document, line, self._searcher, self._ownership(document))

    def _copies_in(self, search: "Search", declarations: list[Declaration]) -> list[Copy]:
        from memlens.detectors.copies.matching import copies_in

        is_own = self._ownership(search.document)
        return list(copies_in(search, self._searcher, is_own, declarations))

    def _ownership(self, document: Document) -> Callable[["File"], bool]:
        """Make the test of whether an indexed file is the project's own."""
        path = document.path and Path(os.path.abspath(document.path))
        project = self._project(path and self._licensing.project_root(path.parent))

        def is_own(file: "File") -> bool:
            if owns := project.owns(file, path, self._folders):
                self._left_out.add(file.about.title)
            return owns

        return is_own


def _place_key(document: Document, region: Region) -> Hashable:
    return document.path, region.start_line, hash(region.text)


def _key(document: Document) -> Hashable:
    outline = document.outline
    # Under a change, one of two like cells may be old and the other new.
    cell = outline.cell if outline.predecessors else None
    return document.path, cell, hash((outline.text, outline.language))
