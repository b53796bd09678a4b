"""What the search for copies covered."""

from collections.abc import Sequence
from dataclasses import dataclass

from memlens.base.wording import counted

NO_INDEX = (
    "There is no index, so no source or licence was looked for. "
    "`memlens index add --starter` makes one."
)
# The share of unseen functions that match the starter index falsely: see docs/benchmarks.md.
FALSE_MATCH_RATE = 0.0011


@dataclass(frozen=True)
class Searched:
    sources: Sequence[str]
    lines: int  # of the sources
    functions: int  # of the audited code
    own_sources: Sequence[str] = ()

    @property
    def expected_by_chance(self) -> float:
        return self.functions * FALSE_MATCH_RATE

    def headline(self, copies: int) -> str:
        chance = self.expected_by_chance
        return (
            f"{counted(copies, 'copy', 'copies')} found in {counted(self.functions, 'function')} "
            f"and the code around; {chance:,.{2 if chance < 1 else 1}f} expected by chance."
        )

    @property
    def limits(self) -> str:
        sources = counted(len(self.sources), "indexed source")
        sources = " and ".join(self.sources) if len(self.sources) <= 3 else sources
        own = ", ".join(self.own_sources)
        return (
            f"Searched {sources} ({self.lines:,} lines). Copies of other code cannot be found."
            + (f" Left out, as this project's own code: {own}." if own else "")
        )
