"""A project's baselines as a whole: what they accept, and which entries no code needs now."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from memlens.analysis.projects import Projects
from memlens.analysis.workspace import Workspace
from memlens.base.progress import Progress
from memlens.config.settings import Settings
from memlens.findings import baseline
from memlens.findings.accepted import Accepted
from memlens.findings.entries import Entry, decided_code
from memlens.findings.rules import COPIED, DECLARED, RULES, SECRET
from memlens.findings.secrets import secret_region
from memlens.source.discovery import discover, repository_root
from memlens.source.secrets import possible


def baselines_of(folders: Sequence[Path]) -> list[Path]:
    """Find the baselines above and below these folders."""
    above = (path for folder in folders for path in baseline.candidates(folder / "_"))
    below = discover(folders, lambda path: path.name == baseline.FILENAME)
    found = (Path(os.path.abspath(p)) for p in (*above, *below) if isinstance(p, Path))
    return [path for path in dict.fromkeys(found) if path.is_file()]


def unused(path: Path, projects: Projects, progress: Progress) -> tuple[list[Entry], list[Entry]]:
    """Give the entries whose code is gone, and those that this index is unable to judge.

    No model runs: an entry stays as long as its code does, whether or not that is flagged now.
    """
    entries, folder = baseline.read(path), Path(os.path.abspath(path)).parent
    # A baseline that was named may serve any file of its repository.
    top = folder if path.name == baseline.FILENAME else repository_root(Path()) or Path.cwd()
    files = [folder / str(entry.path) for entry in entries if entry.path]
    workspace = Workspace(
        [*dict.fromkeys(filter(Path.is_file, files)), top], Settings(secrets=True)
    )
    present = set(_fingerprints(workspace, projects, entries, progress))
    searcher = projects.of(path).searcher
    sources = searcher.sources if searcher else []
    indexed = {name for about in sources for name in (about.name, about.title)}

    def can_tell(entry: Entry) -> bool:
        is_match = decided_code(entry.code) == COPIED
        return entry.code in RULES and (not is_match or str(entry.indexed) in indexed)

    absent = [entry for entry in entries if entry.fingerprint not in present]
    return [e for e in absent if can_tell(e)], [e for e in absent if not can_tell(e)]


def _fingerprints(
    workspace: Workspace, projects: Projects, entries: list[Entry], progress: Progress
) -> Iterator[str]:
    codes, accepted = {decided_code(entry.code) for entry in entries}, Accepted(entries)
    for part in workspace.slices():
        progress("Reading files", part.before)
        for document in part.documents:
            outline = document.outline
            yield from (unit.fingerprint for unit in outline.units)
            if codes & {COPIED, DECLARED}:
                findings = projects.of(document.path).found_quickly(document)
                yield from (entry.fingerprint for entry in accepted.in_use(document, findings))
            for where in possible(outline.text) if SECRET in codes else ():
                yield secret_region(outline.text, where, "", outline.language).fingerprint
