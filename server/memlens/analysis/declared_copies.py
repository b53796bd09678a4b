"""Code that is both declared and matched, which takes one decision with or without an index."""

from collections.abc import Sequence

from memlens.findings.accepted import Accepted
from memlens.findings.copied_lines import CopiedLines, DeclaredLines
from memlens.findings.copies import Copy
from memlens.findings.declarations import Declaration
from memlens.findings.entries import Entry
from memlens.findings.finding import Finding
from memlens.findings.overlap import account_for
from memlens.syntax.outline import Document


def without_repeats(document: Document, findings: Sequence[Finding]) -> list[Finding]:
    """Merge declarations into their copies, except a denied one that says more than those do.

    Or else a decision on one function would let through a whole file, or a stricter licence.
    """

    def says_more(finding: Finding) -> bool:
        found, region = finding.evidence, finding.place.region
        if not (isinstance(region, DeclaredLines) and finding.is_denied_copy):
            return False
        assert isinstance(found, Declaration)
        copies = (f.evidence for f in findings if f.is_denied_copy and isinstance(f.evidence, Copy))
        lines = [c.lines for c in copies if not region.is_stricter_than(c.licence.expression)]
        return not account_for(lines, found.lines, document.outline.whole)

    # A copy answers for its declaration, but an allowed one does not for one that is denied.
    taken: set[tuple[int, str]] = set()  # a comment's line, and a severity
    for finding in findings:
        copy = finding.evidence
        if isinstance(copy, Copy) and copy.declaration and copy.replaces_declaration:
            taken |= {(copy.declaration.comment_line, s) for s in ("note", finding.severity)}

    def is_taken(finding: Finding) -> bool:
        found = finding.evidence
        return isinstance(found, Declaration) and (found.comment_line, finding.severity) in taken

    return [finding for finding in findings if not is_taken(finding) or says_more(finding)]


def entry_by_other_evidence(
    document: Document, finding: Finding, findings: Sequence[Finding], baselines: Sequence[Accepted]
) -> Entry | None:
    """Find the decision on the same code, made while an index had it or while none did."""
    copy, region = finding.evidence, finding.place.region
    if not (isinstance(copy, Copy) and isinstance(region, CopiedLines)):
        return next(
            filter(None, (b.entry_for_copies_in(document, finding) for b in baselines)), None
        )
    declared = next((f for f in findings if _is_declaration_of(copy, f)), None)
    if declared is None or copy.declaration is None:
        return None
    # The match may tell what the reviewer did not know: stricter terms, or that it is a copy.
    if region.is_stricter_than(copy.declaration.licence.expression):
        return None
    if finding.is_denied_copy and not declared.is_denied_copy:
        return None
    entry = next(filter(None, (b.entry_for(declared) for b in baselines)), None)
    return entry if entry and entry.decision != "not_a_copy" else None


def _is_declaration_of(copy: Copy, finding: Finding) -> bool:
    """Whether a finding is the copy's own declaration, and covers all of it."""
    found = finding.evidence
    if not (isinstance(found, Declaration) and copy.declaration and copy.replaces_declaration):
        return False
    covers = found.lines[0] <= copy.lines[0] and copy.lines[1] <= found.lines[1]
    return covers and found.comment_line == copy.declaration.comment_line
