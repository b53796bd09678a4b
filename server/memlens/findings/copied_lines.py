"""How a baseline knows a copy."""

import hashlib
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field

from memlens.syntax.regions import Region


@dataclass(frozen=True)
class CopiedLines(Region):
    """A baseline knows them by their shapes, source and licence, so they may be renamed."""

    shapes: bytes  # a digest
    source: str  # its name
    licence: str
    # Whether the licence asks for more than another one did, or is denied where that was not.
    is_stricter_than: Callable[[str], bool] = field(compare=False, repr=False)

    @property
    def fingerprint(self) -> str:
        return self._fingerprint_under(self.licence)

    def accepted_as(self, fingerprints: Container[str], licences: Iterable[str]) -> Iterator[str]:
        """Find the acceptances of these lines under another licence that still hold."""
        for licence in licences:
            fingerprint = self._fingerprint_under(licence)
            if fingerprint in fingerprints and not self.is_stricter_than(licence):
                yield fingerprint

    def _fingerprint_under(self, licence: str) -> str:
        return hashlib.sha256(self.shapes + f"{self.source} {licence}".encode()).hexdigest()[:32]
