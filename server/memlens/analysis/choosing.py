"""Which of the present findings a reviewer's decision is about."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from memlens.analysis.verdicts import Verdict
from memlens.findings.decisions import Decision
from memlens.findings.finding import Finding
from memlens.findings.provenance import Provenance, Source
from memlens.findings.rules import SIMILAR


@dataclass(frozen=True)
class Choice:
    """A decision, and what a finding must have for it to apply."""

    decision: Decision
    code: str | None = None  # a similar match is chosen only by its code
    source: str | None = None  # its name, title, package URL or URL

    def at_one_place(self, verdicts: Iterable[Verdict]) -> list[Finding]:
        """One that a baseline has already is among them, so that its decision can be changed."""
        return [
            finding
            for finding in self._suited(verdicts)
            if finding.settled_by in (None, "baseline") or self.decision.is_about_origin
        ]

    def in_bulk(self, verdicts: Iterable[Verdict]) -> list[Finding]:
        """Give the open ones.

        What is said of an origin is about settled ones too, where it is clear which are meant.
        """
        suited = self._suited(verdicts)
        if self.decision.is_about_origin and (self.source or len(suited) == 1):
            return [finding for finding in suited if finding.outcome != "not_a_copy"]
        return [finding for finding in suited if finding.settled_by is None]

    def _suited(self, verdicts: Iterable[Verdict]) -> list[Finding]:
        every = (f for v in verdicts for f in (*v.findings, *v.accepted, *v.similar))
        return [finding for finding in every if self._suits(finding)]

    def _suits(self, finding: Finding) -> bool:
        if finding.code != self.code and (self.code or finding.code == SIMILAR):
            return False
        if not isinstance(finding.evidence, Provenance):
            return not (self.source or self.decision.is_about_origin)
        names = (name for source in finding.evidence.source.spellings for name in _names(source))
        return not self.source or self.source.lower() in names


def _names(source: Source) -> set[str]:
    any_release = source.purl and re.split(r"[@?](?!.*/)", source.purl)[0]
    names = source.name, source.title, source.purl, any_release, source.url
    return {name.lower() for name in names if name}
