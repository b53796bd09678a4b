"""Crediting the copies at some places, in the files themselves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memlens.analysis.places import has, located
from memlens.analysis.projects import Projects
from memlens.analysis.workspace import shown
from memlens.base.errors import MemlensError, Unscorable
from memlens.base.storage import edit_in_place, require_editable
from memlens.findings.attribution import attributions
from memlens.findings.copies import Copy
from memlens.findings.finding import ATTRIBUTED, Finding
from memlens.findings.rules import COPIED
from memlens.syntax.commenting import Insertion
from memlens.syntax.editing import with_comments
from memlens.syntax.outline import Document


@dataclass
class Copies:
    """The copies to credit in one file."""

    document: Document
    findings: dict[tuple[int | None, int], Finding] = field(default_factory=dict)  # by cell, offset


@dataclass
class Credits:
    """What came of one file's copies."""

    insertions: list[Insertion] = field(default_factory=list)
    credited: list[Finding] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)  # a sentence each


def copies_at(projects: Projects, places: Sequence[str]) -> list[Copies]:
    """Find them all before any is credited, since each one's comments move the lines below it."""
    files: dict[Path, Copies] = {}
    for place in places:
        for document, finding in _copies(projects, place):
            assert document.path
            copies = files.setdefault(document.path.resolve(), Copies(document))
            copies.findings[finding.place.cell, finding.place.region.start] = finding
    return [*files.values()]


def credit(copies: Copies, given: set[Path], *, dry_run: bool = False) -> Credits:
    """Credit one file's copies. The file must lie in one of the `given` paths."""
    path, outline, credits = copies.document.path, copies.document.outline, Credits()
    assert path
    findings = sorted(copies.findings.values(), key=lambda finding: finding.place.region.start)
    try:
        if outline.cell is not None:
            raise MemlensError("use the editor for a notebook")
        _require_inside(path, given)
        require_editable(path)
        results = attributions(outline, [*map(copy_of, findings)])
        for finding, result in zip(findings, results, strict=True):
            if isinstance(result, str):
                credits.refusals.append(f"{finding.place}: cannot be attributed: {result}.")
            else:
                credits.insertions += result
                credits.credited.append(finding)
        if credits.insertions:
            before = path.read_bytes()
            after = with_comments(before, outline, credits.insertions)
            if not dry_run:
                edit_in_place(path, before, after)
    except (MemlensError, Unscorable, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return Credits(refusals=[*credits.refusals, f"{path}: cannot be attributed: {cause}."])
    return credits


def copy_of(finding: Finding) -> Copy:
    assert isinstance(finding.evidence, Copy)
    return finding.evidence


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


def _require_inside(path: Path, given: set[Path]) -> None:
    target = path.resolve()
    if given.isdisjoint((target, *target.parents)):
        raise MemlensError(f"it is a link to {shown(target)}, which was not given")
    if target.suffix != path.suffix:
        raise MemlensError(f"it is a link to {shown(target)}, which may be in another language")
