"""One finding for lines that both match a source and are declared to come from elsewhere."""

from collections.abc import Iterable

from memlens.findings.copies import Copy
from memlens.findings.finding import Finding


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Leave out each declaration that a copy has taken as its evidence."""
    findings = list(findings)
    copies = (finding.evidence for finding in findings if isinstance(finding.evidence, Copy))
    taken = [copy.declaration for copy in copies if copy.declaration]
    return [finding for finding in findings if finding.evidence not in taken]
