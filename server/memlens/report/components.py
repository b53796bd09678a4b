"""An audit's third-party code by the source that it comes from, as a reviewer hands it over.

What is handed over leaves the team, so it has no reviewer's name or reason.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from memlens.analysis.audit import Audit
from memlens.base import wording
from memlens.findings.attribution import copyright_lines
from memlens.findings.copies import Copy
from memlens.findings.declarations import Declaration
from memlens.findings.finding import Finding, Place
from memlens.findings.provenance import Lines, Provenance
from memlens.findings.rules import SIMILAR

_IGNORE_COMMENT = re.compile(r"[ \t]*memlens:[ \t]*ignore.*")


@dataclass(frozen=True)
class Occurrence:
    """One place that has a source's code."""

    place: Place
    found: Provenance
    status: str  # open, accepted or attributed
    path: str  # from the repository's root

    def __str__(self) -> str:
        first, last = self.found.lines
        return f"{wording.place(self.path, self.place.cell, first)}-{last}"


@dataclass(frozen=True)
class Component:
    """One release's code under one licence."""

    occurrences: list[Occurrence]

    @property
    def first(self) -> Provenance:
        return self.occurrences[0].found

    @property
    def urls(self) -> list[str]:
        return sorted({url for place in self.occurrences if (url := place.found.source.url)})

    @property
    def copyrights(self) -> list[str]:
        notices = (occurrence.found.licence.copyright or "" for occurrence in self.occurrences)
        return sorted({line for notice in notices for line in copyright_lines(notice)})


def components(audit: Audit) -> list[Component]:
    """Accepted and attributed copies are among them: the code is there all the same."""
    grouped = defaultdict(list)
    for place, as_found, status in _third_party_code(audit):
        found = _without_reasons(as_found)
        path = Path(os.path.abspath(place.path or ""))
        path = path.relative_to(audit.root) if audit.root in path.parents else path
        grouped[_origin(found)].append(Occurrence(place, found, status, path.as_posix()))
    return [Component(grouped[key]) for key in sorted(grouped)]


def _third_party_code(audit: Audit) -> Iterator[tuple[Place, Provenance, str]]:
    judged: dict[object, list[Lines]] = defaultdict(list)  # by document
    for finding in (f for v in audit.verdicts for f in (*v.findings, *v.accepted, *v.similar)):
        if isinstance(found := finding.evidence, Provenance):
            if isinstance(found, Copy) and (finding.outcome or finding.code != SIMILAR):
                judged[finding.place.path, finding.place.cell].append(found.lines)
            if _is_third_party(finding):
                yield finding.place, found, finding.outcome or "open"
    # A snippet credits a source even where the index does not have that.
    for verdict in audit.verdicts:
        matches = judged[verdict.place.path, verdict.place.cell]
        for snippet in (found for found in verdict.evidence if isinstance(found, Declaration)):
            first, last = snippet.lines
            if not any(start <= last and first <= end for start, end in matches):
                yield verdict.place, snippet, "attributed"


def _without_reasons(found: Provenance) -> Provenance:
    """An ignore comment may stand within a notice, and its reason is not for others to read."""

    def cut(text: str) -> str:
        return _IGNORE_COMMENT.sub("", text)

    was = found.licence
    licence = replace(
        was,
        copyright=was.copyright and cut(was.copyright),
        texts=lambda: [(path, cut(text)) for path, text in was.texts()],
    )
    return replace(
        found, source=replace(found.source, name=cut(found.source.name)), licence=licence
    )


def _is_third_party(finding: Finding) -> bool:
    """A similar match is, once someone has credited or accepted it."""
    if finding.outcome:
        return finding.outcome != "not_a_copy"
    was_accepted = finding.decision is not None and finding.decision.kind == "accepted"
    return finding.code != SIMILAR or was_accepted


def _origin(found: Provenance) -> tuple[str, ...]:
    """Where nothing names a source, its copyright lines tell it from the others."""
    source = found.source
    holder = "" if source.name or source.url else found.licence.copyright or ""
    return source.title.lower(), source.purl or "", found.licence.expression, holder


def scope(audit: Audit) -> str:
    """Say what such a list leaves out. It names no source that the project has no code from."""
    search = "No index was searched, so this has only what the code's comments declare."
    if searched := audit.searched:
        sources = wording.counted(len(searched.sources), "indexed source")
        search = f"Searched {sources}. Copies of other code cannot be found."
        if searched.outdated:
            search += " Some were indexed without their manifests, so their licences may be wrong."
        if searched.lacking_languages:
            search += " Some were indexed without files in this project's languages."
    part = " It covers only changed code." if audit.change else ""
    return f"{search} {audit.coverage.sentence}{part}"
