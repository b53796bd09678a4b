"""Auditing every folder of the workspace behind the user's edits, and following it afterwards."""

import asyncio
import contextlib
import math
import threading
import time
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from memlens.analysis.auditing import examine
from memlens.analysis.ordering import rank_for
from memlens.analysis.workspace import Workspace
from memlens.base.errors import MemlensError
from memlens.base.progress import Pace, Progress, silent
from memlens.base.sequences import batches
from memlens.index.served.errors import ServerFailure
from memlens.lsp.runtime import Runtime
from memlens.lsp.scheduler import Priority, Scheduler, requests
from memlens.lsp.session import Session
from memlens.lsp.tasks import in_thread
from memlens.lsp.uris import file_key, path_of, uri_of
from memlens.source.discovery import Skipped
from memlens.syntax.outline import Document, Outline
from memlens.syntax.units import Unit

_File = tuple[str, Sequence[Outline]]

# Units are sorted by length within this many batches: less padding, and findings still stream.
_BATCHES_AT_ONCE = 8
_RATE_SECONDS = 60
_SEARCHED_AT_ONCE = 20_000  # characters
_POLL_SECONDS, _SETTLE_SECONDS = 3, 0.3


def why_no_audit(runtime: Runtime) -> str | None:
    return runtime.index_error or (None if runtime.searchers else runtime.problem)


async def audit_workspace(session: Session, progress: Progress) -> bool:
    """Audit once. Give False if a change of model, method or index has cut that short."""
    runtime, audited = session.runtime, session.audited
    if opening := runtime.indexes.activity:
        progress(opening, None)
    await runtime.indexes.catch_up()
    progress("Starting the model", None)
    await session.until(lambda: (runtime.test and runtime.scheduler) or runtime.why_no_model)
    if obstacle := why_no_audit(runtime):
        raise MemlensError(obstacle)
    audited.reset("running")
    scheduler, searchers, current = runtime.scheduler, runtime.searchers, audited.round

    def is_replaced() -> bool:
        has_same_tools = runtime.scheduler is scheduler and searchers <= runtime.searchers
        return audited.round != current or not has_same_tools

    auditing = asyncio.create_task(_audit(session, scheduler, progress))
    replaced = asyncio.create_task(session.until(is_replaced))
    state = "cancelled"
    try:
        await asyncio.wait([auditing, replaced], return_when=asyncio.FIRST_COMPLETED)
        if not is_replaced():
            auditing.result()
            state = "done"
    except ServerFailure as error:
        runtime.search_failed(error)
        raise
    finally:
        auditing.cancel()
        replaced.cancel()
        if is_replaced():
            audited.outdate()
        else:
            audited.finish(state)
    if state != "done" and (problem := runtime.problem or runtime.index_error):
        raise MemlensError(problem)
    return state == "done"


async def _audit(session: Session, scheduler: Scheduler | None, progress: Progress) -> None:
    progress("Reading files", None)
    workspace = session.runtime.require_projects().workspace()
    stop = threading.Event()
    try:
        listed, session.audited.skipped_folders = await in_thread(partial(_list, workspace))
        on_disk = await in_thread(partial(_read, workspace, listed, stop))
    finally:
        stop.set()
    # The index first takes what the user has in hand, and then what was changed last.
    unsaved = _unsaved(session, on_disk)
    await _examine(session, scheduler, list((unsaved | on_disk | unsaved).values()), progress)


async def follow_workspace(session: Session) -> None:
    """Once an audit is done, examine each file that comes or changes."""
    audited, seconds = session.audited, 0.0
    while True:
        # Not every client reports changes, and listing a large workspace is slow.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(audited.stirred.wait(), _POLL_SECONDS + 50 * seconds)
        await asyncio.sleep(_SETTLE_SECONDS + 3 * seconds)
        await session.until(lambda: not session.runtime.is_paused)
        audited.stirred.clear()
        if audited.state != "done" or not session.runtime.projects:
            continue
        current, started = audited.round, time.monotonic()
        workspace = session.runtime.projects.workspace()
        listed, skipped = await in_thread(partial(_list, workspace))
        seconds = time.monotonic() - started
        following = asyncio.create_task(_follow(session, workspace, listed, skipped))
        while not following.done() and audited.round == current:
            await asyncio.wait([following], timeout=_SETTLE_SECONDS)
        following.cancel()
        if following.done() and not following.cancelled() and (error := following.exception()):
            session.runtime.search_failed(error)


