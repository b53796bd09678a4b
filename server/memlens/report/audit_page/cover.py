"""The top of the page: the verdict, and what was audited under which policy."""

from collections.abc import Iterator, Sequence

from memlens.analysis.audit import Audit
from memlens.analysis.gate import has_examined
from memlens.analysis.projects import Projects
from memlens.analysis.subject import Subject, subject_at
from memlens.base.wording import counted
from memlens.config.settings import Settings
from memlens.findings.copies import Copy
from memlens.report.audit_page.entries import Entry, Paths
from memlens.report.audit_page.sources import is_denied
from memlens.report.pages import Outcome
from memlens.source.discovery import repository_root


def outcome(audit: Audit, entries: Sequence[Entry]) -> Outcome:
    """Lead with the worst that is true. Nothing here reads as a clearance."""
    sentences = [*filter(None, _sentences(audit, entries))]
    listed = [entry for entry in entries if entry.state != "similar"]
    still_open = [entry.finding for entry in listed if entry.state == "open"]
    if denied := sum(finding.is_denied_copy for finding in still_open):
        places = counted(denied, "place")
        headline = f"Code under a licence that is not allowed was found in {places}."
        return Outcome("stop", headline, sentences)
    if warnings := sum(finding.severity == "warning" for finding in still_open):
        headline = f"{counted(warnings, 'warning needs', 'warnings need')} review."
        return Outcome("stop", headline, sentences)
    has_failed = audit.gate is not None and audit.gate.failed
    if audit.not_searched:
        headline = "The audit is incomplete: some code could not be searched."
    elif not has_examined(audit.verdicts, audit.coverage):
        headline = "No code was examined."
    elif still_open:
        headline = f"{counted(len(still_open), 'note is', 'notes are')} open, and no warning."
    elif has_failed:
        headline = "No finding is open, but the audit failed its gate."
    elif not audit.searched:
        headline = "No finding is open, but the code was not searched for copies."
    elif listed:
        return Outcome("calm", "Every finding is settled.", sentences)
    else:
        return Outcome("calm", "Nothing was found in what was searched.", sentences)
    return Outcome("stop" if has_failed else "caution", headline, sentences)


def _sentences(audit: Audit, entries: Sequence[Entry]) -> Iterator[str]:
    others = [entry for entry in entries if entry.is_third_party]
    copies = [entry for entry in others if isinstance(entry.found, Copy)]
    if others:
        kinds = [counted(len(copies), "copy", "copies")] if copies else []
        if declared := len(others) - len(copies):
            kinds.append(f"{counted(declared, 'passage')} declared to come from elsewhere")
        sources = counted(len({entry.source for entry in others}), "source")
        yield f"Code from {sources} was found: {' and '.join(kinds)}."
    if uncredited := sum(entry.standing == "note" for entry in copies):
        have = counted(uncredited, "copy has", "copies have")
        yield f"{have} an allowed licence, but no credit that memlens could find."
    accepted = (entry.found for entry in others if entry.state == "accepted")
    if denied := sum(is_denied(found) for found in accepted if found):
        yield f"Accepted, though under a licence that is not allowed: {counted(denied, 'place')}."
    yield from audit.scores.headlines
    by_a_model = (entry.finding for entry in entries if entry.state == "open" and not entry.found)
    yield from dict.fromkeys(finding.rule.caveat for finding in by_a_model)
    if audit.denied_similar:
        yield audit.similar_sentence
    if audit.gate:
        yield audit.gate.message
    if missed := len(audit.not_searched):
        yield f"{counted(missed, 'file or folder', 'files or folders')} could not be searched."
    if unread := audit.coverage.code_lines - audit.coverage.examined_lines:
        yield f"{counted(unread, 'line of code was', 'lines of code were')} not examined."
    if audit.searched:
        sources = counted(len(audit.searched.sources), "indexed source")
        yield f"This is no clearance: copies were sought only in {sources}."
    else:
        yield "This is no clearance: there was no index of sources to compare the code with."


def subjects(audit: Audit, projects: Projects) -> list[Subject]:
    """Describe the audit's project, and each other repository that was audited with it."""
    roots = dict.fromkeys(filter(None, map(repository_root, projects.paths)))
    others = [] if audit.change else [root for root in roots if root != audit.subject.folder]
    return [audit.subject, *map(subject_at, others)]


def policies(projects: Projects, paths: Paths) -> list[tuple[str, str]]:
    """Give each distinct policy in words, after the first folder in which it holds."""
    folders: dict[str, str] = {}
    for folder, settings, own_licence in projects.policies():
        folders.setdefault(" ".join(_policy(settings, own_licence)), paths.shown(folder))
    return [(folder, words) for words, folder in folders.items()]


def _policy(settings: Settings, own_licence: str | None) -> Iterator[str]:
    allow, deny = settings.licences.allow, settings.licences.deny
    if allow is not None:
        yield f"Allowed: only {', '.join(allow)}." if allow else "No licence is allowed."
    elif own_licence:
        yield f"Allowed: permissive licences, and those that suit the project's own, {own_licence}."
    else:
        yield "Allowed: permissive licences. No licence of the project's own was found."
    if deny:
        yield f"Denied: {', '.join(deny)}."
    if settings.include:
        yield f"Only these files are audited: {', '.join(settings.include)}."
    if settings.exclude:
        yield f"These files are left out: {', '.join(settings.exclude)}."
