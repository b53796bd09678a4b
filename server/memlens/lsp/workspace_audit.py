"""Auditing every folder of the workspace, behind whatever the user is editing."""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from functools import partial

from memlens.analysis.searched import NO_INDEX
from memlens.analysis.workspace import Workspace
from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, silent
from memlens.base.sequences import batches
from memlens.config.settings import Settings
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
_SEARCHED_AT_ONCE = 20_000  # characters, where no model sets the size of a batch


async def audit_workspace(session: Session, progress: Progress) -> None:
    runtime = session.runtime
    runtime.want()
    runtime.retry()
    runtime.pause(False)
    progress("Starting the model", None)
    await session.until(lambda: (runtime.test and runtime.scheduler) or runtime.why_no_model)
    scheduler, library = runtime.scheduler, runtime.pipeline.resources.library
    if runtime.why_no_model and not library:
        raise MemlensError(runtime.problem or f"{runtime.why_no_model} {NO_INDEX}")

    def is_replaced() -> bool:
        return (runtime.scheduler, runtime.pipeline.resources.library) != (scheduler, library)

    session.audited.reset("running")
    auditing = asyncio.create_task(_audit(session, scheduler, progress))
    replaced = asyncio.create_task(session.until(is_replaced))
    state = "cancelled"
    try:
        await asyncio.wait([auditing, replaced], return_when=asyncio.FIRST_COMPLETED)
        if is_replaced():
            state = "none"
            raise MemlensError(
                runtime.problem or "A change of model, method or index stopped the audit."
            )
        auditing.result()
        state = "done"
    finally:
        auditing.cancel()
        replaced.cancel()
        session.audited.finish(state)


async def _audit(session: Session, scheduler: Scheduler | None, progress: Progress) -> None:
    progress("Reading files", None)
    workspace = Workspace(session.editor.folders, session.runtime.settings or Settings())
    stop = threading.Event()
    try:
        on_disk, session.audited.skipped_folders = await in_thread(lambda: _read(workspace, stop))
    finally:
        stop.set()
    files = list((on_disk | _unsaved(session, on_disk)).values())
    clock = _Clock(sum(map(_size, files)))
    characters = scheduler.scorer.tracer.request_characters if scheduler else _SEARCHED_AT_ONCE
    for group in batches(files, characters * _BATCHES_AT_ONCE, _size):
        documents = [Document(path_of(uri), outline) for uri, own in group for outline in own]
        await in_thread(partial(session.runtime.pipeline.examine, documents, models=False))
        keys = [session.audited.add(*file) for file in group]
        units = sorted((u for file in group for u in _scorable(file)), key=lambda u: len(u.text))
        goal = clock.done + sum(map(_size, group))
        for batch in requests(units, characters):
            progress(*clock.reading())
            if scheduler:
                await scheduler.score_in_background(batch)
            session.audited.update(keys)
            clock.done += sum(len(unit.text) for unit in batch)
        if scheduler and (secrets := session.runtime.pipeline.secrets):
            work = partial(secrets.examine, documents, silent)
            await scheduler.in_background(work, Priority.AUDIT)
        session.audited.update(keys)
        clock.done = goal  # a unit that appears twice was scored once


def _read(workspace: Workspace, stop: threading.Event) -> tuple[dict[str, _File], list[Skipped]]:
    files: dict[str, _File] = {}
    skipped = []
    for item in workspace.files():
        if stop.is_set():
            break
        if isinstance(item, Skipped):
            skipped.append(item)
        else:
            files[file_key(uri_of(item))] = uri_of(item), workspace.read(item)
    return files, skipped


def _unsaved(session: Session, on_disk: dict[str, _File]) -> dict[str, _File]:
    """Open documents that the audit covers, or that are in no file yet."""
    return {
        document.file: (
            document.notebook or document.uri,
            [part.outline for part in session.documents.of_file(document.file)],
        )
        for document in session.documents
        if document.outline.language
        and (document.file in on_disk or not (document.path and document.path.exists()))
    }


def _scorable(file: _File) -> list[Unit]:
    return [unit for outline in file[1] for unit in outline.units if unit.is_scorable]


def _size(file: _File) -> int:
    return sum(len(unit.text) for unit in _scorable(file))


class _Clock:
    """Time left, from the recent rate: cached units pass in an instant and new ones do not."""

    def __init__(self, total: int) -> None:
        self.done, self._total = 0, total
        self._history: deque[tuple[float, int]] = deque()

    def reading(self) -> tuple[str, float]:
        now = time.monotonic()
        self._history.append((now, self.done))
        while len(self._history) > 2 and now - self._history[0][0] > _RATE_SECONDS:
            self._history.popleft()
        then, done_then = self._history[0]
        share = self.done / max(self._total, 1)
        if now - then < 1 or self.done == done_then:
            return "Scoring", share
        seconds = (self._total - self.done) * (now - then) / (self.done - done_then)
        left = (
            f"{math.ceil(seconds / 60)} min" if seconds > 60 else f"{math.ceil(seconds / 5) * 5} s"
        )
        return f"Scoring, about {left} left", share
