"""The detector of declarations. It reads comments, and needs no index and no model."""

import os
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.base.bounded import Bounded
from memlens.detectors.declared.reader import Reader
from memlens.detectors.licensing import Licensing
from memlens.detectors.protocol import Detector, Judged, Request, Resources
from memlens.detectors.provenance import finding_of
from memlens.findings.copied_lines import DeclaredLines
from memlens.findings.declarations import Declaration
from memlens.findings.finding import Finding
from memlens.syntax.comments import comments_in
from memlens.syntax.ignores import ignored_lines
from memlens.syntax.outline import Document
from memlens.syntax.regions import Region

if TYPE_CHECKING:
    from memlens.index.searcher import Searcher

_KEPT_DECLARATIONS = 4_096
_KEPT_DOCUMENTS = 100_000  # more than one slice of an audit has
_Declared = tuple[Declaration, Declaration]  # as written, and with what the index adds


class DeclaredDetector(Detector):
    """Finds the code that its own comments give to someone else."""

    name = "declared"

    def __init__(self, resources: Resources) -> None:
        self._licensing, self._folders = Licensing(resources), resources.folders
        self._completed = lru_cache(_KEPT_DECLARATIONS)(partial(_completed, resources.searcher))
        self._reader = Reader(resources.top_folder)
        # They are kept with what the index adds, since `findings` must not wait for a server.
        self._declarations: Bounded[Hashable, list[_Declared]] = resources.results.setdefault(
            (self.name, resources.searcher, tuple(self._folders)), Bounded(_KEPT_DOCUMENTS)
        )

    def examine(self, request: Request) -> None:
        for document in filter(self.awaits, request.documents):
            file, root = self._place_of(document)
            declarations = self._reader.declarations(document.outline, file, root)
            self._declarations[_key(document)] = [
                (one, self._completed(one)) for one in declarations
            ]

    def awaits(self, document: Document) -> bool:
        return document.outline.is_searchable and _key(document) not in self._declarations

    def findings(self, document: Document) -> Iterator[Finding]:
        for declaration, completed in self._declarations.get(_key(document), ()):
            found = finding_of(document, completed, self._licensing)
            if found.is_denied_copy and not declaration.states_terms:
                found = _stricter_than(found, declaration.licence.expression)
            if found.is_denied_copy or not declaration.is_attribution:
                yield _with_inner_ignores(found)

    def evidence(self, document: Document) -> Iterator[tuple[Region, object]]:
        """Give the snippets that `attribute` wrote. They are no findings, but belong in notices."""
        declarations = self._declarations.get(_key(document), ())
        for credit in (one for one, _ in declarations if one.is_attribution):
            found = finding_of(document, credit, self._licensing)
            if not found.is_denied_copy:
                yield found.place.region, found.evidence

    def judged(self, document: Document) -> Judged | None:
        """Reading comments does not show that any line is not a copy."""
        return None

    def _place_of(self, document: Document) -> tuple[Path, Path]:
        """Give a document's file and its project's root. An unsaved one is in the first project."""
        path = document.path or next(iter(self._folders), Path()) / "_"
        file = Path(os.path.abspath(path))
        given = (folder for folder in self._folders if folder in file.parents)
        return file, self._licensing.project_root(file.parent) or next(given, file.parent)


def _completed(searcher: "Searcher | None", declaration: Declaration) -> Declaration:
    if not (searcher and declaration.source.url) or declaration.is_attribution:
        return declaration
    from memlens.detectors.declared.linked import with_linked_file  # slow to import

    return with_linked_file(declaration, searcher)


def _stricter_than(finding: Finding, unstated: str) -> Finding:
    """Whoever accepted a note with no licence did not know of the denied one behind its link."""
    region = finding.place.region
    assert isinstance(region, DeclaredLines)
    by_policy = region.is_stricter_than
    stricter = replace(region, is_stricter_than=lambda other: other == unstated or by_policy(other))
    return replace(finding, place=replace(finding.place, region=stricter))


def _with_inner_ignores(finding: Finding) -> Finding:
    """An ignore comment may also stand between the declaration and the code."""
    region = finding.place.region
    ignored = next(ignored_lines(region.text, region.language.comment), None)
    if ignored is None:
        return finding
    line, reasons = ignored
    _, code = comments_in(region.text, region.language.name)
    if any(map(str.strip, code.split("\n")[: line - 1])):
        return finding
    region = replace(region, ignores={**reasons, **region.ignores})
    return replace(finding, place=replace(finding.place, region=region))


def _key(document: Document) -> Hashable:
    outline = document.outline
    # Under a change, one of two like cells may be old and the other new.
    cell = outline.cell if outline.predecessors else None
    return document.path, cell, hash((outline.text, outline.language, outline.earlier))
