"""One writer at a time, and how a reader tells a writer at work from one that was killed.

filelock is slow to import, and a reader needs it only while there is a writer.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memlens.base.progress import Progress

WAITING = "Waiting for another memlens to finish with the index"
# Starts the name of the lock file that a writer holds while it adds. The first source's id follows.
_ADDING_PREFIX = "adding-from-"


@contextmanager
def sole_writer(folder: Path, progress: Progress) -> Iterator[None]:
    """Wait for any other writer, and keep the next one out."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / "writer.lock")
    try:
        acquired = lock.acquire(timeout=0)
    except Timeout:
        progress(WAITING, None)
        acquired = lock.acquire()
    with acquired:
        yield


@contextmanager
def adding_from(folder: Path, first_source: int) -> Iterator[None]:
    """Show readers that the sources from this number on are being added.

    The system frees the lock if the process dies, and they then count as interrupted.
    """
    from filelock import FileLock

    try:
        with FileLock(folder / f"{_ADDING_PREFIX}{first_source}.lock"):
            yield
    finally:
        for path in folder.glob(f"{_ADDING_PREFIX}*.lock"):
            with suppress(OSError):
                path.unlink()


def first_source_being_added(folder: Path) -> int | None:
    """Give the number that a live writer's sources begin at. This needs no right to write."""
    for path in folder.glob(f"{_ADDING_PREFIX}*.lock"):
        number = path.stem.removeprefix(_ADDING_PREFIX)
        if number.isdecimal() and _is_locked(path):
            return int(number)
    return None


def _is_locked(path: Path) -> bool:
    from filelock import FileLock, Timeout

    try:
        if sys.platform == "win32":
            with FileLock(path, timeout=0):
                return False
        import fcntl

        with path.open("rb") as file:
            # Shared, so that two readers do not take each other for a writer.
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError | Timeout)
    return False
