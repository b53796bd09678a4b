"""`memlens attribute` and `memlens accept`"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from memlens.analysis.projects import Projects
from memlens.analysis.verdicts import Verdict
from memlens.analysis.workspace import shown
from memlens.base.errors import MemlensError, Unscorable
from memlens.base.storage import edit_in_place, require_editable
from memlens.base.wording import visible
from memlens.cli import options
from memlens.cli.examining import opened, require_an_index, with_models
from memlens.cli.places import LOCATION, has, located
from memlens.cli.terminal import console, deliver, tell
from memlens.findings import baseline
from memlens.findings.attribution import attributions
from memlens.findings.copies import Copy
from memlens.findings.finding import Finding
from memlens.findings.rules import COPIED, FUNCTIONAL, RULES, SECRET, VERBATIM
from memlens.report.as_diff import render_diff
from memlens.syntax.commenting import Insertion
from memlens.syntax.editing import with_comments
from memlens.syntax.outline import Document, Outline


@dataclass
class _Copies:
    """The copies to credit in one file."""

    document: Document
    findings: dict[tuple[int | None, int], Finding] = field(default_factory=dict)  # by cell, offset


@click.command()
@click.argument("places", metavar="FILE:LINE|PATH...", nargs=-1, required=True)
@click.option("--dry-run", is_flag=True, help="Print the changes as a diff, and write nothing.")
@options.index_option
@options.against_option
def attribute(places: tuple[str, ...], dry_run: bool, **flags: Any) -> None:
    """Credit copies, with SPDX snippet comments that give their source, copyright and licence.

    A PATH stands for every copy in it whose licence is allowed.
    """
    paths = [*map(_path_of, places)]
    if absent := [place for place, path in zip(places, paths, strict=True) if not path.exists()]:
        raise MemlensError(f"{absent[0]} does not exist.")
    with opened(paths, flags) as projects:
        require_an_index(projects)
        # All are found first, since each one's comments move the lines below it.
        files: dict[Path, _Copies] = {}
        for place in places:
            for document, finding in _copies(projects, place):
                assert document.path
                copies = files.setdefault(document.path.resolve(), _Copies(document))
                copies.findings[finding.place.cell, finding.place.region.start] = finding
    given = {
        path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths
    }
    refused = sum(_attribute_file(copies, given, dry_run=dry_run) for copies in files.values())
    if not files:
        tell("There is no copy to attribute.")
    if refused:
        raise MemlensError(f"Not attributed: {refused:,}.")


def _path_of(place: str) -> Path:
    location = LOCATION.fullmatch(place)
    return Path(location[1] if location and not Path(place).exists() else place)


def _copies(projects: Projects, place: str) -> Iterator[tuple[Document, Finding]]:
    line = None
    if Path(place).exists():
        workspace = Projects([Path(place)], projects.environment).workspace()
        documents = [document for part in workspace.slices() for document in part.documents]
    else:
        _, document, line = located(place)
        documents = [document]
    for document in documents:
        verdicts = projects.of(document.path).check(document)
        found = [f for v in verdicts for f in (*v.findings, *v.accepted) if f.code == COPIED]
        if line is None:
            found = [f for f in found if f.severity == "note"]
        elif not (found := [f for f in found if has(f.place.region, line)]):
            raise MemlensError(f"{place} is in no copy of an indexed source.")
        yield from ((document, finding) for finding in found if finding.settled_by != "attribution")


def _attribute_file(copies: _Copies, given: set[Path], *, dry_run: bool) -> int:
    """Credit one file's copies, and give the number that could not be."""
    path, outline = copies.document.path, copies.document.outline
    assert path
    findings = sorted(copies.findings.values(), key=lambda finding: finding.place.region.start)
    try:
        if outline.cell is not None:
            raise MemlensError("use the editor for a notebook")
        _require_inside(path, given)
        require_editable(path)
        insertions, credited = _comments(outline, findings)
        if insertions:
            before = path.read_bytes()
            after = with_comments(before, outline, insertions)
            if not dry_run:
                edit_in_place(path, before, after)
    except (MemlensError, Unscorable, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        tell(f"{path}: cannot be attributed: {cause}.")
        return len(findings)
    if dry_run and insertions:
        deliver(render_diff(shown(path), outline.text, insertions), None)
    for finding in credited:
        if dry_run:
            tell(_outcome(finding, "would credit"))
        else:
            console().print(visible(_outcome(finding, "credited")), soft_wrap=True)
    return len(findings) - len(credited)


def _require_inside(path: Path, given: set[Path]) -> None:
    target = path.resolve()
    if given.isdisjoint((target, *target.parents)):
        raise MemlensError(f"it is a link to {shown(target)}, which was not given")
    if target.suffix != path.suffix:
        raise MemlensError(f"it is a link to {shown(target)}, which may be in another language")


def _comments(outline: Outline, findings: list[Finding]) -> tuple[list[Insertion], list[Finding]]:
    """Give the comments and the findings that they credit, and tell of the other findings."""
    insertions: list[Insertion] = []
    credited = []
    results = attributions(outline, [*map(_copy_of, findings)])
    for finding, result in zip(findings, results, strict=True):
        if isinstance(result, str):
            tell(f"{finding.place}: cannot be attributed: {result}.")
        else:
            insertions += result
            credited.append(finding)
    return insertions, credited


def _copy_of(finding: Finding) -> Copy:
    assert isinstance(finding.evidence, Copy)
    return finding.evidence


def _outcome(finding: Finding, verb: str) -> str:
    copy = _copy_of(finding)
    outcome = f"{finding.place}: {verb} {copy.source.title} ({copy.licence.label})."
    if copy.ruling.is_allowed:
        return outcome
    return f"{outcome} It stays open, as that licence is not allowed."


@click.command()
@click.argument("location", metavar="FILE:LINE")
@click.option("--reason", required=True, metavar="TEXT", help="Why it is acceptable.")
@click.option(
    "--code",
    type=click.Choice(list(RULES), case_sensitive=False),
    help="Which finding.  [default: a copy if there is one, and else the model's]",
)
@click.option("--baseline", "named", type=options.OUTPUT, help="Write the acceptance here.")
@options.regeneration_options
@options.index_option
@options.against_option
@options.method_option
@options.fpr_option
@options.model_options
def accept(location: str, reason: str, code: str | None, named: Path | None, **flags: Any) -> None:
    """Accept the finding at one place, in the baseline that your team commits."""
    if not reason.strip():
        raise click.UsageError("Give a reason.")
    path, document, line = located(location)
    flags |= {"secrets": code == SECRET or None, "regenerate": code in (VERBATIM, FUNCTIONAL)}
    document = Document(path, document.outline.narrowed(lambda unit: has(unit, line)))
    with opened([path], flags) as projects:
        found = _findings(projects.first.check(document), line, code)
        if not found and code != COPIED and projects.wants_models:
            with with_models(projects, flags) as (projects, progress):
                found = _findings(projects.first.check(document, progress), line, code)
    if not found:
        raise MemlensError(f"{location} has no {f'{code} ' * bool(code)}finding to accept.")
    (written,) = baseline.accept(found, reason.strip(), [Path()], named)
    for finding in found:
        name = baseline.Entry(finding.place.region.fingerprint, finding.code, reason).id
        what = f"{finding.code} in {finding.place.region.name}"
        console().print(visible(f"Accepted {what} as {name}, in {shown(written)}"), soft_wrap=True)


def _findings(verdicts: Sequence[Verdict], line: int, code: str | None) -> list[Finding]:
    """One that the baseline has already is among them, so that its reason can be changed."""
    at_line = [verdict for verdict in verdicts if has(verdict.region, line)]
    in_baseline = (f for v in at_line for f in v.accepted if f.settled_by == "baseline")
    every = [*(finding for verdict in at_line for finding in verdict.findings), *in_baseline]
    return [finding for finding in every if code in (None, finding.code)]
