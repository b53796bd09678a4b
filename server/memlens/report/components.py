"""An audit's third-party code by the source that it comes from, as a reviewer hands it over.

What is handed over leaves the team, so it has no reviewer's name or reason.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from memlens.analysis.audit import Audit
from memlens.base import wording
from memlens.findings.attribution import copyright_lines
from memlens.findings.copies import Copy
from memlens.findings.declarations import Declaration
from memlens.findings.finding import Finding, Place
from memlens.findings.provenance import Lines, Provenance
from memlens.findings.rules import SIMILAR

_IGNORE_COMMENT = re.compile(r"[ \t]*memlens:[ \t]*ignore.*")
_WEB_ADDRESS = re.compile(r"(https?://[\w.-]+(?::\d+)?)([/?][^#]*)?(?:#(.*))?", re.IGNORECASE)
_PURL = re.compile(r"pkg:[^\s/]+/\S+")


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

    @property
    def copyrights(self) -> list[str]:
        return copyright_lines(self.found.licence.copyright or "")

    @property
    def sentence(self) -> str:
        """Say where it is, what shows that it is the source's, and whether it is settled."""
        return f"{self} {_evidence(self.found)} ({self.status})."


@dataclass(frozen=True)
class Component:
    """One release's code under one licence."""

    occurrences: list[Occurrence]

    @property
    def first(self) -> Provenance:
        return self.occurrences[0].found

    @property
    def name(self) -> str:
        source = self.first.source
        return source.title if source.row or not source.name else source.name

    @property
    def purl(self) -> str | None:
        """A comment may give one that is malformed."""
        purl = self.first.source.purl
        return purl if purl and _PURL.fullmatch(purl) else None

    @property
    def links(self) -> list[str]:
        """Those of its URLs that are well formed, or can be made so by escapes."""
        return [*dict.fromkeys(filter(None, map(_escaped, self.urls)))]

    @property
    def urls(self) -> list[str]:
        return sorted({url for place in self.occurrences if (url := place.found.source.url)})

    @property
    def copyrights(self) -> list[str]:
        return sorted({line for place in self.occurrences for line in place.copyrights})


def project_name(audit: Audit) -> str:
    """A checkout's folder is no name, since the same commit may lie in any."""
    subject = audit.subject
    return subject.stated_name or ("unnamed project" if subject.commit else subject.name)


def components(audit: Audit) -> list[Component]:
    """Accepted and attributed copies are among them: the code is there all the same."""
    occurrences = [
        Occurrence(place, _without_reasons(found), status, _from_the_top(audit, place))
        for place, found, status in _third_party_code(audit)
    ]
    grouped = defaultdict(list)
    for own in sorted(occurrences, key=lambda o: (o.path, o.place.cell or 0, o.found.lines)):
        grouped[_origin(own.found)].append(own)
    return [Component(grouped[key]) for key in sorted(grouped)]


def _from_the_top(audit: Audit, place: Place) -> str:
    """Name a file without the folders that the project happens to lie in."""
    path = Path(os.path.abspath(place.path or ""))
    for top in (audit.root, audit.root.resolve()):
        if top in path.parents:
            return path.relative_to(top).as_posix()
    try:
        return Path(os.path.relpath(path, audit.subject.folder)).as_posix()
    except ValueError:  # it is on another drive
        return path.as_posix()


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
        where=cut(was.where),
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


def _evidence(found: Provenance) -> str:
    if not isinstance(found, Copy):
        return "is declared by a comment to come from this source"
    if not found.source.lines:
        return "comes from this source, by a reviewer's correction"
    place = f"{found.source.place}," if found.source.found_in else found.source.lines
    if found.kind != "copy":
        return f"is a {found.kind} of {place.rstrip(',')}"
    return f"matches {place} in {found.aligned:,} of {found.tokens:,} tokens"


def _escaped(url: str) -> str | None:
    if not (parts := _WEB_ADDRESS.fullmatch(url)):
        return None
    path, fragment = (
        quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", part or ""), safe="%/:?@!$&'()*+,;=")
        for part in parts.group(2, 3)
    )
    return f"{parts[1]}{path}#{fragment}" if fragment else f"{parts[1]}{path}"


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
