"""The findings that a decision can be about: an open file's, and those that the audit lists."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from memlens.analysis import auditing
from memlens.analysis.choosing import Choice
from memlens.analysis.verdicts import Verdict
from memlens.base.errors import MemlensError
from memlens.findings.decisions import Decision
from memlens.findings.finding import Finding
from memlens.lsp.session import Session
from memlens.lsp.tasks import in_thread
from memlens.lsp.uris import file_key, path_of
from memlens.syntax.outline import Document
from memlens.syntax.units import Unit


class _Unavailable(MemlensError):
    """No decision can be made on a file's findings now."""


@dataclass(frozen=True)
class Reviewed:
    """A file's verdicts. An address is among `addressed` and `units`, which may be one cell's."""

    path: Path
    verdicts: Sequence[Verdict]
    addressed: Sequence[Verdict]
    units: Sequence[tuple[Document, Unit]] = ()


async def reviewed(session: Session, uri: str) -> Reviewed:
    """Look up an open document or notebook, or else a closed file of the audit."""
    document = session.documents.get(uri)
    key = document.file if document else file_key(uri)
    path = document.path if document else path_of(uri)
    if path is None:
        raise _Unavailable("Save the file first: a baseline belongs to a folder.")
    parts = session.documents.of_file(key)
    own = [document] if document and document.is_read else parts
    if not own:
        if (verdicts := session.audited.verdicts(key)) is None:
            raise _Unavailable(f"{path.name} has not been examined as it is now. Open it first.")
        return Reviewed(path, verdicts, verdicts)
    for part in {*parts, *own}:
        await session.until(partial(session.is_examined, part))
    return Reviewed(
        path,
        [verdict for part in parts for verdict in session.verdicts(part.source)],
        [verdict for part in own for verdict in session.verdicts(part.source)],
        [(part.source, unit) for part in own for unit in part.outline.units],
    )


def rows_in(argument: dict[str, Any]) -> list[dict[str, Any]]:
    """Give the findings that a command lists, or else the one that it addresses."""
    rows = argument.get("findings", [argument])
    if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
        raise MemlensError("`findings` is a list of `{uri, fingerprint, code}`.")
    return rows


async def listed_findings(
    session: Session, rows: Sequence[dict[str, Any]], decision: Decision
) -> list[Finding]:
    """Find these rows' findings. Code that has changed since they were listed is left out."""
    wanted: dict[tuple[str, str], set[str]] = defaultdict(set)
    for row in rows:
        wanted[str(row.get("uri")), str(row.get("code"))].add(str(row.get("fingerprint")))
    found: list[Finding] = []
    obstacle = "Those findings have changed since they were listed."
    for (uri, code), fingerprints in wanted.items():
        try:
            file = await reviewed(session, uri)
        except _Unavailable as error:
            obstacle = str(error)
            continue
        suited = Choice(decision, code).at_one_place(file.addressed)
        found += (one for one in suited if one.place.region.fingerprint in fingerprints)
    if not found:
        raise MemlensError(obstacle)
    return found


async def verdicts_elsewhere(session: Session, path: Path) -> list[Verdict]:
    """Examine the workspace's other files with no model. An open one's text is the editor's."""
    projects = session.runtime.require_projects()
    left_out = {path, *(other.path for other in session.documents)}
    key = file_key(path.as_uri())
    unsaved = [other.source for other in session.documents if other.path and other.file != key]

    def examined() -> list[Verdict]:
        def verdicts(documents: Sequence[Document]) -> list[Verdict]:
            auditing.examine(projects, documents, with_models=False)
            return [v for each in documents for v in projects.of(each.path).verdicts(each)]

        found = verdicts(unsaved)
        for part in projects.workspace().slices():
            found += verdicts(
                [d for d in part.documents if d.path and d.path.absolute() not in left_out]
            )
        return found

    async with session.editor.activity("memlens: finding a source's code"):
        return await in_thread(examined)
