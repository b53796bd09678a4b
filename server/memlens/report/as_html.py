"""The audit as one page that holds all it needs, for someone who was sent it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from memlens.analysis.audit import Audit
from memlens.analysis.projects import Projects
from memlens.analysis.searched import ERROR_RATE
from memlens.base.progress import Progress
from memlens.findings.copies import Copy
from memlens.report import steps
from memlens.report.as_text import describe_models
from memlens.report.audit_page import cover, excerpts, model_evidence
from memlens.report.audit_page.entries import Entry, Paths, entries
from memlens.report.audit_page.excerpts import Excerpt, Row
from memlens.report.audit_page.sources import is_denied, source_rows
from memlens.report.pages import render_page

# Later findings' evidence is parsed only when it is opened, searched or printed, so that a huge
# page opens quickly. The browser's own search finds only their headings.
_PARSED_AT_ONCE = 500


@dataclass(frozen=True)
class Shown:
    """A finding with its code."""

    entry: Entry
    code: Excerpt
    version: model_evidence.Version | None  # of a finding that names no source
    command: str | None  # that shows all of its evidence


def render_html(audit: Audit, projects: Projects, progress: Progress) -> str:
    tracer = projects.models.tracer if projects.models else None
    paths = Paths.of(audit, projects.paths)
    listed = entries(audit, paths)
    versions = model_evidence.written_versions(audit, tracer, progress)
    units = model_evidence.unit_rows(audit, listed)
    return render_page(
        "report.html",
        script="report.js",
        audit=audit,
        test=audit.test,
        paths=paths,
        given=[*dict.fromkeys(map(paths.shown, projects.paths))],
        outcome=cover.outcome(audit, listed),
        subjects=cover.subjects(audit, projects),
        policies=cover.policies(projects, paths),
        entries=listed,
        standings=Counter(entry.standing for entry in listed),
        sources=source_rows(listed),
        findings=[*_with_code(audit, listed, versions, len(units))],
        parsed_at_once=_PARSED_AT_ONCE,
        is_denied=is_denied,
        error_rate=ERROR_RATE,
        models=describe_models(audit.test) if audit.test else "",
        conclusions=[*model_evidence.conclusions(audit)],
        plot=model_evidence.plot(audit),
        units=units,
    )


def _with_code(
    audit: Audit, listed: Sequence[Entry], versions: Mapping[str, str], units: int
) -> Iterator[Shown]:
    every = [_rows(audit, entry) for entry in listed]
    allowed = excerpts.allowance(map(excerpts.size_of, every), units)
    title = audit.test.models.target.title if audit.test else ""
    for entry, rows in zip(listed, every, strict=True):
        version = None
        if not entry.found:
            version = model_evidence.version_of(entry, title, versions, allowed)
            if excerpts.size_of(rows) > allowed:  # tooltips go before any code does
                rows = model_evidence.heat_rows(entry.verdict, audit.test, has_tooltips=False)
        if rows:
            code = excerpts.excerpt(rows, allowed)
        else:
            code = excerpts.declared_excerpt(entry.finding.place.region)
        yield Shown(entry, code, version, steps.explain_command(audit, entry.verdict))


def _rows(audit: Audit, entry: Entry) -> list[Row]:
    """Give all of a finding's rows. A declaration has none that count against the budget."""
    if isinstance(entry.found, Copy):
        return excerpts.copy_rows(entry.finding.place.region, entry.found)
    if entry.found:
        return []
    return model_evidence.heat_rows(entry.verdict, audit.test, has_tooltips=True)
