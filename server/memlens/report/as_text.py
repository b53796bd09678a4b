"""The audit for a terminal. Users' text goes in as Text, so it is never read as markup."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.text import Text

from memlens.analysis.audit import Audit
from memlens.analysis.searched import ERROR_RATE
from memlens.base.wording import counted, place, visible
from memlens.findings.finding import Finding
from memlens.findings.provenance import listed
from memlens.findings.regeneration import PROMPTS
from memlens.report import steps
from memlens.report.extraction import extraction_rates
from memlens.source.decoding import normalize

if TYPE_CHECKING:
    from memlens.detectors.membership.significance import MembershipTest

_SEVERITY_STYLES = {"warning": "bold yellow", "note": "bold cyan"}


def finding_lines(audit: Audit) -> Iterator[Text]:
    """The strongest first. Without a calibration there are only scores to list."""
    only_scores = not (audit.regenerations or (audit.test and audit.test.stored))
    # Declarations of one origin are one entry, at the first of them.
    repeats = {id(o.findings[0]): o.findings[1:] for o in audit.declared_origins}
    repeated = {id(finding) for later in repeats.values() for finding in later}
    for verdict in sorted(audit.verdicts, key=lambda verdict: verdict.strength, reverse=True):
        where = visible(str(verdict.place))
        name = visible(verdict.region.name), "bold"
        if verdict.status == "uncalibrated" and only_scores:
            yield Text.assemble(where, ": ", name, f": score {verdict.score.value:.3g}")
        for finding in (f for f in verdict.findings if id(f) not in repeated):
            label = f"{finding.severity}[{finding.code}]", _SEVERITY_STYLES[finding.severity]
            yield Text.assemble(where, ": ", label, " ", name, ": ", visible(finding.words.brief))
            yield from (Text(f"    {visible(line)}") for line in finding.words.details)
            yield from listing(finding.words.listing, "    ") if finding.words.listing else ()
            if later := repeats.get(id(finding)):
                yield Text(f"    {visible(_other_places(later))}")
        if verdict.findings:
            yield from (
                Text(f"    {visible(step)}", "dim") for step in steps.checks(audit, verdict)
            )
    for skipped in audit.skipped:
        where = visible(place(skipped.path, skipped.cell, skipped.line))
        if skipped.effect == "not_searched":
            label = "not searched", _SEVERITY_STYLES["warning"]
            yield Text.assemble(where, ": ", label, ": ", visible(skipped.reason))
        else:
            yield Text(f"{where}: skipped: {visible(skipped.reason)}", "dim")


def _other_places(findings: list[Finding]) -> str:
    """Name every warning's place, since each needs a decision, and the first few notes'."""
    places = [str(finding.place) for finding in findings]
    named = "; ".join(places) if findings[0].severity == "warning" else listed(places)
    return f"So declared in {counted(len(places), 'more place')}: {named}."


def exemption_lines(audit: Audit) -> Iterator[Text]:
    for item in audit.exemptions:
        where = visible(place(item.path, item.cell, item.line))
        yield Text.assemble(where, ": ", ("in this change", "bold"), ": ", visible(item.message))


def headlines(audit: Audit) -> Iterator[str]:
    how = "Changed" if audit.is_on_disk else "Staged"
    since = f"{how} since {audit.change.revision}: " if audit.change else ""
    yield since + audit.headline
    if audit.searched:
        yield f"{ERROR_RATE} {audit.similar_sentence}".strip()
    for prompt, rate in (
        extraction_rates(audit.regenerations).items() if audit.regenerations else ()
    ):
        yield f"Written back {PROMPTS[prompt]}: {rate if rate.checked else 'none was tried'}."
    others = {
        "accepted": audit.accepted,
        "too short to score": audit.scores.count("too_short"),
        "left out of regeneration": sum(bool(result.left_out) for result in audit.regenerations),
        "skipped": len(audit.skipped) - len(audit.not_searched),
        "that could not be searched": len(audit.not_searched),
    }
    if counts := [f"{count:,} {what}" for what, count in others.items() if count]:
        yield f"Also {', '.join(counts)}."
    yield audit.coverage.sentence
    if partial := audit.scores.partial:
        yield (
            f"The model stopped after an ordinary opening in {counted(partial, 'long unit')}."
            " With --full-scores it reads them to the end."
        )
    if screened := audit.scores.screened:
        yield f"In {counted(screened, 'unit')} the score was too ordinary to ask every reference."
    if audit.test and audit.test.stored and not audit.change:
        is_beside_findings = audit.flagged and audit.scores.project.verdict == "none_found"
        yield audit.scores.project.sentence + " It clears none of the findings." * bool(
            is_beside_findings
        )
    if audit.gate:
        yield audit.gate.message


def summary_lines(audit: Audit) -> Iterator[Text]:
    test, (first, *rest) = audit.test, headlines(audit)
    yield Text(visible(first), "bold")
    yield from (Text(visible(line)) for line in rest)
    if test:
        yield Text(visible(describe_models(test)))
    if test and test.stored is None:
        yield Text(visible(test.uncalibrated))
        yield Text(visible(f"To calibrate it: {steps.command(audit, 'calibrate')}"), no_wrap=True)
    elif test and test.of("block").lacks_blocks and audit.scores.block_counts["scored"]:
        yield Text(test.of("block").uncalibrated_notice)
    if audit.flagged:
        advice = [part for f in audit.findings for part in (f.rule.decision, f.rule.caveat)]
        if audit.gate and audit.gate.failed:  # which has just said how to fix the code
            advice = [finding.rule.caveat for finding in audit.findings]
        yield Text(f"\n{' '.join(dict.fromkeys(advice))}", "dim")
        yield from (Text(visible(line), "dim", no_wrap=True) for line in steps.settling(audit))
    yield Text("\n" + visible(audit.search_limits), "dim")
    if not test or test.stored:
        yield Text(visible(audit.blind_spots), "dim")
    yield Text(visible(audit.last_word), "bold" if audit.flagged else "")


def listing(code: str, indent: str = "") -> Iterator[Text]:
    for line in normalize(code).rstrip().split("\n"):
        yield Text.assemble((f"{indent}  | ", "dim"), visible(line.replace("\t", "    ")))


def describe_models(test: "MembershipTest") -> str:
    references = " and ".join(reference.name for reference in test.models.references)
    models = f"{test.models.target.name} against {references}"
    if not test.method.is_default:
        models += f", by {test.method.name}"
    if test.stored is None:
        return f"{models}."
    whose = "shipped" if test.stored.origin == "shipped" else "your own"
    size = test.stored.calibration.size
    return f"{models}; {whose} calibration of {size:,} unseen {test.kind}s; fpr {test.fpr:g}."
