"""An audit's copies by the source that they come from, as a reviewer hands them over."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from memlens.analysis.audit import Audit
from memlens.base.wording import place
from memlens.findings.copies import Copy
from memlens.findings.finding import Finding


@dataclass(frozen=True)
class Occurrence:
    finding: Finding
    copy: Copy
    path: str  # from the repository's root

    @property
    def status(self) -> str:
        if self.finding.reason is None:
            return "open"
        is_attributed = self.finding.settled_by == "attribution"
        return "attributed" if is_attributed else f"accepted: {self.finding.reason}"

    def __str__(self) -> str:
        first, last = self.copy.lines
        return f"{place(self.path, self.finding.place.cell, first)}-{last}"


@dataclass(frozen=True)
class Component:
    """One release's code under one licence."""

    occurrences: list[Occurrence]

    @property
    def first(self) -> Copy:
        return self.occurrences[0].copy

    @property
    def copyrights(self) -> list[str]:
        notices = (occurrence.copy.licence.copyright or "" for occurrence in self.occurrences)
        return sorted({line for notice in notices for line in notice.split("\n") if line})


def components(audit: Audit) -> list[Component]:
    """Accepted and attributed copies are among them: the code is there all the same."""
    found = defaultdict(list)
    for finding in (f for v in audit.verdicts for f in (*v.findings, *v.accepted)):
        if isinstance(copy := finding.evidence, Copy):
            path = Path(os.path.abspath(finding.place.path or ""))
            path = path.relative_to(audit.root) if audit.root in path.parents else path
            key = copy.source.title.lower(), copy.source.purl or "", copy.licence.expression
            found[key].append(Occurrence(finding, copy, path.as_posix()))
    return [Component(found[key]) for key in sorted(found)]


def scope(audit: Audit) -> str:
    """Say what such a list leaves out."""
    part = " It covers only changed code." if audit.change else ""
    return f"{audit.search_limits} {audit.coverage.sentence}{part}"
