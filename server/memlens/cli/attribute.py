"""`memlens attribute`"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from memlens.analysis.projects import Projects
from memlens.analysis.workspace import shown
from memlens.base.errors import MemlensError, Unscorable
from memlens.base.storage import edit_in_place, require_editable
from memlens.base.wording import visible
from memlens.cli import options
from memlens.cli.examining import opened, require_an_index
from memlens.cli.places import has, located, paths_of
from memlens.cli.terminal import console, deliver, tell
from memlens.findings.attribution import attributions
from memlens.findings.copies import Copy
from memlens.findings.finding import ATTRIBUTED, Finding
from memlens.findings.rules import COPIED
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

    A PATH stands for every copy in it whose licence is allowed, and that has no credit yet.
    """
    paths = paths_of(places)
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
        every = (f for v in verdicts for f in (*v.findings, *v.accepted, *v.similar))
        matches = [finding for finding in every if isinstance(finding.evidence, Copy)]
        found = filter(_wants_credit, matches) if line is None else _at(place, line, matches)
        yield from ((document, finding) for finding in found)


def _wants_credit(finding: Finding) -> bool:
    is_allowed_copy = finding.code == COPIED and finding.severity == "note"
    return is_allowed_copy and finding.outcome in (None, "accepted")


def _at(place: str, line: int, matches: list[Finding]) -> list[Finding]:
    """A line may name a similar match, or a copy that only a notice credits."""
    found = [finding for finding in matches if has(finding.place.region, line)]
    if not found:
        raise MemlensError(f"{place} is in no copy of an indexed source.")
    if all(finding.outcome == "not_a_copy" for finding in found):
        raise MemlensError(f"{place} is marked as not a copy. See `memlens accepted list`.")
    return [f for f in found if f.outcome != "not_a_copy" and f.reason != ATTRIBUTED]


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
