"""Following an index as it changes, while its earlier states go on answering."""

import logging
import sqlite3
import threading
import time
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, silent
from memlens.base.storage import file_stamp
from memlens.base.wording import counted, visible
from memlens.index.served.snapshot import Snapshot
from memlens.index.store import catalog, locking

_POLL_SECONDS = 1
# An index that could not be opened is tried again this often, even if it looks unchanged.
_RETRY_SECONDS = 60
# An earlier state is dropped once no client has asked it for this long. A model can be slow.
_IDLE_SECONDS = 3600
# No more of them are kept, since each may hold the disk space of replaced segments.
_MAX_EARLIER = 16
_log = logging.getLogger("memlens.server")


class Snapshots:
    """The newest state of the index in a folder, and the earlier ones that audits still read."""

    def __init__(self, folder: Path, progress: Progress = silent) -> None:
        self._folder = folder
        self._stamp = self._stamp_now()  # of the files, when they were last opened
        self.newest = self._open(progress)
        self.failure: str | None = None  # why the index as it is now cannot be served
        self._earlier: dict[str, Snapshot] = {}
        self._retry_at = 0.0
        self._is_due, self._is_closed = threading.Event(), False

    def of(self, generation: str) -> Snapshot | None:
        newest = self.newest
        return newest if generation == newest.generation else self._earlier.get(generation)

    def is_behind(self) -> bool:
        """Whether the files have changed since they were opened. If so, that is seen to at once."""
        if self._stamp == self._stamp_now():
            return False
        self._is_due.set()
        return True

    def follow(self) -> None:
        """Keep up with the folder until `close`. This needs a thread of its own."""
        while not self._is_closed:
            self._is_due.clear()
            self.refresh()
            self._is_due.wait(_POLL_SECONDS)

    def close(self) -> None:
        self._is_closed = True
        self._is_due.set()

    def refresh(self) -> None:
        """Open the index again if it has changed."""
        stamp = self._stamp_now()
        if stamp != self._stamp or (self.failure and time.monotonic() > self._retry_at):
            try:
                self._adopt(self._open(silent))
            except Exception as error:  # if this thread ended, a stale index would be served
                if is_busy(error):
                    return
                if str(error) != self.failure:
                    _log.error(visible(f"Refusing every search. {error}"))
                self.failure = str(error) or repr(error)
                self._retry_at = time.monotonic() + _RETRY_SECONDS
            self._stamp = stamp
        asked = sorted(self._earlier.values(), key=lambda one: one.last_asked or 0)
        self._earlier = {
            one.generation: one
            for one in asked[-_MAX_EARLIER:]
            if one.last_asked and time.monotonic() - one.last_asked < _IDLE_SECONDS
        }

    def _open(self, progress: Progress) -> Snapshot:
        catalog.require_index(self._folder)
        return Snapshot(self._folder, progress)

    def _adopt(self, opened: Snapshot) -> None:
        before = self.newest
        if opened.generation == before.generation:
            opened.last_asked = before.last_asked
        else:
            self._earlier = self._earlier | {before.generation: before}
        if opened.generation != before.generation or self.failure:
            _log.info("Now serving %s.", counted(len(opened.sources), "source"))
        self.newest, self.failure = opened, None

    def _stamp_now(self) -> object:
        """A writer that is killed changes no file, and yet leaves the index unfinished."""
        segments = sorted(self._folder.glob(f"*{catalog.SEGMENT_SUFFIX}"))
        stamps = [file_stamp(path) for path in (self._folder / catalog.FILENAME, *segments)]
        return stamps, locking.first_source_being_added(self._folder)


def is_busy(error: Exception) -> bool:
    """Whether an index could not be read only because a writer holds its catalog."""
    code = getattr(error.__cause__, "sqlite_errorcode", None)
    return isinstance(error, MemlensError) and code == sqlite3.SQLITE_BUSY
