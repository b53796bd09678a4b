"""Keeping the cache under its size cap, whichever processes write to it."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

CAPPED = ("traces", "scores", "writings", "activations")
LEDGER, LOCK, SWEEPER = "usage", "usage.lock", "cache sweep"
_BLOCK = 4_096  # what a file takes on most disks, however small it is
_KEPT = 0.8  # of the cap, so that sweeps are rare
_ABANDONED_SECONDS = 3_600


def charge(root: Path, size: int, cap: int) -> None:
    """Count a new entry, and drop the least recently used ones if the cache is now too large.

    The ledger has a byte for each block in use. Appending needs no lock, and reading is one call.
    """
    with contextlib.suppress(OSError, Timeout):  # whoever holds the lock is sweeping already
        with open(root / LEDGER, "ab", opener=_for_owner) as ledger:
            is_uncounted = ledger.tell() == 0
            ledger.write(bytes(_blocks(size)))
            is_over = ledger.tell() * _BLOCK > cap
        if is_uncounted or is_over:
            lock = FileLock(root / LOCK, blocking=False, mode=0o600, thread_local=False)
            lock.acquire()
            # A sweep lists the whole cache, which scoring must not wait for.
            arguments = root, cap // _BLOCK, lock
            threading.Thread(target=_sweep_and_release, args=arguments, name=SWEEPER).start()


def _sweep_and_release(root: Path, most: int, lock: BaseFileLock) -> None:
    try:
        with contextlib.suppress(OSError):
            _sweep(root, most)
    finally:
        lock.release()


def _sweep(root: Path, most: int) -> None:
    counted = (root / LEDGER).stat().st_size
    entries = sorted(_entries(root), reverse=True)
    used = sum(blocks for _, blocks, _ in entries)
    while used > most * _KEPT:
        _, blocks, path = entries.pop()
        with contextlib.suppress(OSError):
            os.unlink(path)
        used -= blocks
    meanwhile = (root / LEDGER).stat().st_size - counted
    os.truncate(root / LEDGER, max(used + meanwhile, 1))


def _entries(root: Path) -> Iterator[tuple[float, int, str]]:
    for topic in CAPPED:
        for folder, _, names in os.walk(root / topic):
            for name in names:
                with contextlib.suppress(OSError):
                    status = os.lstat(path := os.path.join(folder, name))
                    # A draft is another process's to finish, unless that one was killed.
                    if name[0] != "." or status.st_mtime < time.time() - _ABANDONED_SECONDS:
                        yield status.st_mtime, _blocks(status.st_size), path


def _blocks(size: int) -> int:
    return -(-size // _BLOCK)


def _for_owner(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)
