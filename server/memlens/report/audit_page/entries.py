"""The findings in the page's order, each with what its heading and the filters need."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from memlens.analysis.audit import Audit
from memlens.analysis.verdicts import Verdict
from memlens.base.wording import place
from memlens.findings.declarations import Declaration
from memlens.findings.finding import Finding, Place
from memlens.findings.provenance import Provenance
from memlens.findings.rules import DECLARED, SIMILAR
from memlens.report.components import components

# Where a finding stands, in the order in which the page lists them. The first two are open.
STANDINGS = ("warning", "note", "accepted", "attributed", "not_a_copy", "similar")
_NO_SOURCE = "No source named"


@dataclass(frozen=True)
class Entry:
    """One finding on the page."""

    number: int
    finding: Finding
    verdict: Verdict
    path: str  # as it is shown

    @property
    def found(self) -> Provenance | None:
        evidence = self.finding.evidence
        return evidence if isinstance(evidence, Provenance) else None

    @property
    def state(self) -> str:
        return _state(self.finding)

    @property
    def standing(self) -> str:
        return self.finding.severity if self.state == "open" else self.state

    @property
    def where(self) -> str:
        region = self.finding.place.region
        start = place(self.path, self.finding.place.cell, region.start_line)
        return start if region.end_line == region.start_line else f"{start}-{region.end_line}"

    @property
    def source(self) -> str:
        """Where nothing names a source, its first copyright line tells it from the others."""
        if not (found := self.found):
            return _NO_SOURCE
        if found.source.name or found.source.url or not found.licence.copyright:
            return found.source.title
        return f"{found.source.title}: {found.licence.copyright.splitlines()[0]}"

    @property
    def licence(self) -> str:
        return self.found.licence.expression if self.found else _NO_SOURCE

    @property
    def is_third_party(self) -> bool:
        """Whether it counts as someone else's code."""
        return self.found is not None and self.state not in ("not_a_copy", "similar")

    @property
    def is_corrected(self) -> bool:
        decision = self.finding.decision
        return decision is not None and decision.is_correction and self.found is not None


@dataclass(frozen=True)
class Paths:
    """Shows paths from the project's top, since the reader has no use for the sender's folders."""

    top: Path | None  # None where several projects were audited

    @classmethod
    def of(cls, audit: Audit, given: Sequence[Path]) -> "Paths":
        top = audit.subject.folder
        is_one = all(Path(os.path.abspath(path)).is_relative_to(top) for path in given)
        return cls(top if is_one else None)

    def shown(self, path: Path | str | None) -> str:
        absolute = Path(os.path.abspath(path or ""))
        if self.top and absolute.is_relative_to(self.top):
            return absolute.relative_to(self.top).as_posix()
        return str(path)

    def place(self, where: Place) -> str:
        return place(self.shown(where.path), where.cell, where.region.start_line)


def entries(audit: Audit, paths: Paths) -> list[Entry]:
    """List the open findings, then the settled ones, and last the similar matches."""

    def strength(pair: tuple[Finding, Verdict]) -> tuple[object, ...]:
        finding, verdict = pair
        state = _state(finding)
        return state == "open", state != "similar", finding.strength, verdict.score.value or 0

    pairs = sorted([*_findings(audit), *_credits(audit)], key=strength, reverse=True)
    return [
        Entry(number, finding, verdict, paths.shown(finding.place.path))
        for number, (finding, verdict) in enumerate(pairs, start=1)
    ]


def _state(finding: Finding) -> str:
    if finding.outcome:
        return finding.outcome
    return "similar" if finding.code == SIMILAR else "open"


def _findings(audit: Audit) -> Iterator[tuple[Finding, Verdict]]:
    for verdict in audit.verdicts:
        decided = (finding for finding in verdict.similar if finding.outcome)
        yield from ((f, verdict) for f in (*verdict.findings, *verdict.accepted, *decided))


def _credits(audit: Audit) -> Iterator[tuple[Finding, Verdict]]:
    """Give the snippets whose sources the index lacks. They are no findings, but are in notices."""
    for component in components(audit):
        for own in component.occurrences:
            is_snippet = isinstance(own.found, Declaration) and own.found.is_attribution
            if is_snippet and own.status == "attributed":
                finding = Finding(DECLARED, "note", own.place, own.found).attributed()
                yield finding, Verdict(own.place, accepted=(finding,))
