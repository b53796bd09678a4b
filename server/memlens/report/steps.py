"""The way on from a finding, in the words that every format uses."""

import shlex
from collections.abc import Iterator

from memlens.analysis.audit import Audit
from memlens.analysis.verdicts import Verdict
from memlens.findings.provenance import Provenance
from memlens.findings.rules import COPIED, SIMILAR

_MODEL = "model", "reference", "method", "device", "precision"
_SEARCH = "index", "against"
# The flags of a run that each command needs in order to see the same finding.
_TAKES = {
    "calibrate": _MODEL,
    "attribute": _SEARCH,
    "explain": (*_MODEL, *_SEARCH, "fpr", "execute", "judge", "judge_url"),
    "accept": (*_MODEL, *_SEARCH, "fpr", "execute", "judge", "judge_url", "baseline"),
}


def command(audit: Audit, name: str, *arguments: str) -> str:
    """Write a command that works when pasted where the audit was run."""
    flags = (word for flag in _TAKES[name] for word in audit.flags.get(flag, ()))
    return shlex.join(["memlens", name, *arguments, *flags])


def _at(verdict: Verdict) -> str:
    place = str(verdict.place)
    return "./" * place.startswith("-") + place


def explain_command(audit: Audit, verdict: Verdict) -> str | None:
    """Give none where the file on disk is not what was audited, or for a secret."""
    has_view = any(finding.rule.view for finding in (*verdict.findings, *verdict.accepted))
    return command(audit, "explain", _at(verdict)) if audit.is_on_disk and has_view else None


def leads(verdict: Verdict) -> Iterator[str]:
    if verdict.evidence_of(Provenance):
        return
    if verdict.age:
        yield verdict.age.message
    if not any(finding.fields.get("in_index") for finding in verdict.findings):
        yield from (f"Search public code for: {line.text}" for line in verdict.lines_to_search)


def checks(audit: Audit, verdict: Verdict) -> Iterator[str]:
    if not verdict.findings[0].rule.view:
        return
    yield from leads(verdict)
    what = "the evidence" + ", and the model's own version" * bool(verdict.function)
    if explain := explain_command(audit, verdict):
        yield f"See {'the two side by side' if verdict.copy else what}: {explain}"


def settling(audit: Audit) -> Iterator[str]:
    """Show each way to settle a finding, on the first that it suits."""
    flagged = [v for v in audit.flagged if audit.is_on_disk and v.findings[0].code != SIMILAR]
    allowed = (v for v in flagged if v.copy and v.copy.ruling.is_allowed and not v.place.cell)
    if first := next(allowed, None):
        yield f"To credit a copy's source: {command(audit, 'attribute', _at(first))}"
    for verdict in flagged[:1]:
        code = verdict.findings[0].code
        arguments = _at(verdict), *("--code", code) * (code != COPIED), "--reason", "Reviewed"
        yield f"To accept a finding, with your reason: {command(audit, 'accept', *arguments)}"
        if verdict.evidence_of(Provenance):
            yield (
                "Give that a file or a folder for all its findings, --from NAME for one source's, "
                "--not-a-copy for a false one, or --source and --licence to correct one."
            )
