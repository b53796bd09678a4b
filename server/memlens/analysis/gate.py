"""When an audit fails a pipeline, and how likely that is for code that deserves to pass."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memlens.analysis.coverage import Coverage
from memlens.analysis.verdicts import Verdict
from memlens.base.wording import counted
from memlens.detectors.membership.significance import WARNING_SHARE, MembershipTest
from memlens.findings.finding import Finding
from memlens.findings.rules import COPIED, FIX_ALLOWED_COPY, FIX_DENIED_COPY, SECRET
from memlens.source.discovery import Skipped

FAILING = {"note": ("warning", "note"), "warning": ("warning",), "never": ()}
# So many files that were not searched are named in the verdict. The report lists them all.
_MAX_NAMED_FILES = 10
_FIX_MEMORIZED = "Where a model's finding is someone else's code, credit it or write it afresh."
_SELF_APPROVAL = "The change accepts findings or alters settings, which --no-self-approval refuses."


@dataclass(frozen=True)
class Gate:
    """The outcome of --fail-on."""

    fail_on: str
    failed: bool
    chance: float | None  # None without a calibration
    message: str


def hold(
    fail_on: str,
    test: MembershipTest | None,
    verdicts: Sequence[Verdict],
    skipped: Sequence[Skipped],
    coverage: Coverage,
    *,
    is_change: bool,
    is_self_approved: bool,
) -> Gate:
    """Decide the gate. Its message gives the outcome, how to fix it, and what it did not cover."""
    failing = [f for v in verdicts for f in v.findings if f.severity in FAILING[fail_on]]
    fixes = list(dict.fromkeys(map(_fix, failing)))
    fixes += _not_searched([item for item in skipped if item.effect == "not_searched"])
    if is_self_approved:
        fixes.append(_SELF_APPROVAL)
    chance, odds = _chance(fail_on, test, verdicts, is_change=is_change)
    failed = bool(fixes)
    has_examined = coverage.examined_lines or any(v.findings or v.accepted for v in verdicts)
    if failed:
        outcome = f"Failed --fail-on {fail_on}."
    elif has_examined:
        outcome = f"Passed --fail-on {fail_on}."
    elif is_change:  # a change may well have no code in it
        outcome, odds = f"Nothing was examined, so nothing fails --fail-on {fail_on}.", ""
    else:
        failed, outcome, odds = True, f"--fail-on {fail_on} cannot pass: no code was examined.", ""
    sentences = outcome, *fixes, coverage.other_languages, odds
    return Gate(fail_on, failed, chance, " ".join(filter(None, sentences)))


def _fix(finding: Finding) -> str:
    if finding.code == COPIED:
        return FIX_DENIED_COPY if finding.is_denied_copy else FIX_ALLOWED_COPY
    return finding.rule.decision if finding.code == SECRET else _FIX_MEMORIZED


def _not_searched(skipped: Sequence[Skipped]) -> Iterator[str]:
    if not skipped:
        return
    named = skipped[:_MAX_NAMED_FILES]
    by_reason: dict[str, list[str]] = {}
    for item in named:
        by_reason.setdefault(item.reason.rstrip("."), []).append(item.path)
    groups = [f"{', '.join(paths)} ({reason})" for reason, paths in by_reason.items()]
    if len(skipped) > len(named):
        groups.append(f"and {len(skipped) - len(named):,} more")
    yield f"Could not be searched: {'; '.join(groups)}."
    if patterns := list(dict.fromkeys(item.exclude for item in named if item.exclude)):
        setting = f"exclude = {json.dumps(patterns, ensure_ascii=False)}"
        yield f"Put that right, or leave it out by adding to your settings: {setting}."


def _chance(
    fail_on: str, test: MembershipTest | None, verdicts: Sequence[Verdict], *, is_change: bool
) -> tuple[float | None, str]:
    """Give the chance that scores fail clean code of this size, and a sentence on it."""
    if test is None:
        return None, ""
    if test.stored is None:
        return None, "Of the model's findings, only regeneration can fail it."
    scored: dict[str, set[str]] = {"function": set(), "block": set()}
    for verdict in verdicts:
        if verdict.unit and verdict.p_value is not None and verdict.status != "accepted":
            scored[verdict.unit.kind].add(verdict.unit.key)
    level = test.fpr * (WARNING_SHARE if fail_on == "warning" else 1)
    each = {kind: _chance_of_one(test.of(kind), level) for kind in scored}
    if not any(each.values()):
        needed = math.ceil(1 / level) - 1
        return 0.0, f"No score can fail it: a warning needs a calibration of {needed:,}."
    chance = 1 - math.prod((1 - each[kind]) ** len(keys) for kind, keys in scored.items())
    size = counted(len(scored["function"]), "scored function")
    size += f" and {counted(len(scored['block']), 'block')}" if scored["block"] else ""
    message = (
        f"The chance that a clean {'change' if is_change else 'workspace'} of {size} fails is "
        f"about {chance:.{0 if chance > 0.095 or not chance else 1}%}."
    )
    if any(verdict.regeneration for verdict in verdicts):
        message += " That leaves out what the model writes back."
    return round(chance, 6), message


def _chance_of_one(test: MembershipTest, level: float) -> float:
    ranks = test.calibration.size + 1 if test.calibration else 1
    return math.floor(level * ranks + 1e-9) / ranks
