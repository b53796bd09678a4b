"""Where some lines came from, and under what licence. A copy and a declaration both say that."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from memlens.licences.licence import Licence, Ruling

Lines = tuple[int, int]  # the first and the last, from 1

# No more sources, ranges or copyright notices are named in a sentence.
MAX_LISTED = 3
_NOT_RULED_ON = Ruling(False, "", "", ())


@dataclass(frozen=True)
class Source:
    """The project that some code came from. A comment that names one may say little more."""

    name: str  # empty if it is not known
    version: str | None = None
    purl: str | None = None
    path: str | None = None
    ranges: tuple[Lines, ...] = ()  # of that file, in order: the lines that were taken
    row: int | None = None  # of training data
    found_in: str | None = None  # the indexed project that vendors it, or Debian's package of it
    found_in_purl: str | None = None
    url: str | None = None  # that a comment or a reviewer gave
    versions: tuple[str, ...] = ()  # in order, if several indexed releases have the same code
    indexed_name: str | None = None  # Debian's name for it, under which the index has it

    @property
    def as_indexed(self) -> "Source":
        """Spell it as the index does. Decisions and credits may know it by either spelling."""
        if not (self.indexed_name and self.found_in):
            return self
        version = self.found_in.removeprefix(self.indexed_name).strip() or None
        spelled = replace(self, name=self.indexed_name, version=version, purl=self.found_in_purl)
        return replace(spelled, found_in=None, found_in_purl=None, indexed_name=None)

    @property
    def spellings(self) -> tuple["Source", ...]:
        return (self, self.as_indexed) if self.indexed_name else (self,)

    @property
    def start_line(self) -> int | None:
        return self.ranges[0][0] if self.ranges else None

    @property
    def end_line(self) -> int | None:
        return self.ranges[-1][1] if self.ranges else None

    @property
    def title(self) -> str:
        if self.row:
            return f"{self.name}, row {self.row}"
        name = self.name or self.url or "an unnamed source"
        return f"{name} {self.version}" if self.version else name

    @property
    def lines(self) -> str:
        """Its file and ranges, as in `zlib.c:10-25,60-71`."""
        ranges = ",".join(f"{first}-{last}" for first, last in self.ranges)
        return ":".join(filter(None, (self.path, ranges)))

    @property
    def place(self) -> str:
        """Its lines, and the indexed source that has them if that goes by another name."""
        holder = f"Debian's {self.found_in}" if self.indexed_name else self.found_in
        return f"{self.lines} in {holder}" if holder else self.lines

    def __str__(self) -> str:
        if not self.path or (self.row and self.path == self.name):
            return self.title
        return f"{self.title}, {self.place}"

    @property
    def fields(self) -> dict[str, Any]:
        fields = {name: value for name, value in asdict(self).items() if value}
        if self.versions:
            fields["versions"] = list(self.versions)
        fields.pop("indexed_name", None)  # `found_in` has it
        return {
            "name": self.name or None,
            "version": self.version,
            "purl": self.purl,
            "path": self.path,
            "start_line": self.start_line,
            "end_line": self.end_line,
        } | (fields | {"ranges": [list(lines) for lines in self.ranges]})


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """Lines of the examined text that are someone else's."""

    lines: Lines
    source: Source
    licence: Licence
    ruling: Ruling = _NOT_RULED_ON

    def licence_details(self) -> Iterator[str]:
        """Say what the licence is, whose the code is, and what follows for this project."""
        stated = f"Licence: {self.licence.expression}{', from' if self.licence.is_named else ':'}"
        notices = (self.licence.copyright or "").split("\n")
        yield f"{stated} {self.licence.where}. {listed(notices)}".rstrip()
        yield f"{self.ruling.obligation} {self.ruling.why}".strip()

    @property
    def fields(self) -> dict[str, Any]:
        licence = self.licence
        stated = {"licence": licence.expression, "licence_from": licence.where}
        return {
            "source": self.source.fields | stated | {"copyright": licence.copyright},
            "policy": {
                "allowed": self.ruling.is_allowed,
                "reason": self.ruling.why,
                "obligation": self.ruling.obligation,
            },
        }


def listed(items: list[str]) -> str:
    """Join the first few, and count the rest."""
    more = [f"and {len(items) - MAX_LISTED} more"] if len(items) > MAX_LISTED else []
    return "; ".join([*items[:MAX_LISTED], *more])
