"""An audit's open declarations, with those of one origin taken together."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from memlens.base.wording import counted
from memlens.findings.declarations import Declaration
from memlens.findings.finding import Finding


@dataclass(frozen=True)
class DeclaredOrigin:
    """The places that are declared to come from one origin, under one licence."""

    findings: list[Finding]
    first: Declaration

    @property
    def files(self) -> int:
        return len({finding.place.path for finding in self.findings})

    @property
    def fields(self) -> dict[str, Any]:
        source = self.first.fields["source"]
        counts = {"findings": len(self.findings), "files": self.files}
        severity = self.findings[0].severity
        return {"name": source["name"], "licence": source["licence"], "severity": severity} | counts


def declared_origins(findings: Iterable[Finding]) -> list[DeclaredOrigin]:
    """Group declarations, in the order of each origin's first. One with no origin stands alone."""
    grouped: dict[object, list[tuple[Finding, Declaration]]] = defaultdict(list)
    for finding in findings:
        if isinstance(found := finding.evidence, Declaration):
            origin = found.source.name.lower() or found.source.url or str(finding.place)
            grouped[origin, found.licence.expression, finding.severity].append((finding, found))
    return [DeclaredOrigin([f for f, _ in group], group[0][1]) for group in grouped.values()]


def declared_headline(origins: list[DeclaredOrigin]) -> str:
    if not origins:
        return ""
    places = counted(sum(len(origin.findings) for origin in origins), "place")
    return (
        f"Comments declare that code in {places} came from {counted(len(origins), 'other source')}."
    )
