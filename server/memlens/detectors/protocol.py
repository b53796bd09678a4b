"""What a detector is, and what it is given."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from memlens.base.progress import Progress
from memlens.config.settings import Settings
from memlens.findings.finding import Finding
from memlens.index.searcher import Searcher
from memlens.inference.tracer import Tracer
from memlens.models.resolve import Consent
from memlens.syntax.outline import Document

Need = Literal["nothing", "model", "index", "secrets"]  # the last is a model, and that setting


@dataclass(frozen=True)
class Resources:
    settings: Settings
    consent: Consent
    tracer: Tracer | None = None
    regenerates: bool = False
    library: Searcher | None = None
    # Detectors' results, each under a key that names what it depends on. They outlive a detector,
    # so a change of settings repeats no work.
    results: dict[Hashable, Any] = field(default_factory=dict)

    def has(self, need: Need) -> bool:
        if need == "secrets":
            return self.settings.secrets and self.has("model")
        return {"nothing": True, "model": self.tracer, "index": self.library}[need] is not None


class Detector(Protocol):
    name: str  # in reports of coverage
    needs: Need

    def __init__(self, resources: Resources) -> None: ...

    def examine(self, documents: Sequence[Document], progress: Progress) -> None:
        """Do the slow work, and keep its results."""

    def findings(self, document: Document) -> Iterable[Finding]:
        """Give, at once, what has been found in this document so far."""
