"""One project's analysis: the one way from its documents to verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from memlens.analysis.corroboration import corroborate
from memlens.analysis.coverage import Coverage, coverage_of
from memlens.analysis.environment import Environment
from memlens.analysis.leads import NOT_ON_DISK, Ages
from memlens.analysis.settling import Settling
from memlens.analysis.verdicts import Verdict
from memlens.base.progress import Progress, silent
from memlens.detectors.copies.detector import CopyDetector
from memlens.detectors.declared.detector import DeclaredDetector
from memlens.detectors.licensing import Licensing
from memlens.detectors.protocol import Detector, Request, Resources
from memlens.findings.copies import Closest
from memlens.findings.finding import Finding, Place
from memlens.findings.rules import SIMILAR
from memlens.source.scope import Scope
from memlens.syntax.outline import Document
from memlens.syntax.regions import Region
from memlens.syntax.units import Unit

if TYPE_CHECKING:
    from memlens.analysis.models import Models
    from memlens.detectors.membership.scoring import Renamed

# Those that need no model. They run in this order, and before those in `Models`.
DETECTORS: list[type[Detector]] = [DeclaredDetector, CopyDetector]


@dataclass(frozen=True)
class Examined:
    """What an audit keeps of one document."""

    verdicts: Sequence[Verdict]
    coverage: Coverage
    searched_functions: int


class Explained(NamedTuple):
    """All the evidence on one place."""

    verdict: Verdict
    renamed: Sequence["Renamed"] = ()


class Analysis:
    """A project's settings, files, searcher and detectors. A front end chooses only when to ask."""

    def __init__(
        self, resources: Resources, scope: Scope, environment: Environment, models: "Models | None"
    ) -> None:
        self.settings, self.searcher, self.scope = resources.settings, resources.searcher, scope
        self._models = models
        self._settling = Settling(environment, lambda: Licensing(resources))
        self.quick_detectors = [kind(resources) for kind in DETECTORS if kind.can_run(resources)]
        self.detectors = [*self.quick_detectors, *(models.detectors if models else ())]

    def examine(
        self,
        documents: Sequence[Document],
        progress: Progress = silent,
        *,
        with_models: bool = True,
        in_depth: bool = False,
    ) -> None:
        """Do the slow work. What was done before is not repeated."""
        detectors = self.detectors if with_models else self.quick_detectors
        for number, detector in enumerate(detectors):
            detector.examine(Request(documents, progress, detectors[:number], in_depth))
        for document in documents if self._models else ():
            for region, text in (pair for d in self.detectors for pair in d.respellings(document)):
                for detector in self.quick_detectors:
                    detector.examine_respelled(document, region, text)

    def awaits(self, document: Document) -> bool:
        return any(detector.awaits(document) for detector in self.detectors)

    def check(self, document: Document, progress: Progress = silent) -> list[Verdict]:
        """Examine one document, and give its verdicts."""
        self.examine([document], progress)
        return self.verdicts(document)

    def verdicts(self, document: Document) -> list[Verdict]:
        """Give the verdicts that are known so far, in the document's order. This runs no model."""
        verdicts: dict[tuple[int, int, type], Verdict] = {}

        def add(region: Region, **more: tuple[object]) -> None:
            key = region.start, region.end, type(region)
            verdict = verdicts.get(key) or Verdict(Place.of(document, region))
            grown = {name: getattr(verdict, name) + items for name, items in more.items()}
            verdicts[key] = replace(verdict, **grown)

        for detector in self.detectors:
            for region, evidence in detector.evidence(document):
                add(region, evidence=(evidence,))
        for finding in self._settling.settled(document, self._found(document)):
            if finding.code == SIMILAR and not self.settings.similar:
                add(finding.place.region, similar=(finding,))
            else:
                add(finding.place.region, findings=(finding,))
        ordered = sorted(verdicts.values(), key=lambda verdict: verdict.region.start)
        is_searched = self.searcher and not any(d.awaits(document) for d in self.quick_detectors)
        if is_searched and self._models:
            ordered = corroborate(ordered, self._models.test.models.target.title)
        return [v.with_settled_apart() if v.findings else v for v in ordered]

    def closest(self, document: Document, line: int) -> list[Closest]:
        """List the sources that are most like the function on a line, with or without a finding."""
        return [one for detector in self.detectors for one in detector.closest(document, line)]

    def found_quickly(self, document: Document) -> list[Finding]:
        """Examine a document with no model, and give what is found, before any decision."""
        self.examine([document], with_models=False)
        return [f for detector in self.quick_detectors for f in detector.findings(document)]

    def _found(self, document: Document) -> list[Finding]:
        return [finding for detector in self.detectors for finding in detector.findings(document)]

    def record(self, document: Document, verdicts: Sequence[Verdict]) -> Examined:
        """Count what was examined of a document. Under a change, only changed functions count."""
        outline = document.outline
        is_whole = self.searcher and outline.earlier is None
        functions = outline.searched_functions if is_whole else outline.functions
        if self.searcher and outline.lacks_grammar and not is_whole:
            new = set(outline.code_lines)
            every = outline.searched_functions
            functions = [f for f in every if new.intersection(range(f.start_line, f.end_line + 1))]
        judged = {detector.name: detector.judged(document) for detector in self.detectors}
        return Examined(verdicts, coverage_of(document, judged), len(functions))

    def dated(self, verdicts: Sequence[Verdict], *, is_on_disk: bool = True) -> list[Verdict]:
        """Add each flagged unit's age in git. The verdicts are of one document."""
        places = [verdict.place for verdict in verdicts if verdict.findings and verdict.unit]
        cutoff = self._models.test.models.target.cutoff if self._models else None
        ages = iter(Ages(cutoff).of(places) if places and is_on_disk else ())
        return [
            replace(v, evidence=(*v.evidence, next(ages, NOT_ON_DISK)))
            if v.findings and v.unit
            else v
            for v in verdicts
        ]

    def explain(
        self, document: Document, unit: Unit, progress: Progress = silent, *, renames: bool = False
    ) -> Explained:
        """Gather the models' evidence on a unit, token by token and under other names."""
        assert self._models
        document = document.only(unit)
        self.examine([document], progress, in_depth=True)
        (verdict,) = self.dated([v for v in self.verdicts(document) if v.unit])
        if not renames or verdict.score.value is None:
            return Explained(verdict)
        scorer, test = self._models.membership.scorer, self._models.test.of(unit.kind)
        return Explained(verdict, scorer.rename(unit.snippet, test, progress))
