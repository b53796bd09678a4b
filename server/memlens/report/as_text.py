"""The audit for a terminal. Users' text goes in as Text, so it is never read as markup."""

import shlex
from collections.abc import Iterator

from rich.text import Text

from memlens.auditing import Audit
from memlens.functional.records import Regeneration
from memlens.next_steps import ACCEPTING, DECISION
from memlens.report import steps
from memlens.report.regeneration import PROMPTS, conclusion, evidence_lines, extraction_rates
from memlens.report.wording import place, visible
from memlens.verdicts import CAVEAT, MEMBERSHIP, Judge

_SEVERITY_STYLES = {"warning": "bold yellow", "note": "bold cyan"}


def finding_lines(audit: Audit) -> Iterator[Text]:
    """The strongest first. Without a calibration there are only scores to list."""
    for entry in sorted(audit.entries, key=lambda entry: entry.verdict.strength, reverse=True):
        verdict, where = entry.verdict, visible(steps.place_of(entry))
        name = visible(verdict.function.name), "bold"
        if verdict.status == "uncalibrated" and not verdict.regeneration:
            yield Text.assemble(where, ": ", name, f": score {verdict.score:.3g}")
        for finding in verdict.findings:
            label = f"{finding.severity}[{finding.code}]", _SEVERITY_STYLES[finding.severity]
            yield Text.assemble(where, ": ", label, " ", name, ": ", verdict.brief(finding))
            if finding.code != MEMBERSHIP and verdict.regeneration:
                yield from regeneration_lines(audit.judge, verdict.regeneration, "    ")
        if verdict.findings:
            yield from (Text(f"    {visible(step)}", "dim") for step in steps.checks(entry))
    for skipped in audit.skipped:
        where = visible(place(skipped.path, skipped.cell, skipped.line))
        yield Text(f"{where}: skipped: {visible(skipped.reason)}", "dim")


def exemption_lines(audit: Audit) -> Iterator[Text]:
    for item in audit.exemptions:
        where = visible(place(item.path, item.cell, item.line))
        yield Text.assemble(where, ": ", ("in this change", "bold"), ": ", visible(item.message))


def headlines(audit: Audit) -> Iterator[str]:
    flagged = sum(entry.verdict.has_membership_finding for entry in audit.entries)
    since = f"Changed since {audit.change.revision}: " if audit.change else ""
    yield since + audit.judge.headline(flagged, audit.scored)
    for prompt, rate in (
        extraction_rates(audit.regenerations).items() if audit.regenerations else ()
    ):
        yield f"Written back {PROMPTS[prompt]}: {rate}."
    others = {
        "accepted": audit.count("accepted"),
        "too short to score": audit.count("too_short"),
        "left out of regeneration": sum(bool(result.left_out) for result in audit.regenerations),
        "skipped": len(audit.skipped),
    }
    if counts := [f"{count:,} {what}" for what, count in others.items() if count]:
        yield f"Also {', '.join(counts)}."
    if audit.judge.stored and not audit.change:
        yield audit.project.sentence
    if audit.gate:
        yield audit.gate.message


def summary_lines(audit: Audit) -> Iterator[Text]:
    judge, (first, *rest) = audit.judge, headlines(audit)
    yield Text(visible(first), "bold")
    yield from map(Text, rest)
    yield Text(visible(describe_models(judge)))
    if judge.stored is None:
        yield Text(visible(judge.uncalibrated_notice))
    if audit.count("flagged"):
        only = f" --diff {shlex.quote(audit.change.revision)}" if audit.change else ""
        accepting = visible(ACCEPTING.replace("audit", f"audit{only}"))
        yield Text(f"\n{CAVEAT} {DECISION} {accepting}", "dim")
    if judge.stored:
        languages = {entry.verdict.function.language.name for entry in audit.entries}
        yield Text("\n" + visible(judge.blind_spots(languages)), "dim")


def regeneration_lines(judge: Judge, result: Regeneration, indent: str = "") -> Iterator[Text]:
    yield Text(indent + visible(conclusion(judge.pair.target.title, result)))
    if result.best:
        yield from (Text(indent + visible(line)) for line in evidence_lines(result.best))
        yield from listing(result.best.text, indent)


def listing(code: str, indent: str = "") -> Iterator[Text]:
    for line in code.rstrip().split("\n"):
        yield Text.assemble((f"{indent}  | ", "dim"), visible(line.replace("\t", "    ")))


def describe_models(judge: Judge) -> str:
    references = " and ".join(reference.name for reference in judge.pair.references)
    models = f"{judge.pair.target.name} against {references}"
    if not judge.method.is_default:
        models += f", by {judge.method.name}"
    if judge.stored is None:
        return f"{models}."
    whose = "shipped" if judge.stored.origin == "shipped" else "your own"
    size = judge.stored.calibration.size
    return f"{models}; {whose} calibration of {size:,} unseen functions; fpr {judge.fpr:g}."
