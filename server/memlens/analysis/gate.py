"""When an audit fails a pipeline, and how likely that is for code that deserves to pass."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from memlens.analysis.verdicts import Verdict
from memlens.detectors.membership.significance import WARNING_SHARE, MembershipTest

FAILING = {"note": ("warning", "note"), "warning": ("warning",), "never": ()}


@dataclass(frozen=True)
class Gate:
    fail_on: str
    failed: bool
    chance: float | None  # None without a calibration
    message: str


def hold(
    fail_on: str, test: MembershipTest | None, verdicts: Iterable[Verdict], *, is_change: bool
) -> Gate:
    failed, scored, has_regenerated = False, set(), False
    for verdict in verdicts:
        failed |= any(finding.severity in FAILING[fail_on] for finding in verdict.findings)
        has_regenerated |= verdict.regeneration is not None
        if verdict.function and verdict.score is not None and verdict.status != "accepted":
            scored.add(verdict.function.key)
    outcome = f"{'Failed' if failed else 'Passed'} --fail-on {fail_on}."
    if test is None:
        return Gate(fail_on, failed, None, outcome)
    if test.stored is None:
        return Gate(
            fail_on,
            failed,
            None,
            f"{outcome} Of the model's findings, only regeneration can fail it.",
        )
    ranks = test.stored.calibration.size + 1
    level = test.fpr * (WARNING_SHARE if fail_on == "warning" else 1)
    if not (each := math.floor(level * ranks + 1e-9) / ranks):
        why = (
            f"No score can fail it: a warning needs a calibration of {math.ceil(1 / level) - 1:,}."
        )
        return Gate(fail_on, failed, 0.0, f"{outcome} {why}")
    chance = 1 - (1 - each) ** len(scored)
    what = f"{'change' if is_change else 'workspace'} of {len(scored):,} scored function"
    message = (
        f"{outcome} The chance that a clean {what}{'' if len(scored) == 1 else 's'} fails is "
        f"about {chance:.{0 if chance > 0.095 or not chance else 1}%}."
    )
    if has_regenerated:
        message += " That leaves out what the model writes back."
    return Gate(fail_on, failed, round(chance, 6), message)
