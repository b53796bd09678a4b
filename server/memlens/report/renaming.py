"""How one function's score changes with its names, in words that both front ends share."""

from collections.abc import Sequence

from memlens.analysis.verdicts import Verdict
from memlens.detectors.membership.scoring import Renamed
from memlens.detectors.membership.significance import MembershipTest

HEADINGS = ("names changed", "score", "p", "log-probability", "newly changed")
NO_NAMES = "This code has no local name that is safe to change."


def rows(levels: Sequence[Renamed]) -> list[list[str]]:
    total, found = len(levels[-1].names), []
    for before, level in zip([levels[0], *levels], levels, strict=False):
        found.append(
            [
                f"{len(level.names)} of {total}",
                "-" if level.score is None else f"{level.score:.3g}",
                "-" if level.p_value is None else f"{level.p_value:.2g}",
                f"{level.log_prob:.2f}",
                ", ".join(name for name in level.names if name not in before.names),
            ]
        )
    return found


def reading(test: MembershipTest, levels: Sequence[Renamed]) -> str:
    first, last = levels[0].p_value, levels[-1].p_value
    caveat = "These scores restore no names, and their p-values are only a guide."
    if first is None or last is None or first > test.fpr:
        meaning = "A score that falls steeply as names change points to memory of the exact text."
    elif last > test.fpr:
        meaning = "The flag goes when the names change, which points to memory of this exact text."
    else:
        meaning = "The flag stays under other names, so it rests on the logic, strings or comments."
    return meaning if first is None else f"{meaning} {caveat}"


def restored_reading(test: MembershipTest, verdict: Verdict) -> str:
    """Say what the names that the target chose for a function's variables are good for."""
    chosen = f"{test.models.target.title} was shown this function without its variables' names."
    if not verdict.score.is_restored:
        return f"{chosen} The evidence is of the text as it was written."
    return (
        f"{chosen} The score and the evidence are of the text with those that it chose. "
        "Some may be the original's, so they are worth a search."
    )
