"""How a baseline knows someone else's lines: by their shapes, their source and its licence."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from memlens.findings.copies import MatchedLine
from memlens.findings.provenance import Source
from memlens.syntax.regions import Region


@dataclass(frozen=True)
class TakenLines(Region):
    """Lines from elsewhere, as they were found and before any correction. They may be renamed."""

    source: Source
    licence: str
    # Whether the licence asks for more than another one did, or is denied where that was not.
    is_stricter_than: Callable[[str], bool] = field(compare=False, repr=False)

    @property
    def shapes(self) -> bytes:
        """Their tokens without names, two bytes each."""
        raise NotImplementedError

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.shapes).digest()

    @property
    def source_names(self) -> list[str]:
        """Name each source that has them, the likeliest origin first."""
        return [self.source.name]

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self.digest, origin_of(self.source_names[0], self.licence))


@dataclass(frozen=True)
class CopiedLines(TakenLines):
    """Lines that match an indexed source."""

    matched: Sequence[MatchedLine] = field(compare=False, repr=False)
    others: tuple[Source, ...]

    @cached_property
    def shapes(self) -> bytes:
        return b"".join(line.shapes for line in self.matched)

    @property
    def source_names(self) -> list[str]:
        sources = self.source, *self.others
        # A decision may name the project that carries the code, whose title ends in its version.
        hosts = (source.found_in.rsplit(" ", 1)[0] for source in sources if source.found_in)
        # The index's name comes first, so that a fingerprint does not depend on the shipped lists.
        names = (name for source in sources for name in (source.as_indexed.name, source.name))
        return list(dict.fromkeys([*names, *hosts]))


@dataclass(frozen=True)
class DeclaredLines(TakenLines):
    """Lines that a comment gives to someone else."""

    @cached_property
    def shapes(self) -> bytes:
        return shapes_of(self.text, self.language.name)

    @property
    def source_names(self) -> list[str]:
        return [self.source.url or self.source.name]


def shapes_of(text: str, language: str) -> bytes:
    from memlens.syntax.tokens import shapes, tokenize  # numpy is slow to import

    return shapes(tokenize(text, language).codes).astype("<u2").tobytes()


def origin_of(source_name: str, licence: str) -> bytes:
    """Give the part of a fingerprint that is not the code."""
    return f"{source_name} {licence}".encode(errors="replace")


def fingerprint_of(digest: bytes, origin: bytes) -> str:
    return hashlib.sha256(digest + origin).hexdigest()[:32]
