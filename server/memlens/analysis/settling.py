"""Applying decisions to findings: baselines, attributions, ignore comments and kept notices.

A decision is about lines, which need not be those of today's match. So a match is first cut into
the parts that have different decisions, and each part is a finding of its own.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.analysis.declared_copies import entry_by_other_evidence, without_repeats
from memlens.analysis.environment import Environment
from memlens.analysis.ignoring import ignored_stretches
from memlens.analysis.splitting import split
from memlens.base.errors import MemlensError
from memlens.detectors.licensing import Licensing
from memlens.detectors.provenance import finding_of
from memlens.findings.accepted import Accepted, Claim
from memlens.findings.copies import Copy
from memlens.findings.decisions import Decision, corrected
from memlens.findings.declarations import Declaration
from memlens.findings.entries import Entry, decided_code
from memlens.findings.finding import Finding
from memlens.findings.rules import SIMILAR
from memlens.syntax.ignores import ANY_CODE
from memlens.syntax.outline import Document

if TYPE_CHECKING:
    from memlens.findings.attribution import Credit


class Settling:
    """Settles the findings of one project's documents."""

    def __init__(self, environment: Environment, licensing: Callable[[], Licensing]) -> None:
        self._environment, self._make_licensing = environment, licensing

    def settled(self, document: Document, findings: Sequence[Finding]) -> list[Finding]:
        """Give a document's findings, each with what was decided about it."""
        if not findings:
            return []
        findings = [*self._by_baselines(document, findings)]
        honours_ignores = self._environment.honours_ignores
        if copies := [f.evidence for f in findings if isinstance(f.evidence, Copy)]:
            from memlens.findings.attribution import credits_in  # licences are slow to import

            outline = document.outline.whole
            credits = [*credits_in(outline)]
            ignored = [*ignored_stretches(outline, copies)] if honours_ignores else []
            findings = [part for f in findings for part in self._by_snippets(document, f, credits)]
            findings = [part for f in findings for part in self._by_comments(document, f, ignored)]
        if honours_ignores:
            findings = [*map(_by_own_comment, findings)]
        return [self._by_notices(document, _by_entry(finding)) for finding in findings]

    @cached_property
    def _licensing(self) -> Licensing:
        return self._make_licensing()

    def _by_baselines(self, document: Document, findings: Sequence[Finding]) -> Iterator[Finding]:
        """Give each finding, or each of its parts, the decision that a baseline has on it."""
        try:
            baselines = self._environment.baselines.governing(document.path)
        except MemlensError as error:
            self._environment.on_error(error)
            baselines = []
        for finding, entry, claims in _entries_about(
            document, without_repeats(document, findings), baselines
        ):
            parts = [(finding, entry)]
            if claims and isinstance(finding.evidence, Copy):
                cut = split(finding.evidence, claims)
                parts = [(self._part(document, finding, part), own) for part, own in cut]
            for part, own in parts:
                own = own or entry_by_other_evidence(document, part, findings, baselines)
                decision = own.as_decision() if own else _outdated_correction(part, baselines)
                yield self._decided(document, part, decision)

    def _decided(self, document: Document, finding: Finding, decision: Decision | None) -> Finding:
        if decision is None:
            return finding
        found = finding.evidence
        if decision.is_correction and isinstance(found, Copy | Declaration):
            judged = finding_of(document, corrected(found, decision), self._licensing)
            # An expired correction no longer speaks for the code, and may still speak against it.
            if not decision.has_expired or _is_denied(judged):
                finding = replace(judged, place=finding.place)
        return replace(finding, decision=decision)

    def _by_snippets(
        self, document: Document, finding: Finding, credits: Sequence["Credit"]
    ) -> list[Finding]:
        copy = finding.evidence
        if not (isinstance(copy, Copy) and copy.ruling.is_allowed) or _is_dismissed(finding):
            return [finding]
        first, last = copy.lines
        touching = (c for c in credits if c.lines[0] < last and first < c.lines[1])
        honouring = [credit for credit in touching if credit.honours(copy)]
        if any(credit.covers(first, last) for credit in honouring):
            return [finding.attributed()]
        if finding.decision:
            return [finding]
        parts = split(copy, [(credit, range(*credit.lines)) for credit in honouring])
        found = ((self._part(document, finding, part), credit) for part, credit in parts)
        return [part.attributed() if credit else part for part, credit in found]

    def _by_comments(
        self, document: Document, finding: Finding, ignored: Sequence[tuple[str, range]]
    ) -> list[Finding]:
        copy = finding.evidence
        if not isinstance(copy, Copy) or finding.settled_by or _is_dismissed(finding):
            return [finding]
        if finding.decision:  # whose lines it must keep
            reason = next((reason for reason, lines in ignored if copy.lines[0] in lines), None)
            return [finding.accepted("comment", reason)]
        return [
            self._part(document, finding, part).accepted("comment", reason)
            for part, reason in split(copy, ignored)
        ]

    def _by_notices(self, document: Document, finding: Finding) -> Finding:
        """Settle allowed code that its own file, or the project's notices, credit already."""
        found = finding.evidence
        if (
            finding.settled_by
            or finding.code == SIMILAR
            or not isinstance(found, Copy | Declaration)
        ):
            return finding
        if not (found.ruling.is_allowed and found.licence.is_named):
            return finding
        from memlens.findings import kept_notices  # licences are slow to import

        if isinstance(found, Copy) and (line := kept_notices.kept_in(document.outline, found)):
            return finding.attributed(f"its notice is kept on line {line}")
        if document.path:
            path = Path(os.path.abspath(document.path))
            top = self._licensing.folder_of(document)
            for file in self._environment.baselines.notice_files.above(path, top):
                if kept_notices.credited_in(file.text, found, path):
                    return finding.attributed(f"credited in {file.name}")
        return finding

    def _part(self, document: Document, finding: Finding, part: Copy) -> Finding:
        return finding if part is finding.evidence else finding_of(document, part, self._licensing)


