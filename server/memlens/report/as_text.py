"""The audit for a terminal. Users' text goes in as Text, so it is never read as markup."""

from collections.abc import Iterator

from rich.text import Text

from memlens.analysis import Audit, Entry
from memlens.report.wording import place, visible
from memlens.verdicts import CAVEAT, Judge, rarity

_SEVERITY_STYLES = {"warning": "bold yellow", "note": "bold cyan"}


def finding_lines(audit: Audit) -> Iterator[Text]:
    """The strongest first. Without a calibration there are only scores to list."""
    scored = [entry for entry in audit.entries if entry.verdict.score is not None]
    for entry in sorted(scored, key=lambda entry: -(entry.verdict.score or 0)):
        verdict = entry.verdict
        name = visible(verdict.function.name), "bold"
        if verdict.status == "uncalibrated":
            yield Text.assemble(_place(entry), ": ", name, f": score {verdict.score:.3f}")
        for finding in verdict.findings:
            label = f"{finding.severity}[{finding.code}]", _SEVERITY_STYLES[finding.severity]
            why = rarity(verdict.p_value or 1)
            yield Text.assemble(_place(entry), ": ", label, " ", name, ": ", why)
    for skipped in audit.skipped:
        where = visible(place(skipped.path, skipped.cell, skipped.line))
        yield Text(f"{where}: skipped: {visible(skipped.reason)}", "dim")


def summary_lines(audit: Audit) -> Iterator[Text]:
    judge = audit.judge
    yield Text(judge.headline(audit.count("flagged"), audit.scored), "bold")
    others = {
        "accepted": audit.count("accepted"),
        "too short to score": audit.count("too_short"),
        "skipped": len(audit.skipped),
    }
    if counts := [f"{count:,} {what}" for what, count in others.items() if count]:
        yield Text(f"Also {', '.join(counts)}.")
    yield Text(visible(describe_models(judge)))
    if judge.stored is None:
        yield Text(visible(judge.uncalibrated_notice))
        return
    yield Text()
    if audit.count("flagged"):
        yield Text(f"{CAVEAT} See the evidence with `memlens explain FILE:LINE`.", "dim")
    languages = {entry.verdict.function.language.name for entry in audit.entries}
    yield Text(visible(judge.blind_spots(languages)), "dim")


def describe_models(judge: Judge) -> str:
    references = " and ".join(reference.name for reference in judge.pair.references)
    models = f"{judge.pair.target.name} against {references}"
    if judge.stored is None:
        return f"{models}."
    whose = "shipped" if judge.stored.origin == "shipped" else "your own"
    size = judge.stored.calibration.size
    return f"{models}; {whose} calibration of {size:,} unseen functions; fpr {judge.fpr:g}."


def _place(entry: Entry) -> str:
    return visible(place(str(entry.path), entry.cell, entry.verdict.function.start_line))
