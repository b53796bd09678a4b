"""Taking acceptances back from the editor, and undoing that."""

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from memlens.analysis.acceptances import baselines_of, unused
from memlens.base.errors import MemlensError
from memlens.base.progress import silent
from memlens.findings import baseline
from memlens.lsp.session import Session
from memlens.lsp.tasks import in_thread
from memlens.lsp.uris import path_of


def unaccept(session: Session, argument: dict[str, Any]) -> dict[str, Any]:
    uri = str(argument.get("uri"))
    document = session.documents.get(uri)
    source = document.path if document else path_of(uri)
    name = baseline.Entry(str(argument.get("fingerprint")), str(argument.get("code")), "").id
    paths = filter(Path.is_file, baseline.candidates(source)) if source else ()
    holders = {path: [name] for path in paths if name in (e.id for e in baseline.read(path))}
    if not holders:
        raise MemlensError("No baseline accepts that finding.")
    return _remove(session, holders)


async def prune(session: Session) -> dict[str, Any]:
    stale, projects = {}, session.runtime.require_projects()
    for path in await in_thread(partial(baselines_of, session.editor.folders)):
        gone, _ = await in_thread(partial(unused, path, projects, silent))
        if gone:
            stale[path] = {entry.id for entry in gone}
    return _remove(session, stale)


def restore(session: Session, argument: dict[str, Any]) -> None:
    if (removed := session.removed.pop(str(argument.get("undo")), None)) is None:
        raise MemlensError("There is nothing to undo.")
    for path, entries in removed.items():
        baseline.add(path, entries)
    session.reread_baselines()


def _remove(session: Session, ids: Mapping[Path, Collection[str]]) -> dict[str, Any]:
    removed = {path: baseline.remove(path, own) for path, own in ids.items()}
    session.removed[undo := uuid4().hex] = removed
    session.reread_baselines()
    return {"removed": sum(map(len, removed.values())), "undo": undo}
