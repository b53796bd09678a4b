"""The detector of declarations. It reads comments, and needs no index and no model."""

from collections.abc import Iterator

from memlens.detectors.protocol import Detector, Judged, Request, Resources
from memlens.findings.finding import Finding
from memlens.syntax.outline import Document


class DeclaredDetector(Detector):
    """Finds the code that its own comments give to someone else."""

    name = "declared"

    def __init__(self, resources: Resources) -> None: ...

    @classmethod
    def can_run(cls, resources: Resources) -> bool:
        return False

    def examine(self, request: Request) -> None: ...

    def findings(self, document: Document) -> Iterator[Finding]:
        yield from ()

    def judged(self, document: Document) -> Judged | None:
        return None
