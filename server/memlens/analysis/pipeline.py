"""The one way from documents to verdicts. Front ends choose what to give it, and when."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from memlens.analysis.audit import Audit
from memlens.analysis.corroboration import corroborate
from memlens.analysis.coverage import Coverage, coverage_of
from memlens.analysis.leads import NOT_ON_DISK, Ages
from memlens.analysis.searched import NO_INDEX, Searched
from memlens.analysis.skipping import as_examined
from memlens.analysis.verdicts import Verdict, scored
from memlens.analysis.workspace import Slice, Workspace
from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, part_of, silent
from memlens.detectors.copies.detector import CopyDetector
from memlens.detectors.membership.detector import MembershipDetector
from memlens.detectors.protocol import Detector, Resources
from memlens.detectors.regeneration.detector import RegenerationDetector
from memlens.detectors.secrets.detector import SecretDetector
from memlens.findings.finding import Place
from memlens.source.discovery import Skipped, repository_root
from memlens.syntax.outline import Document, Outline

# They run in this order, which is also that of one place's findings.
DETECTORS: list[type[Detector]] = [
    CopyDetector,
    SecretDetector,
    RegenerationDetector,
    MembershipDetector,
]
# A baseline's reasons for a place, by finding code. It is asked only where there is a finding.
Reasons = Callable[[Place], Mapping[str, str]]


class Unfinished(KeyboardInterrupt):
    """An interrupted audit, with what it had found."""

    def __init__(self, audit: Audit) -> None:
        self.audit = audit


class Pipeline:
    """The detectors whose needs these resources meet."""

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self._detectors = every = [d(resources) for d in DETECTORS if resources.has(d.needs)]
        self.model_free = [detector for detector in every if detector.needs in ("nothing", "index")]
        self.membership = next((d for d in every if isinstance(d, MembershipDetector)), None)
        self.regeneration = next((d for d in every if isinstance(d, RegenerationDetector)), None)
        self.copies = next((d for d in every if isinstance(d, CopyDetector)), None)
        self.secrets = next((d for d in every if isinstance(d, SecretDetector)), None)
        self.test = self.membership.test if self.membership else None
        self._ages = Ages(self.test.models.target.cutoff if self.test else None)

    def examine(
        self, documents: Sequence[Document], progress: Progress = silent, *, models: bool = True
    ) -> None:
        for detector in self._detectors if models else self.model_free:
            if self.membership and detector is self.membership:
                self.membership.examine(documents, progress, self.suspects(documents))
            else:
                detector.examine(documents, progress)

    def suspects(self, documents: Sequence[Document]) -> set[str]:
        """Give the keys of the units that hold another detector's finding, to score in full."""
        keys = set()
        for document in documents:
            others = (d.findings(document) for d in self._detectors if d is not self.membership)
            for found in (finding.place.region for own in others for finding in own):
                units = document.outline.units
                keys |= {u.key for u in units if u.start < found.end and found.start < u.end}
        return keys

    def judge(self, document: Document, reasons: Reasons) -> list[Verdict]:
        """Give the verdicts that are known so far, in the document's order. This runs no model."""
        verdicts: dict[tuple[int, int, type], Verdict] = {}

        def key(place: Place) -> tuple[int, int, type]:
            return place.region.start, place.region.end, type(place.region)

        for unit in document.outline.units if self.membership else ():
            place = Place.of(document, unit)
            if self.membership and (verdict := scored(place, unit, self.membership)):
                if self.regeneration and verdict.function:
                    result = self.regeneration.result(document, verdict.function)
                    verdict = replace(verdict, regeneration=result) if result else verdict
                verdicts[key(place)] = verdict
        for finding in (f for detector in self._detectors for f in detector.findings(document)):
            verdict = verdicts.get(key(finding.place)) or Verdict(finding.place)
            verdicts[key(finding.place)] = replace(verdict, findings=(*verdict.findings, finding))
        ordered = sorted(verdicts.values(), key=lambda verdict: verdict.region.start)
        if self.copies and self.test and self.copies.has_examined(document):
            ordered = corroborate(ordered, self.test.models.target.title)
        return [v.accepting(reasons(v.place)) if v.findings else v for v in ordered]

    def with_leads(self, verdict: Verdict) -> Verdict:
        """Add what a flag's next steps need of the models."""
        if not verdict.findings or not verdict.unit:
            return verdict
        if self.membership and verdict.unit.is_scorable:
            verdict = replace(verdict, tokens=self.membership.tokens(verdict.unit))
        return replace(verdict, is_private=bool(self.test and self.test.models.is_fine_tune))

    def dated(self, verdicts: Sequence[Verdict], *, is_on_disk: bool = True) -> list[Verdict]:
        """Add each flagged unit's age in git. The verdicts are of one document."""
        places = [verdict.place for verdict in verdicts if verdict.findings and verdict.unit]
        ages = iter(self._ages.of(places) if places and is_on_disk else ())
        return [
            replace(v, age=next(ages, NOT_ON_DISK)) if v.findings and v.unit else v
            for v in verdicts
        ]

    def coverage(self, document: Document, verdicts: Sequence[Verdict]) -> Coverage:
        searching = [detector.name for detector in self.model_free]
        if document.outline.problem and not document.outline.is_searchable:
            searching = []
        if self.secrets and self.secrets.covers(document) and not self.secrets.awaits(document):
            searching.append(self.secrets.name)
        return coverage_of(document, verdicts, searching, has_model=bool(self.membership))

    def skipped(self, items: Iterable[Skipped]) -> list[Skipped]:
        """Keep what one of these detectors passed over."""
        has_index, has_model = bool(self.copies), bool(self.membership)
        return list(as_examined(items, has_index=has_index, has_model=has_model))

    def count_functions(self, outline: Outline) -> int:
        """Count those that are searched for copies. Under a change, only changed ones count."""
        if self.copies and outline.earlier is None:
            return len(outline.searched_functions)
        return len(outline.functions)

    def searched(self, functions: int) -> Searched | None:
        if self.copies is None:
            return None
        sources = self.copies.library.sources
        titles, lines = [about.title for about in sources], sum(about.lines for about in sources)
        outdated = [about.title for about in sources if not about.has_current_notices]
        return Searched(titles, lines, functions, self.copies.own_sources, outdated)

    def require_a_way_to_fail(self) -> None:
        if not self._detectors:
            raise MemlensError(f"--fail-on would pass any code. {NO_INDEX}")
        needs_no_calibration = self.resources.regenerates or self.secrets or self.model_free
        if self.test and not (self.test.stored or needs_no_calibration):
            raise MemlensError(f"--fail-on would pass any code. {self.test.uncalibrated_notice}")

    def audit(self, workspace: Workspace, reasons: Reasons, progress: Progress = silent) -> Audit:
        """After Ctrl-C the models stop, the index does the rest, and `Unfinished` has it all."""
        progress("Reading files", None)
        if self.copies:
            paths = (Path(os.path.abspath(path)) for path in workspace.paths)
            self.copies.folders = [path if path.is_dir() else path.parent for path in paths]
            self.copies.staged = workspace.change.staged if workspace.change else None
        if self.membership and (workspace.change or not workspace.is_on_disk):
            self.membership.exits_early = False  # what is new may come after an opening
        judged: list[tuple[Path | None, Future[list[Verdict]], Coverage]] = []
        skipped: list[Skipped] = []
        functions, is_interrupted = 0, False
        with ThreadPoolExecutor(os.cpu_count()) as git:  # which works while the models do
            for part in workspace.slices():
                skipped += self.skipped(part.skipped)
                functions += sum(self.count_functions(d.outline) for d in part.documents)
                is_interrupted = self._examine_slice(part, progress, is_interrupted=is_interrupted)
                for document in part.documents:
                    own = [*map(self.with_leads, self.judge(document, reasons))]
                    dated = git.submit(self.dated, own, is_on_disk=workspace.is_on_disk)
                    judged.append((document.path, dated, self.coverage(document, own)))
        judged.sort(key=lambda item: workspace.order[str(item[0])])
        skipped.sort(key=lambda item: workspace.order[item.path])
        verdicts = [verdict for _, dated, _ in judged for verdict in dated.result()]
        root = repository_root(workspace.home) or Path.cwd()
        searched, coverage = self.searched(functions), Coverage.total(own for *_, own in judged)
        audit = Audit(self.test, verdicts, skipped, coverage, searched, root, workspace.change)
        audit = replace(audit, is_on_disk=workspace.is_on_disk)
        if is_interrupted:
            raise Unfinished(audit)
        return audit

    def _examine_slice(self, part: Slice, progress: Progress, *, is_interrupted: bool) -> bool:
        """Say whether the audit has been interrupted by now."""
        if self.membership and not is_interrupted:
            try:
                self.examine(part.documents, part_of(progress, part.before, part.share))
                return False
            except KeyboardInterrupt:
                is_interrupted = True
        progress("Searching the index", part.before)
        self.examine(part.documents, models=False)
        return is_interrupted