def _entries_about(
    document: Document, findings: Sequence[Finding], baselines: Sequence[Accepted]
) -> Iterator[tuple[Finding, Entry | None, list[Claim]]]:
    """Give each finding with its own entry, or else with those that are about some of its lines."""
    entries = [next(filter(None, (b.entry_for(f) for b in baselines)), None) for f in findings]
    matches = [n for n, f in enumerate(findings) if isinstance(f.evidence, Copy)]
    claims: list[list[Claim]] = [[] for _ in findings]
    for accepted in baselines if any(entries[n] is None for n in matches) else ():
        found = accepted.claims(document, [findings[n] for n in matches])
        for n, more in zip(matches, found, strict=True):
            if entries[n] is None:
                claims[n] += more
    return zip(findings, entries, claims, strict=True)


def _outdated_correction(finding: Finding, baselines: Sequence[Accepted]) -> Decision | None:
    entry = next(filter(None, (b.outdated_correction(finding) for b in baselines)), None)
    return replace(entry.as_decision(), is_outdated=True) if entry else None


def _by_own_comment(finding: Finding) -> Finding:
    if not _is_dismissed(finding):
        for code in (finding.code, decided_code(finding.code), ANY_CODE):
            finding = finding.accepted("comment", finding.place.region.ignores.get(code))
    return finding


def _by_entry(finding: Finding) -> Finding:
    decision = finding.decision
    if decision is None or finding.settled_by:
        return finding
    if decision.is_outdated:
        why = f"It has changed since a reviewer had its {decision.correction}."
        return replace(finding, why_unsettled=why)
    if decision.has_expired:
        return replace(finding, why_unsettled=_expiry(decision))
    if decision.kind == "corrected" and _is_denied(finding):
        why = f"A reviewer had its {decision.correction}, and its licence is not allowed."
        return replace(finding, why_unsettled=why)
    return finding.accepted("baseline", decision.reason)


def _expiry(decision: Decision) -> str:
    return f"The decision on it has expired: it held until {decision.until}."


def _is_denied(finding: Finding) -> bool:
    found = finding.evidence
    return isinstance(found, Copy | Declaration) and not found.ruling.is_allowed


def _is_dismissed(finding: Finding) -> bool:
    """Whether a reviewer says that it is no copy, which outweighs any credit or comment."""
    decision = finding.decision
    return decision is not None and decision.kind == "not_a_copy" and not decision.has_expired
