"""When an audit fails a pipeline, and how likely that is for code that deserves to pass."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memlens.analysis.coverage import Coverage
from memlens.analysis.scored import Scores
from memlens.analysis.verdicts import Verdict
from memlens.base.wording import counted
from memlens.detectors.membership.score import NOT_VOUCHED
from memlens.findings.finding import Finding
from memlens.findings.rules import COPIED, DECISION, DECLARED, FIX_ALLOWED_COPY, FIX_DENIED_COPY
from memlens.source.discovery import Skipped

FAILING = {"note": ("warning", "note"), "warning": ("warning",), "never": ()}
# So many files that were not searched are named in the verdict. The report lists them all.
_MAX_NAMED_FILES = 10
_FIX_MEMORIZED = "Where a model's finding is someone else's code, credit it or write it afresh."
_FIX_CALIBRATION = "Calibrate on more such code, add an index, or exclude those files."
_SELF_APPROVAL = "The change accepts findings or alters settings, which --no-self-approval refuses."


@dataclass(frozen=True)
class Gate:
    """The outcome of --fail-on."""

    fail_on: str
    failed: bool
    chance: float | None  # None without a calibration
    message: str


def decide_gate(
    fail_on: str,
    verdicts: Sequence[Verdict],
    scores: Scores,
    skipped: Sequence[Skipped],
    coverage: Coverage,
    *,
    denied_similar: int,
    is_change: bool,
    is_self_approved: bool,
) -> Gate:
    """Decide the gate. Its message gives the outcome, how to fix it, and what it did not cover."""
    failing = [f for verdict in verdicts for f in verdict.findings if fails(f, fail_on)]
    fixes = list(dict.fromkeys(map(_fix, failing)))
    fixes += _not_searched([item for item in skipped if item.effect == "not_searched"])
    if lines := coverage.lines_for(NOT_VOUCHED["function"]):
        fixes.append(f"Nothing could judge {lines}. {_FIX_CALIBRATION}")
    if is_self_approved:
        fixes.append(_SELF_APPROVAL)
    chance, odds = scores.chance_of_failing(fail_on)
    failed = bool(fixes)
    if failed:
        outcome = f"Failed --fail-on {fail_on}."
    elif has_examined(verdicts, coverage):
        outcome = f"Passed --fail-on {fail_on}."
    elif is_change:  # a change may well have no code in it
        outcome, odds = f"Nothing was examined, so nothing fails --fail-on {fail_on}.", ""
    else:
        failed, outcome, odds = True, f"--fail-on {fail_on} cannot pass: no code was examined.", ""
    sentences = outcome, *fixes, _similar(denied_similar), coverage.other_languages, odds
    return Gate(fail_on, failed, chance, " ".join(filter(None, sentences)))


def fails(finding: Finding, fail_on: str) -> bool:
    is_advice = finding.is_advisory and finding.severity == "note"
    return finding.severity in FAILING[fail_on] and not is_advice


def has_examined(verdicts: Sequence[Verdict], coverage: Coverage) -> bool:
    """Whether any code was examined. To read its comments is not to examine it."""
    codes = {f.code for verdict in verdicts for f in (*verdict.findings, *verdict.accepted)}
    return bool(coverage.examined_lines or codes - {DECLARED})


def _fix(finding: Finding) -> str:
    if finding.is_denied_copy:
        return FIX_DENIED_COPY
    if finding.code == COPIED:
        return FIX_ALLOWED_COPY
    return _FIX_MEMORIZED if finding.rule.decision == DECISION else finding.rule.decision


def _similar(denied: int) -> str:
    if not denied:
        return ""
    matches = counted(denied, "similar match", "similar matches")
    return f"It passes over {matches} under a licence that is not allowed; --similar lists them."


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
