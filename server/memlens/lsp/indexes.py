"""The workspace's indexes, opened and followed beside the event loop.

Opening one can take minutes: it may be upgraded or checked whole, or its server may be stalled.
"""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, silent
from memlens.base.storage import file_stamp
from memlens.config.servers import names_a_server
from memlens.config.settings import Settings
from memlens.index.searcher import Searcher, open_searcher
from memlens.index.served.errors import IndexChanged, NoAnswer, ServerFailure
from memlens.index.store import catalog
from memlens.lsp.editor import Editor
from memlens.lsp.tasks import spawn

# A server is asked this often whether it has other sources, or is back.
_SERVER_POLL_SECONDS = 5
# Findings wait this long for an index. Then the user is told, and shown what needs none.
_BRIEF_SECONDS = 5
_OPENING = "Opening the index"
# Apart from the other threads, which may be waiting for these.
_threads = ThreadPoolExecutor(thread_name_prefix="memlens-index")
_log = logging.getLogger(__name__)


@dataclass
class _Index:
    """What is known of one index."""

    settings: Settings
    searcher: Searcher | None = None
    error: MemlensError | None = None
    is_known: threading.Event = field(default_factory=threading.Event)  # one of those, or neither
    was_missed: bool = False  # a project was made without it meanwhile
    is_slow: bool = False
    activity: str = _OPENING
    stamp: object = None  # of its catalog, when that was last opened
    opened_at: float = -math.inf
    failed_at: float = -math.inf  # in a search
    task: asyncio.Task[None] | None = None


class Indexes:
    """Gives each project its index as last known. `replaced` is called when one is another."""

    def __init__(
        self, editor: Editor, replaced: Callable[[], None], changed: Callable[[], None]
    ) -> None:
        self._editor, self._replaced, self._changed = editor, replaced, changed
        self._loop, self._loop_thread = asyncio.get_running_loop(), threading.current_thread()
        self._all: dict[str, _Index] = {}  # by the `index` setting
        self._in_use: dict[str, _Index] = {}

    @property
    def activity(self) -> str | None:
        """Say what is being done to an index that a project still lacks."""
        return next((index.activity for index in self._unknown()), None)

    @property
    def are_about_to_open(self) -> bool:
        return any(not index.is_slow for index in self._unknown())

    def forget_uses(self) -> None:
        """Call this before the projects are made anew. Only indexes in use are followed."""
        self._in_use = {}

    def index_of(self, settings: Settings) -> Searcher | None:
        """On the event loop, one that is not open yet is None for now. Other threads wait."""
        if not (names_a_server(settings.index) or _stamp(settings) or settings.index in self._all):
            self._all[settings.index] = _absent(settings)
        index = self._in_use[settings.index] = self._all.setdefault(
            settings.index, _Index(settings)
        )
        if not index.is_known.is_set():
            self._loop.call_soon_threadsafe(self._start, index)
            if threading.current_thread() is self._loop_thread:
                index.was_missed = True
                return None
            index.is_known.wait()
        if index.error:
            raise MemlensError(str(index.error))
        return index.searcher

    def look(self) -> None:
        """Start to open again those that may have changed."""
        for index in list(self._in_use.values()):
            if names_a_server(index.settings.index):
                is_due = time.monotonic() > index.opened_at + _SERVER_POLL_SECONDS
            else:
                is_due = _stamp(index.settings) != index.stamp
            if is_due or not index.is_known.is_set():
                self._start(index)

    async def catch_up(self) -> None:
        """Wait until each is as its folder or its server now has it."""
        for index in list(self._in_use.values()):
            await asyncio.wait([self._start(index)])
            if _stamp(index.settings) != index.stamp:  # that had begun before the last change
                await asyncio.wait([self._start(index)])

    def note_failure(self, error: ServerFailure) -> None:
        """Stop searching a server that has failed a search, until it is next found well."""
        index = self._all[error.url]
        if index.searcher:
            is_again = time.monotonic() < index.failed_at + _SERVER_POLL_SECONDS
            index.searcher = None
            index.opened_at = index.failed_at = time.monotonic()
            if isinstance(error, IndexChanged) and not is_again:  # its new state will do
                index.is_known.clear()
            else:
                index.error = error
            self._replaced()

    def _unknown(self) -> list[_Index]:
        return [index for index in list(self._in_use.values()) if not index.is_known.is_set()]

    def _start(self, index: _Index) -> asyncio.Task[None]:
        if index.task is None or index.task.done():
            index.task = spawn(self._open(index))
        return index.task

    async def _open(self, index: _Index) -> None:
        index.stamp, index.is_slow, index.activity = _stamp(index.settings), False, _OPENING
        searcher, error = None, None
        try:
            searcher = await self._opened(index)
        except Exception as failure:
            if not isinstance(failure, MemlensError):
                _log.exception("Opening the index failed")
            error = failure if isinstance(failure, MemlensError) else MemlensError(repr(failure))
        # One outage shows in many ways, and the user is to hear of it once.
        if isinstance(error, NoAnswer) and isinstance(index.error, NoAnswer):
            error = index.error
        # A long `add` writes often, and only a finished source changes a result.
        if searcher and index.searcher and searcher.state == index.searcher.state:
            searcher = index.searcher
        is_another = searcher is not index.searcher or str(error) != str(index.error)
        is_replaced = is_another if index.is_known.is_set() else index.was_missed
        index.searcher, index.error, index.opened_at = searcher, error, time.monotonic()
        index.is_known.set()
        if is_replaced:
            self._replaced()
        else:
            self._changed()

    async def _opened(self, index: _Index) -> Searcher | None:
        show: Progress = silent

        def report(activity: str, share: float | None) -> None:
            index.activity = activity if share is None else f"{activity}: {share:.0%}"
            show(activity, share)
            self._changed()

        def progress(activity: str, share: float | None) -> None:
            self._loop.call_soon_threadsafe(report, activity, share)

        work = partial(_current, index.settings, index.searcher, progress)
        opening = self._loop.run_in_executor(_threads, work)
        await asyncio.wait([opening], timeout=_BRIEF_SECONDS)
        async with AsyncExitStack() as stack:
            if not (opening.done() or index.is_known.is_set()):
                index.is_slow = True
                self._changed()
                self._editor.tell(f"{index.activity}. Copies are looked for once that is done.")
                show = await stack.enter_async_context(self._editor.activity("memlens"))
                show(index.activity, None)
            return await opening


def _current(settings: Settings, earlier: Searcher | None, progress: Progress) -> Searcher | None:
    """Open an index. A server is first asked whether the one that is open will still do."""
    if earlier and names_a_server(settings.index):
        from memlens.index.served.client import ServedSearcher  # slow to import

        if isinstance(earlier, ServedSearcher) and earlier.index.is_current():
            return earlier
    return open_searcher(settings, progress)


def _absent(settings: Settings) -> _Index:
    """Describe a folder that has no catalog, which takes no time."""
    index = _Index(settings)
    try:
        index.searcher = open_searcher(settings)
    except MemlensError as error:
        index.error = error
    index.is_known.set()
    return index


def _stamp(settings: Settings) -> object:
    if names_a_server(settings.index):
        return None
    return file_stamp(catalog.index_folder(settings) / catalog.FILENAME)
