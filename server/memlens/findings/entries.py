"""One entry of a baseline."""

import hashlib
import re
from datetime import date
from typing import Any, NamedTuple

from msgspec import Struct

from memlens.findings.copied_lines import CopiedLines, TakenLines
from memlens.findings.decisions import Decision, Kind
from memlens.findings.finding import Place
from memlens.findings.rules import COPIED, SIMILAR
from memlens.syntax.ignores import is_a_reason

Stored = dict[str, Any]  # an entry as it is written, with any field that a user has added
# The fields that limit or change what an entry accepts. Format 1 has none of them.
TERMS = ("decision", "until", "corrected_source", "corrected_licence")
# A copy is looked for by the shapes of this many of its first tokens.
_OPENING_TOKENS = 12
_SHAPES = re.compile(r"(\d{1,9}):((?:[0-9a-f]{4})+):([0-9a-f]{64})")


class Shapes(NamedTuple):
    """Enough of a copy's shapes to find them in a text, wherever a match starts and ends."""

    tokens: int
    opening: bytes
    digest: bytes

    def __str__(self) -> str:
        return f"{self.tokens}:{self.opening.hex()}:{self.digest.hex()}"


class Entry(Struct):
    """A decision, and the code that it is about."""

    fingerprint: str
    code: str
    reason: str
    # For reviewers, who may have edited them.
    name: object = None
    path: object = None
    source: object = None
    licence: object = None
    indexed: object = None  # the name of the indexed source that held the copy
    decided_by: object = None
    decided_on: object = None
    shapes: object = None
    decision: Kind = "accepted"
    until: date | None = None
    corrected_source: str | None = None
    corrected_licence: str | None = None

    def __post_init__(self) -> None:
        self.code = self.code.lower()

    @property
    def id(self) -> str:
        """Name it briefly. One place may have findings of several codes."""
        return hashlib.sha256(" ".join(self.key).encode()).hexdigest()[:8]

    @property
    def key(self) -> tuple[str, str]:
        """What a baseline has one entry for."""
        return self.fingerprint, decided_code(self.code)

    @property
    def terms(self) -> tuple[object, ...]:
        """All that it decides, whichever code that is about."""
        return is_a_reason(self.reason), *(getattr(self, name) for name in TERMS)

    @property
    def effect(self) -> tuple[object, ...]:
        """All that bears on what it settles. An entry in which this changes is a new decision."""
        return *self.key, self.copied_shapes, *self.terms

    @property
    def copied_shapes(self) -> Shapes | None:
        if not (isinstance(self.shapes, str) and (parts := _SHAPES.fullmatch(self.shapes))):
            return None
        return Shapes(int(parts[1]), bytes.fromhex(parts[2]), bytes.fromhex(parts[3]))

    @property
    def suits_any_source(self) -> bool:
        """Whether it sets aside the source that was found, so that another changes nothing."""
        names_origin = self.decision == "corrected" and self.corrected_source is not None
        return names_origin or self.decision == "not_a_copy"

    def as_decision(self) -> Decision:
        return Decision(
            self.reason,
            self.decision,
            self.until,
            self.corrected_source,
            self.corrected_licence,
            by=str(self.decided_by) if self.decided_by else None,
            on=str(self.decided_on) if self.decided_on else None,
            entry=self.fingerprint,
        )


def decided_code(code: str) -> str:
    """A decision on a match holds whether that is judged a copy or only similar."""
    return COPIED if code == SIMILAR else code


def stored(place: Place, code: str, path: str, decision: Decision) -> Stored:
    """Write an entry. `path` is the file's, from the baseline's folder."""
    region = place.region
    entry: Stored = {"fingerprint": region.fingerprint, "code": code, "reason": decision.reason}
    entry |= {"name": region.name, "path": path}
    if isinstance(region, TakenLines):
        entry |= {"source": region.source.title, "licence": region.licence}
    if isinstance(region, CopiedLines):
        shapes = Shapes(
            len(region.shapes) // 2, region.shapes[: 2 * _OPENING_TOKENS], region.digest
        )
        indexed = region.source.as_indexed
        entry |= {"indexed": indexed.found_in or indexed.name, "shapes": str(shapes)}
    if decision.kind != "accepted":
        entry["decision"] = decision.kind
    fields = decision.fields
    return entry | {name: fields[name] for name in fields if name not in ("entry", "expired")}
