"""When an audit fails a pipeline, and how likely that is for code that deserves to pass."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from memlens.analysis.verdicts import Verdict
from memlens.base.wording import counted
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
    failed, has_regenerated = False, False
    scored: dict[str, set[str]] = {"function": set(), "block": set()}
    for verdict in verdicts:
        failed |= any(finding.severity in FAILING[fail_on] for finding in verdict.findings)
        has_regenerated |= verdict.regeneration is not None
        if verdict.unit and verdict.p_value is not None and verdict.status != "accepted":
            scored[verdict.unit.kind].add(verdict.unit.key)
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
    level = test.fpr * (WARNING_SHARE if fail_on == "warning" else 1)
    each = {kind: _chance_of_one(test.of(kind), level) for kind in scored}
    if not any(each.values()):
        why = (
            f"No score can fail it: a warning needs a calibration of {math.ceil(1 / level) - 1:,}."
        )
        return Gate(fail_on, failed, 0.0, f"{outcome} {why}")
    chance = 1 - math.prod((1 - each[kind]) ** len(keys) for kind, keys in scored.items())
    size = counted(len(scored["function"]), "scored function")
    size += f" and {counted(len(scored['block']), 'block')}" if scored["block"] else ""
    message = (
        f"{outcome} The chance that a clean {'change' if is_change else 'workspace'} of {size} "
        "fails is "
        f"about {chance:.{0 if chance > 0.095 or not chance else 1}%}."
    )
    if has_regenerated:
        message += " That leaves out what the model writes back."
    return Gate(fail_on, failed, round(chance, 6), message)


def _chance_of_one(test: MembershipTest, level: float) -> float:
    ranks = test.calibration.size + 1 if test.calibration else 1
    return math.floor(level * ranks + 1e-9) / ranks
