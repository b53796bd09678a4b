"""The way on from a finding, in the words that every format uses."""

import shlex
from collections.abc import Iterator

from memlens.analysis.verdicts import Verdict


def explain_command(verdict: Verdict) -> str:
    place = str(verdict.place)
    return f"memlens explain {shlex.quote('./' * place.startswith('-') + place)}"


def leads(verdict: Verdict) -> Iterator[str]:
    if verdict.copy:
        return
    if verdict.age:
        yield verdict.age.message
    if not any(finding.fields.get("in_index") for finding in verdict.findings):
        yield from (f"Search public code for: {line.text}" for line in verdict.lines_to_search)


def checks(verdict: Verdict) -> Iterator[str]:
    if not verdict.findings[0].rule.view:
        return
    yield from leads(verdict)
    what = "the evidence" + ", and the model's own version" * bool(verdict.function)
    what = "the two side by side" if verdict.copy else what
    yield f"See {what}: {explain_command(verdict)}"
