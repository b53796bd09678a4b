"""What was read about the licence of some code. This module is quick to import."""

from collections.abc import Callable
from dataclasses import dataclass, field

UNKNOWN = "unknown"
CONFLICTING = "conflicting"


@dataclass(frozen=True)
class Licence:
    """The licence of some lines, and the evidence for it."""

    expression: str  # SPDX's, or UNKNOWN or CONFLICTING
    where: str
    copyright: str | None  # whole notices, one on each line
    # Reads the texts that state it, each after its path. The source must still be open.
    texts: Callable[[], list[tuple[str, str]]] = field(compare=False, repr=False)
    # What the file's header and its project say, which a less careful reading would have given.
    nearby: tuple[str, ...] = ()

    @property
    def is_named(self) -> bool:
        return self.expression not in (UNKNOWN, CONFLICTING)

    @property
    def label(self) -> str:
        return self.expression if self.is_named else f"licence {self.expression}"


@dataclass(frozen=True)
class Statement:
    """What one place, such as a header or a licence file, says of the licence."""

    expression: str
    where: str  # completes "MIT, from ..." and "unknown: ..."
    copyrights: tuple[str, ...] = ()

    @property
    def is_named(self) -> bool:
        return self.expression not in (UNKNOWN, CONFLICTING)


@dataclass(frozen=True)
class Ruling:
    """What follows from a licence for this project."""

    is_allowed: bool
    why: str  # a sentence, where a policy or the project's own licence decided
    obligation: str
    chosen: tuple[str, ...]  # the licences that apply, where the source offers a choice
