"""One finding for lines that both match a source and are declared to come from elsewhere."""

from collections.abc import Iterable

from memlens.findings.copies import Copy
from memlens.findings.declarations import Declaration
from memlens.findings.finding import Finding


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Leave out each declaration that a copy has taken as its evidence.

    One whose licence is denied stays beside a copy whose licence is allowed, or a gate would pass.
    """
    findings = list(findings)
    taken: set[tuple[int, str]] = set()  # a comment's line, and a severity that a copy answers for
    for finding in findings:
        if isinstance(copy := finding.evidence, Copy) and copy.declaration:
            taken |= {(copy.declaration.comment_line, s) for s in ("note", finding.severity)}

    def is_taken(finding: Finding) -> bool:
        evidence = finding.evidence
        return (
            isinstance(evidence, Declaration) and (evidence.comment_line, finding.severity) in taken
        )

    return [finding for finding in findings if not is_taken(finding)]
