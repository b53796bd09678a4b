"""What a detector is, what it is given, and what it is asked."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memlens.base.bounded import Bounded
from memlens.base.progress import Progress, silent
from memlens.config.settings import Settings
from memlens.findings.copies import Closest
from memlens.findings.finding import Finding
from memlens.syntax.outline import Document
from memlens.syntax.regions import Region

if TYPE_CHECKING:
    from memlens.index.searcher import Searcher
    from memlens.inference.tracer import Tracer
    from memlens.models.resolve import Consent

# Results are kept for this many choices of index, method and the like.
_KEPT_CHOICES = 32


def new_results() -> Bounded[Hashable, Any]:
    return Bounded(_KEPT_CHOICES)


@dataclass(frozen=True)
class Resources:
    """What a detector is made from."""

    settings: Settings
    consent: "Consent"
    tracer: "Tracer | None" = None
    regenerates: bool = False
    reads_little: bool = False  # so each unit gets all that a model can say of it
    searcher: "Searcher | None" = None
    folders: Sequence[Path] = ()  # that the user gave. Each is a project, unless it lies in one.
    top_folder: Path | None = None  # stands in for the project's top files, as under --staged
    # Detectors' results, each under a key that names what it depends on. They outlive a detector,
    # so a change of settings repeats no work.
    results: dict[Hashable, Any] = field(default_factory=new_results)


@dataclass(frozen=True)
class Request:
    """Some documents to examine."""

    documents: Sequence[Document]
    progress: Progress = silent
    earlier: Sequence["Detector"] = ()  # which have examined them already
    in_depth: bool = False  # keep all the evidence, even where there is no finding

    def found_so_far(self, document: Document) -> list[Finding]:
        return [finding for detector in self.earlier for finding in detector.findings(document)]


@dataclass(frozen=True)
class Judged:
    """The lines of a document that a detector has judged, and why it left the others."""

    lines: Collection[int]
    reasons: Mapping[int, str] = field(default_factory=dict)  # by line
    other_reason: str | None = None  # for a line that has none of those


class Detector(ABC):
    """Examines documents, which may be slow, and then answers about them at once."""

    name: str  # in reports of coverage

    @abstractmethod
    def __init__(self, resources: Resources) -> None: ...

    @classmethod
    def can_run(cls, resources: Resources) -> bool:
        return True

    @abstractmethod
    def examine(self, request: Request) -> None:
        """Do the slow work, and keep its results."""

    @abstractmethod
    def findings(self, document: Document) -> Iterable[Finding]:
        """Give what has been found in this document so far."""

    def evidence(self, document: Document) -> Iterable[tuple[Region, object]]:
        """Give what is known of any places, whether or not they have a finding."""
        return ()

    def respellings(self, document: Document) -> Iterable[tuple[Region, str]]:
        """Give places with the text that they may have had before their names were changed."""
        return ()

    def examine_respelled(self, document: Document, region: Region, text: str) -> None:
        """Examine such a text too."""
        return

    def closest(self, document: Document, line: int) -> Sequence[Closest]:
        """List the sources that are most like the code on a line. This may be slow."""
        return ()

    def judged(self, document: Document) -> Judged | None:
        """Say which lines it has judged. None means that it passed over the whole document."""
        outline = document.outline
        return Judged(outline.code_lines) if outline.is_searchable or not outline.problem else None

    def awaits(self, document: Document) -> bool:
        """Whether examining it would add anything, as when its results have left the cache."""
        return False

    def left_out(self) -> Collection[str]:
        """Name the sources that it passed over, for being the project's own."""
        return ()
