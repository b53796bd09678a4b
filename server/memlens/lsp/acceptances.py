"""Taking decisions back from the editor, and undoing a change to the baselines."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from memlens.analysis.acceptances import baselines_of, unused
from memlens.base.errors import MemlensError
from memlens.base.progress import silent
from memlens.findings import baseline
from memlens.findings.rules import COPIED, DECLARED
from memlens.lsp.reviewed import rows_in
from memlens.lsp.session import Session
from memlens.lsp.tasks import in_thread
from memlens.lsp.uris import path_of


class Edit(NamedTuple):
    """What one command did, by baseline."""

    added: Mapping[Path, Collection[str]]  # ids
    removed: Mapping[Path, Sequence[baseline.Stored]]


class Edits:
    """The edits that can still be undone, each under a token."""

    def __init__(self) -> None:
        self._edits: dict[str, Edit] = {}

    def note(self, edit: Edit) -> str:
        self._edits[token := uuid4().hex] = edit
        return token

    def undo(self, token: str) -> None:
        if (edit := self._edits.pop(token, None)) is None:
            raise MemlensError("There is nothing to undo.")
        for path, ids in edit.added.items():
            baseline.remove(path, ids)
        for path, entries in edit.removed.items():
            baseline.add(path, entries)


def unaccept(session: Session, edits: Edits, argument: dict[str, Any]) -> dict[str, Any]:
    wanted: dict[Path, set[str]] = defaultdict(set)
    for row in rows_in(argument):
        uri, code = str(row.get("uri")), str(row.get("code"))
        document = session.documents.get(uri)
        source = document.path if document else path_of(uri)
        fingerprint = str(row.get("entry") or row.get("fingerprint"))
        # A decision on a declaration may settle its copy, and the reverse.
        codes = (COPIED, DECLARED) if code in (COPIED, DECLARED) else (code,)
        for path in filter(Path.is_file, baseline.candidates(source)) if source else ():
            wanted[path].update(baseline.Entry(fingerprint, own, "").id for own in codes)
    holders = {
        path: ids for path, ids in wanted.items() if any(e.id in ids for e in baseline.read(path))
    }
    if not holders:
        raise MemlensError("No baseline accepts that finding.")
    return _remove(session, edits, holders)


async def prune(session: Session, edits: Edits) -> dict[str, Any]:
    stale, projects = {}, session.runtime.require_projects()
    for path in await in_thread(partial(baselines_of, session.editor.folders)):
        gone, _ = await in_thread(partial(unused, path, projects, silent))
        if gone:
            stale[path] = {entry.id for entry in gone}
    return _remove(session, edits, stale)


def restore(session: Session, edits: Edits, argument: dict[str, Any]) -> None:
    edits.undo(str(argument.get("undo")))
    session.reread_baselines()


def _remove(session: Session, edits: Edits, ids: Mapping[Path, Collection[str]]) -> dict[str, Any]:
    removed = {path: baseline.remove(path, own) for path, own in ids.items()}
    undo = edits.note(Edit({}, removed))
    session.reread_baselines()
    return {"removed": sum(map(len, removed.values())), "undo": undo}
