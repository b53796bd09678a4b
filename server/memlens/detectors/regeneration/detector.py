"""The regeneration detector: it flags a function that the target writes back."""

from collections.abc import Hashable, Iterator, Sequence

from memlens.base.bounded import Bounded
from memlens.base.progress import Progress
from memlens.detectors.protocol import Detector, Judged, Request, Resources
from memlens.detectors.regeneration.check import Writes
from memlens.detectors.regeneration.execution.programs import surroundings
from memlens.detectors.regeneration.prompts import Subject, subject_of
from memlens.detectors.regeneration.regenerator import Regenerator
from memlens.findings.evidence import WrittenBack
from memlens.findings.finding import Finding, Place
from memlens.findings.regeneration import Regeneration
from memlens.findings.rules import FUNCTIONAL, VERBATIM, Severity
from memlens.inference.writing import Writer
from memlens.syntax.functions import Function
from memlens.syntax.outline import Document

_KEPT_RESULTS = 40_000  # two for each function, and more than one slice of an audit has


class RegenerationDetector(Detector):
    """Has the models write functions back: all of them in an audit, or those that are asked for."""

    name = "regeneration"

    def __init__(self, resources: Resources) -> None:
        assert resources.tracer
        settings, self._resources = resources.settings, resources
        self._models, self._writer = resources.tracer.models, Writer(resources.tracer)
        key = "regeneration", settings.execute, settings.judge, settings.judge_url
        self._known: dict[Hashable, tuple[Regeneration, list[str]]]
        self._known = resources.results.setdefault(key, Bounded(_KEPT_RESULTS))

    def examine(self, request: Request) -> None:
        if self._resources.regenerates:
            functions = ((d, f) for d in request.documents for f in d.outline.functions)
            jobs = [(document, f) for document, f in functions if not f.skip_reason]
            self.check(jobs, self._writer, request.progress)

    def check(
        self, jobs: Sequence[tuple[Document, Function]], writer: Writes, progress: Progress
    ) -> list[Regeneration]:
        settings, consent = self._resources.settings, self._resources.consent
        regenerator = Regenerator(self._models, writer, settings, consent, progress)
        results = regenerator.check([(f, d.outline.text) for d, f in jobs], progress)
        for (document, function), result in zip(jobs, results, strict=True):
            known = result, _ran_with(result, document, function)
            self._known[_key(document, function)] = self._known[function.digest] = known
        return results

    def forget(self) -> None:
        self._known.clear()

    def was_checked(self, function: Function) -> bool:
        return function.digest in self._known

    def result(self, document: Document, function: Function) -> Regeneration | None:
        """Give this place's result, or else this text's, unless what it ran with has changed."""
        for key in (
            (_key(document, function), function.digest) if self.was_checked(function) else ()
        ):
            result, ran_with = self._known.get(key, (None, []))
            if result and ran_with == _ran_with(result, document, function):
                return result
        return None

    def evidence(self, document: Document) -> Iterator[tuple[Function, Regeneration]]:
        for function in document.outline.functions:
            if result := self.result(document, function):
                yield function, result

    def judged(self, document: Document) -> Judged | None:
        tried = [function for function, result in self.evidence(document) if result.attempts]
        lines = {line for f in tried for line in range(f.start_line, f.end_line + 1)}
        return Judged(lines) if tried else None

    def findings(self, document: Document) -> Iterator[Finding]:
        models = self._models
        for function, result in self.evidence(document):
            if (best := result.best) and best.outcome != "none":
                references = tuple(reference.title for reference in models.references)
                evidence = WrittenBack(models.target.title, references, models.is_fine_tune, best)
                code = VERBATIM if best.outcome == VERBATIM else FUNCTIONAL
                severity: Severity = "note" if best.outcome == "likely" else "warning"
                yield Finding(code, severity, Place.of(document, function), evidence)


def _key(document: Document, function: Function) -> Hashable:
    return function.digest, document.path, document.outline.cell, function.start


def _ran_with(result: Regeneration, document: Document, function: Function) -> list[str]:
    was_run = any(attempt.execution for attempt in result.attempts)
    subject = subject_of(function, document.outline.text) if was_run else None
    return surroundings(subject) if isinstance(subject, Subject) else []
