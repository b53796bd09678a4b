"""`memlens accept`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from memlens.analysis import auditing
from memlens.analysis.choosing import Choice
from memlens.analysis.places import has, located, paths_of
from memlens.analysis.projects import Projects
from memlens.analysis.twins import twins
from memlens.analysis.workspace import shown
from memlens.base.errors import MemlensError
from memlens.base.progress import Progress
from memlens.base.wording import visible
from memlens.cli import options
from memlens.cli.examining import opened, with_models
from memlens.cli.terminal import console, showing_progress, tell
from memlens.findings import baseline
from memlens.findings.decisions import Decision, new_decision
from memlens.findings.entries import Entry
from memlens.findings.finding import Finding
from memlens.findings.provenance import Provenance
from memlens.findings.rules import COPIED, DECLARED, FUNCTIONAL, RULES, SECRET, SIMILAR, VERBATIM
from memlens.syntax.ignores import is_a_reason
from memlens.syntax.outline import Document, read_outlines

_NEED_NO_MODEL = (COPIED, DECLARED, SIMILAR)


@click.command()
@click.argument("places", metavar="FILE:LINE|PATH...", nargs=-1, required=True)
@click.option("--reason", required=True, metavar="TEXT", help="Why it is acceptable.")
@click.option("--until", metavar="DATE", help="The last day on which it holds, as 2030-12-31.")
@click.option("--from", "source_name", metavar="NAME", help="Only the findings of this source.")
@click.option(
    "--not-a-copy", is_flag=True, help="It is no one else's code, so notices leave it out."
)
@click.option("--source", metavar="PURL-OR-URL", help="Correct its origin.")
@click.option(
    "--licence", "--license", metavar="SPDX", help="Correct its licence. The policy judges that."
)
@click.option(
    "--code",
    type=click.Choice(list(RULES), case_sensitive=False),
    help="Which findings.  [default: copied and declared, or else the model's at a line]",
)
@click.option("--baseline", "named", type=options.OUTPUT, help="Write the decision here.")
@options.regeneration_options
@options.index_option
@options.against_option
@options.method_option
@options.fpr_option
@options.model_options
def accept(places: tuple[str, ...], code: str | None, named: Path | None, **flags: Any) -> None:
    """Decide on findings, in the baseline that your team commits.

    A PATH is a file or a folder, and stands for the open findings that it has now. With --model,
    or a model's --code, a model examines it too.
    """
    if not flags["reason"].strip():
        raise click.UsageError("Give a reason.")
    if flags["source_name"] is not None and not flags["source_name"].strip():
        raise MemlensError("--from is empty. Give it a source's name.")
    terms = {name: flags.pop(name) for name in ("until", "not_a_copy", "source", "licence")}
    decision = new_decision(flags.pop("reason"), **terms)
    choice, paths = Choice(decision, code, flags.pop("source_name")), paths_of(places)
    flags |= {"secrets": code == SECRET or None, "regenerate": code in (VERBATIM, FUNCTIONAL)}
    with opened(paths, flags, baselines=baseline.Baselines(named, may_be_new=True)) as projects:
        chosen = (f for place in places for f in _chosen(projects, place, choice, flags))
        findings = [*{(f.place.identity, f.code): f for f in chosen}.values()]
        if not is_a_reason(decision.reason) and any(f.is_denied_copy for f in findings):
            raise MemlensError("Code whose licence is not allowed is accepted only with a reason.")
        folders = [path for path in (Path(), *paths) if path.is_dir()]
        written = baseline.accept(findings, decision, folders, named)
        projects.environment.baselines = baseline.Baselines(named)
        _say_what_was_decided(findings, decision, written)
        if decision.is_correction:
            _say_what_follows(findings, projects)
        tops = [Path()] if named else [shown(path).parent for path in written]
        for twin in twins(findings, Projects(tops, projects.environment)):
            _say(f"{twin.place} has the same code, so this decision is about it too.")
    if decision.has_expired:
        tell(f"{decision.until} is past, so the decision has expired already.")


def _chosen(projects: Projects, place: str, choice: Choice, flags: dict[str, Any]) -> list[Finding]:
    is_path = Path(place).exists()
    may_be_a_model_s = not (
        choice.code in _NEED_NO_MODEL or choice.source or choice.decision.is_about_origin
    )
    asks_for_a_model = is_path and may_be_a_model_s and (choice.code or flags["model"])
    found = []
    if not (asks_for_a_model and projects.wants_models):
        with showing_progress() as progress:
            found = _findings(projects, place, choice, progress)
    is_for_a_model = asks_for_a_model or (may_be_a_model_s and not is_path and not found)
    if is_for_a_model and projects.wants_models:
        with with_models(projects, flags) as (projects, progress):
            found = _findings(projects, place, choice, progress)
    if not found:
        kind = " ".join(filter(None, ("open" if is_path else "", choice.code, "finding")))
        origin = f" from {choice.source}" if choice.source else ""
        raise MemlensError(f"{place} has no {kind}{origin} to accept.")
    return found


def _findings(projects: Projects, place: str, choice: Choice, progress: Progress) -> list[Finding]:
    if Path(place).exists():
        workspace = Projects([Path(place)], projects.environment).workspace()
        return choice.in_bulk(auditing.audit(projects, workspace, progress).verdicts)
    path, document, line = located(place)
    document = Document(path, document.outline.narrowed(lambda unit: has(unit, line)))
    verdicts = projects.of(path).check(document, progress)
    found = choice.at_one_place(verdict for verdict in verdicts if has(verdict.region, line))
    # A declaration may cover a whole file, and the line means the copy within it.
    return [finding for finding in found if finding.code != DECLARED] or found


def _say_what_was_decided(findings: list[Finding], decision: Decision, written: list[Path]) -> None:
    verbs = {"accepted": "Accepted", "corrected": "Corrected", "not_a_copy": "Dismissed"}
    files = " and ".join(str(shown(path)) for path in written)
    for finding in findings:
        region = finding.place.region
        entry = Entry(region.fingerprint, finding.code, decision.reason)
        said = f"{verbs[decision.kind]} {finding.code} in {region.name} as {entry.id}"
        if len(findings) == 1:
            _say(f"{said}, in {files}")
        else:
            _say(f"{finding.place}: {said}")
    if len(findings) > 1:
        _say(f"{len(findings):,} findings are decided, in {files}")


def _say_what_follows(corrected: Sequence[Finding], projects: Projects) -> None:
    """Tell how the policy judges the corrected findings."""
    wanted = {(finding.place.path, finding.place.region.fingerprint) for finding in corrected}
    for path in dict.fromkeys(finding.place.path for finding in corrected):
        for outline in read_outlines(path) if path else ():
            for verdict in projects.of(path).check(Document(path, outline)):
                if (path, verdict.region.fingerprint) in wanted:
                    for finding in (*verdict.findings, *verdict.accepted):
                        _say(_outcome(finding))


def _outcome(finding: Finding) -> str:
    found = finding.evidence
    assert isinstance(found, Provenance)
    facts = f"{finding.place} is now from {found.source.title} ({found.licence.label})."
    if finding.settled_by or found.ruling.is_allowed:
        return facts
    if not found.licence.is_named:
        return f"{facts} It stays open until you give its --licence, or accept it as it is."
    return f"{facts} It stays open, as that licence is not allowed."


def _say(line: str) -> None:
    console().print(visible(line), soft_wrap=True)
