"""What to look at after a finding: the function's age, and the lines to search for."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.base.errors import MemlensError
from memlens.findings.finding import Place
from memlens.source.blame import is_shallow, line_times, times_written
from memlens.source.discovery import repository_root
from memlens.source.secrets import masked
from memlens.syntax.regions import Region

if TYPE_CHECKING:
    from memlens.detectors.membership.tokens import Token

_SUGGESTED_LINES = 3
_SHORTEST_LINE = 20  # a shorter one matches too much
_DATE = re.compile(r"\d{4}(-\d\d){0,2}")


@dataclass(frozen=True)
class Age:
    """When some lines were written, against the end of a model's data."""

    message: str
    written: str | None = None  # the day of its oldest line
    before_cutoff: bool | None = None


NOT_ON_DISK = Age("Git cannot date it: it was not read from the working tree.")


@dataclass(frozen=True)
class Line:
    """A line that is worth searching for."""

    line: int
    text: str


def distinctive_lines(region: Region, tokens: Sequence["Token"], written: str = "") -> list[Line]:
    """Where the target's lead is greatest. Without tokens, the longest lines stand in.

    A line with a secret is never one of them. `written` is the text before names were restored.
    """
    lead: dict[int, float] = defaultdict(float)
    for token in tokens:
        lead[region.line_at(token.end - 1)] += token.advantage * token.reason.weight
    written = written or region.text
    versions = (text.split("\n") for text in (region.text, written, masked(written)))
    lines = {
        text.strip(): Line(number, text.strip())
        for number, (text, own, shown) in enumerate(zip(*versions, strict=True), region.start_line)
        if text.strip() and own == shown
    }

    def worth(line: Line) -> tuple[bool, float, int]:
        return len(line.text) >= _SHORTEST_LINE, lead[line.line], len(line.text)

    return sorted(lines.values(), key=worth, reverse=True)[:_SUGGESTED_LINES]


class Ages:
    """Dates places by git's history, against a model's cutoff."""

    def __init__(self, cutoff: str | None) -> None:
        self._cutoff = cutoff if cutoff and _DATE.fullmatch(cutoff) else None

    def of(self, places: Sequence[Place]) -> list[Age]:
        """Date places of one document, with one question to git."""
        file, regions = (places[0].path or Path()).resolve(), [place.region for place in places]
        times = "it is in a notebook" if places[0].cell else _times_or_reason(file, regions)
        return [self._age(region, times) for region in regions]

    def _age(self, region: Region, times: Mapping[int, int] | str) -> Age:
        if isinstance(times, str):
            return Age(f"Git cannot date it: {times}.")
        oldest = min(times_written(region.text, region.start_line, times), default=None)
        if oldest is None:
            return Age("Git cannot date it: its file has just changed.")
        day = datetime.fromtimestamp(oldest, UTC).date().isoformat()
        dated = f"Its oldest line dates from {day}"
        if self._cutoff is None:
            return Age(f"{dated}. The model's cutoff is not known.", day)
        if day[: len(self._cutoff)] <= self._cutoff:
            how = (
                f"and the model's data runs to {self._cutoff}, so it may have learned it from here"
            )
            return Age(f"{dated}, {how}.", day, before_cutoff=True)
        how = f"after the model's data ends in {self._cutoff}, so look for an earlier source"
        return Age(f"{dated}, {how}.", day, before_cutoff=False)


def _times_or_reason(file: Path, regions: Sequence[Region]) -> Mapping[int, int] | str:
    root = repository_root(file)
    if root is None:
        return "it is not in a repository"
    try:
        if is_shallow(root):
            return "this clone is shallow"
        lines = [(region.start_line, region.end_line) for region in regions]
        return line_times(root, file, "-M", "-C", only=lines)
    except OSError:
        return "its file has just changed"
    except MemlensError as error:
        return "it is not committed" if "no such" in str(error) else str(error).rstrip(".")
