"""Ending a model host that has been stopped, or is stuck, so that a new one can start."""

import logging
import time
from contextlib import suppress

import psutil

from memlens.base.storage import write_atomically
from memlens.inference.address import Address

# A host with a request in hand always computes, if only for another client.
_STOPPED_SECONDS, _STUCK_SECONDS, _LEAST_WORK_SECONDS = 10, 180, 0.3
_log = logging.getLogger(__name__)


def register(address: Address) -> None:
    """Say that this process is the host."""
    write_atomically(address.process, _identity(psutil.Process()).encode(), private=True)


class Watchdog:
    """Watches the host during one wait."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._since, self._worked = time.monotonic(), 0.0

    def look(self) -> None:
        with suppress(OSError, ValueError, psutil.Error):
            known = self._address.process.read_text()
            host, now = psutil.Process(int(known.partition(" ")[0])), time.monotonic()
            if _identity(host) != known:  # its id has passed to another process
                return
            if abs((worked := sum(host.cpu_times()[:2])) - self._worked) > _LEAST_WORK_SECONDS:
                self._since, self._worked = now, worked
            is_stopped = host.status() == psutil.STATUS_STOPPED
            if now - self._since > (_STOPPED_SECONDS if is_stopped else _STUCK_SECONDS):
                state = "stopped" if is_stopped else "stuck"
                _log.warning("The model process is %s, so a new one takes its place.", state)
                host.kill()
                self._since = now


def _identity(process: psutil.Process) -> str:
    return f"{process.pid} {process.create_time()}"
