"""Slow work beside the event loop."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

# Not the loop's default pool, which would hold up the exit until a download ends.
_threads = ThreadPoolExecutor(thread_name_prefix="memlens")
# Searches may all be waiting for a served index, and must not hold up other work.
_search_threads = ThreadPoolExecutor(thread_name_prefix="memlens-search")
_running: set[asyncio.Task[Any]] = set()
_log = logging.getLogger(__name__)


def in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    return asyncio.get_running_loop().run_in_executor(_threads, work)


def in_search_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    return asyncio.get_running_loop().run_in_executor(_search_threads, work)


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """The loop holds tasks weakly, and says nothing when one fails."""
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_finished)
    return task


def _finished(task: asyncio.Task[Any]) -> None:
    _running.discard(task)
    if not task.cancelled() and task.exception():
        _log.error("A background task failed", exc_info=task.exception())


class Soon:
    """Runs an action once after a short wait, however often it is asked for meanwhile."""

    def __init__(self, action: Callable[[], None], seconds: float = 0.2) -> None:
        self._action, self._seconds = action, seconds
        self._timer: asyncio.TimerHandle | None = None

    def __call__(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(self._seconds, self.now)

    def now(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = None
        self._action()