async def _follow(
    session: Session, workspace: Workspace, listed: dict[str, Path], skipped: list[Skipped]
) -> None:
    audited = session.audited
    audited.keep_only(_covered(session, listed))
    audited.check(audited.keys)
    audited.awaited = {key for key in listed if not audited.holds(key)}
    if not audited.awaited and skipped == audited.skipped_folders:
        return
    audited.skipped_folders = skipped
    session.send_findings()
    try:
        paths = {key: path for key, path in listed.items() if key in audited.awaited}
        files = await in_thread(partial(_read, workspace, paths, threading.Event()))
        await _examine(session, session.runtime.scheduler, list(files.values()), silent)
    finally:
        audited.awaited = set()
        session.send_findings()


async def _examine(
    session: Session, scheduler: Scheduler | None, files: list[_File], progress: Progress
) -> None:
    projects = session.runtime.require_projects  # asked each time, as settings may change
    clock = _Clock(sum(map(_size, files)))
    characters = scheduler.scorer.tracer.request_characters if scheduler else _SEARCHED_AT_ONCE
    # Comments and the index are quick, so all of their findings come before the model's first.
    activity = "Searching the index" if session.runtime.searchers else "Reading comments"
    for group in batches(files, _SEARCHED_AT_ONCE, lambda file: sum(len(o.text) for o in file[1])):
        progress(activity, None)
        await session.until(lambda: not session.runtime.is_paused)
        await in_thread(partial(examine, projects(), _documents(group), with_models=False))
        for file in group:
            session.audited.add(*file)
    rank = rank_for(session.runtime.test)
    ranks = await in_thread(lambda: {uri: rank(path_of(uri) or Path()) for uri, _ in files})
    files = sorted(files, key=lambda file: ranks[file[0]], reverse=True) if scheduler else files
    for group in batches(files, characters * _BATCHES_AT_ONCE, _size):
        documents, keys = _documents(group), [file_key(uri) for uri, _ in group]
        units = sorted((u for file in group for u in _scorable(file)), key=lambda u: len(u.text))
        goal = clock.done + sum(map(_size, group))
        # Even without a unit, a document may hold a secret.
        for batch in [*requests(units, characters)] or [[]]:
            progress(*clock.reading())
            if scheduler:
                work = partial(examine, projects(), _narrowed(documents, batch))
                await scheduler.in_background(work, Priority.AUDIT)
            session.audited.update(keys)
            clock.done += sum(len(unit.text) for unit in batch)
        session.audited.awaited -= set(keys)
        clock.done = goal  # a unit that appears twice was scored once


def _narrowed(documents: Sequence[Document], units: Sequence[Unit]) -> list[Document]:
    keys = {unit.key for unit in units}
    return [Document(d.path, d.outline.narrowed(lambda unit: unit.key in keys)) for d in documents]


def _list(workspace: Workspace) -> tuple[dict[str, Path], list[Skipped]]:
    """Give the files by their keys, the last changed first."""
    found = list(workspace.files())
    paths = [item for item in found if isinstance(item, Path)]
    paths.sort(key=rank_for(None), reverse=True)
    skipped = [item for item in found if isinstance(item, Skipped)]
    return {file_key(uri_of(path)): path for path in paths}, skipped


def _read(workspace: Workspace, paths: dict[str, Path], stop: threading.Event) -> dict[str, _File]:
    return {
        k: (uri_of(path), workspace.read(path)) for k, path in paths.items() if not stop.is_set()
    }


def _documents(files: Sequence[_File]) -> list[Document]:
    return [Document(path_of(uri), outline) for uri, own in files for outline in own]


def _covered(session: Session, on_disk: Iterable[str]) -> set[str]:
    """The keys of the workspace's files, and of open documents that are in no file yet."""
    return {*on_disk, *session.documents.never_saved()}


def _unsaved(session: Session, on_disk: dict[str, _File]) -> dict[str, _File]:
    """Open documents that the audit covers."""
    covered = _covered(session, on_disk)
    return {
        document.file: (
            document.notebook or document.uri,
            [part.outline for part in session.documents.of_file(document.file)],
        )
        for document in session.documents
        if document.outline.language and document.file in covered
    }


def _scorable(file: _File) -> list[Unit]:
    return [unit for outline in file[1] for unit in outline.units if unit.is_scorable]


def _size(file: _File) -> int:
    return sum(len(unit.text) for unit in _scorable(file))


class _Clock:
    """The share that is done, and the time left."""

    def __init__(self, total: int) -> None:
        self.done, self._total = 0, total
        self._pace = Pace(_RATE_SECONDS, least_seconds=1)

    def reading(self) -> tuple[str, float]:
        share = self.done / max(self._total, 1)
        if (seconds := self._pace.seconds_left(share)) is None:
            return "Scoring", share
        left = (
            f"{math.ceil(seconds / 60)} min" if seconds > 60 else f"{math.ceil(seconds / 5) * 5} s"
        )
        return f"Scoring, about {left} left", share
