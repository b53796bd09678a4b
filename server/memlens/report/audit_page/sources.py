"""The table of sources: whose code the project has, on what terms, and how far that is settled."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from memlens.base.wording import counted
from memlens.findings.attribution import copyright_lines
from memlens.findings.copies import Copy
from memlens.findings.declarations import Declaration
from memlens.findings.provenance import Provenance
from memlens.report.audit_page.entries import STANDINGS, Entry


@dataclass(frozen=True)
class SourceRow:
    """One source's code under one licence."""

    entries: list[Entry]
    found: list[Provenance]  # of each entry

    @property
    def address(self) -> str:
        """Its package URL, or else a link that a comment or a reviewer gave."""
        addresses = (own.source.purl or own.source.url for own in self.found)
        address = next(filter(None, addresses), "")
        return "" if address == self.entries[0].source else address

    @property
    def copyright(self) -> str:
        """Give its first notice, and count the others. Each finding has its own in full."""
        notices = (own.licence.copyright or "" for own in self.found)
        lines = dict.fromkeys(line for notice in notices for line in copyright_lines(notice))
        first, *others = [line for line in lines if line not in self.entries[0].source] or [""]
        return f"{first} (and {counted(len(others), 'more notice')})" if others else first

    @property
    def standings(self) -> list[tuple[str, int]]:
        counts = Counter(entry.standing for entry in self.entries)
        return [(standing, counts[standing]) for standing in STANDINGS if counts[standing]]

    @property
    def is_third_party(self) -> bool:
        return any(entry.is_third_party for entry in self.entries)

    @property
    def is_denied(self) -> bool:
        return self.is_third_party and is_denied(self.found[0])

    @property
    def known_by(self) -> str:
        """Say what names this source or its licence."""
        ways = {
            "matched": any(isinstance(own, Copy) for own in self.found),
            "declared": any(not isinstance(own, Copy) or own.declaration for own in self.found),
            "corrected by a reviewer": any(entry.is_corrected for entry in self.entries),
        }
        return ", ".join(way for way, holds in ways.items() if holds)

    @property
    def files(self) -> int:
        return len({entry.path for entry in self.entries})


def is_denied(found: Provenance) -> bool:
    """Whether its licence is not allowed. A comment that gives no terms has none to deny."""
    return found.is_denied if isinstance(found, Declaration) else not found.ruling.is_allowed


def source_rows(entries: Iterable[Entry]) -> list[SourceRow]:
    """List what needs attention first. Two projects' policies may judge one source differently."""
    rows: dict[object, SourceRow] = defaultdict(lambda: SourceRow([], []))
    for entry in entries:
        if (found := entry.found) and entry.state != "similar":
            row = rows[entry.source, entry.licence, is_denied(found), found.ruling.obligation]
            row.entries.append(entry)
            row.found.append(found)

    def urgency(row: SourceRow) -> tuple[object, ...]:
        first = STANDINGS.index(row.standings[0][0])
        return not row.is_denied, first, -len(row.entries), row.entries[0].source.lower()

    return sorted(rows.values(), key=urgency)
