"""The links that a project's comments give as the origin of its code."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memlens.analysis.workspace import Workspace
from memlens.base.progress import Progress
from memlens.base.wording import place
from memlens.config.settings import Settings
from memlens.detectors.declared.detector import DeclaredDetector
from memlens.detectors.protocol import Request, Resources
from memlens.findings.declarations import Declaration
from memlens.findings.provenance import Source


class Citation(NamedTuple):
    """A declaration's origin, which may have no link, and where its comment is."""

    source: Source
    place: str


def citations_in(path: Path, settings: Settings, progress: Progress) -> Iterator[Citation]:
    """Read the comments of what an audit would cover. This opens no index, and asks no model."""
    folder = (path if path.is_dir() else path.parent).absolute()
    detector = DeclaredDetector(Resources(settings, lambda _models: None, folders=[folder]))
    for part in Workspace([path], settings).slices():
        progress("Reading comments", part.before)
        detector.examine(Request(part.documents))
        for document in part.documents:
            for finding in detector.findings(document):
                found = finding.evidence
                assert isinstance(found, Declaration)
                where = place(str(document.path), document.outline.cell, found.comment_line)
                yield Citation(found.source, where)
