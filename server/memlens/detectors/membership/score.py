"""A unit's score, as evidence on its place. This module is quick to import."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from memlens.detectors.protocol import Judged
from memlens.syntax.units import Unit

if TYPE_CHECKING:
    from memlens.detectors.membership.restoring import Restored
    from memlens.detectors.membership.tokens import Token

TOO_SHORT = "too short to score"
# Why a unit of each kind is not judged, where the calibration cannot vouch for its language.
NOT_VOUCHED = {
    "function": "too few such functions in the calibration",
    "block": "too few such blocks in the calibration",
}


@dataclass(frozen=True)
class Score:
    """How well a model knows one unit. A place that was not scored has all these defaults."""

    status: Literal["not_flagged", "too_short", "uncalibrated"] = "not_flagged"
    summary: str = ""  # what it means, where it is no finding
    value: float | None = None
    p_value: float | None = None
    read_to: int | None = None  # the last line that was scored, after an early exit
    first_value: float | None = None  # before any choice to read on
    tokens: Sequence["Token"] = ()  # they are large, so few scores have them
    references_read: int | None = None  # where the cascade stopped before the last
    restored: "Restored | None" = None  # the function under the names that the target expects
    is_restored: bool = False  # only that text is flagged
    lacks_language: bool = False  # there is a calibration, which cannot vouch for the language
    is_private: bool = False  # the target is a fine-tune, so the code is nothing to search for


def lines_judged(scored: Iterable[tuple[Unit, Score | None]]) -> Judged:
    """Give the lines that have a p-value, and say why each other line of a unit has none."""
    lines: set[int] = set()
    reasons: dict[int, str] = {}
    for unit, score in scored:
        if score and score.p_value:
            lines.update(range(unit.start_line, (score.read_to or unit.end_line) + 1))
        if not unit.is_too_short:
            reason = _why_not_judged(unit, score)
            reasons |= dict.fromkeys(range(unit.start_line, unit.end_line + 1), reason)
    return Judged(lines, reasons, TOO_SHORT)


def _why_not_judged(unit: Unit, score: Score | None) -> str:
    if unit.skip_reason:
        return "a very long line"
    if score is None:
        return "not scored yet"
    if score.read_to:
        return "after an ordinary opening"
    if score.lacks_language:
        return NOT_VOUCHED[unit.kind]
    return "too repetitive to score" if score.value is None else f"no calibration for {unit.kind}s"
