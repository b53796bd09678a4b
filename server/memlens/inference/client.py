"""A program's side of the model host: finding or starting it, asking it, and outliving it."""

import contextlib
import logging
import os
import platform
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, answer_challenge, deliver_challenge
from typing import Any

from msgspec import msgpack
from msgspec.structs import replace

from memlens.base.errors import Interrupted, MemlensError, NoRoom
from memlens.inference.address import Address, import_path
from memlens.inference.messages import Answer, Failure, Request, Urgency
from memlens.inference.watchdog import Watchdog

_MAX_DEATHS = 3
_STARTING_SECONDS = 60
# Each of these could make a library compute fp32 in fewer digits, and so move every score.
_EXACT_FP32 = {
    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "0",
    "NVIDIA_TF32_OVERRIDE": "0",
    "ONEDNN_DEFAULT_FPMATH_MODE": "STRICT",
    "PYTORCH_MPS_FAST_MATH": "0",
}
_ENVIRONMENT = {"HF_HUB_OFFLINE": "1", "TOKENIZERS_PARALLELISM": "false"} | _EXACT_FP32
# OpenMP's threads wait for each other by spinning for milliseconds. Beside one busy program, that
# makes the models several times slower.
_SHORT_WAITS = {"GOMP_SPINCOUNT": "5000", "KMP_BLOCKTIME": "0"}
# Left alone, glibc hands each layer's memory back and faults it in again, page by page.
_HEAP = {
    "arena_max": 1,  # not a heap for each request's thread
    "hugetlb": 1,
    "mmap_threshold": 2**25,  # the most that glibc took before 2.35
    "trim_threshold": 2**28,
    # Scraps cached beside a freed tensor keep it from being reused, so the heap would only grow.
    "tcache_count": 0,
    "mxfast": 0,
}
_TUNABLES = ":".join(f"glibc.malloc.{name}={value}" for name, value in _HEAP.items())
# The user's environment overrides these.
HOST_DEFAULTS = _SHORT_WAITS | {"GLIBC_TUNABLES": _TUNABLES}
_log = logging.getLogger(__name__)


class LocalHost:
    """The backend on this machine. One thread asks; any thread may interrupt or close.

    A guest starts no host and loads no model. It uses what another client keeps loaded, or fails.
    """

    is_parallel = False

    def __init__(
        self, threads: int = 0, urgency: Urgency = Urgency.BACKGROUND, *, is_guest: bool = False
    ) -> None:
        self.threads, self.urgency = threads, urgency  # of the next request
        self._is_guest = is_guest
        self.place = f"{platform.node()} {platform.machine()}"  # numeric modes differ by place
        self._address: Address | None = None
        self._connection: Connection | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._logged = 0
        self._lock = threading.Lock()
        self._closed = self._interrupted = self._is_asking = False

    def ask(self, request: Request) -> Answer[Any]:
        address = self._address = self._address or Address.find()
        may_load = not self._is_guest
        request = replace(request, threads=self.threads, urgency=self.urgency, may_load=may_load)
        for _ in range(_MAX_DEATHS):
            reply = self._exchange(address, request)
            if _log.isEnabledFor(logging.DEBUG):
                lines = _output(address)
                for line in lines[self._logged :]:
                    _log.debug("host: %s", line)
                self._logged = len(lines)
            if isinstance(reply, Failure):
                kind = NoRoom if reply.lacked_room else MemlensError
                raise Interrupted if reply.message is None else kind(reply.message)
            if reply is not None:
                return reply
        raise MemlensError(
            f"The model process stopped {_MAX_DEATHS} times in a row ({self._cause(address)}). Too "
            "little memory is the usual cause: choose a smaller model, or run `memlens doctor`."
        )

    def ask_each(self, requests: Iterable[Request]) -> Iterator[Answer[Any]]:
        return map(self.ask, requests)

    def interrupt(self) -> None:
        """Stop the running request at the model's next product, and refuse more until `resume`."""
        with self._lock, contextlib.suppress(OSError):
            self._interrupted = True
            if self._connection is not None:
                self._connection.send_bytes(msgpack.encode(None))

    def resume(self) -> None:
        self._interrupted = False

    def release(self) -> None:
        """Let the host unload our models, and end if we were its last client. `ask` comes back."""
        with self._lock:
            if self._connection is not None and not self._is_asking:
                self._connection.close()
                self._connection = None

    def close(self) -> None:
        self._closed = True
        self.release()

    def _exchange(self, address: Address, request: Request) -> Answer[Any] | Failure | None:
        """None where the host died."""
        reply, is_pending = None, False
        try:
            with self._lock:
                self._raise_if_interrupted()
                self._is_asking = True
            connection = self._connection or self._connect(address)
            if connection is None:
                return None
            with contextlib.suppress(OSError, EOFError):
                with self._lock:
                    self._connection = connection
                    self._raise_if_interrupted()
                    is_pending = True
                    connection.send_bytes(msgpack.encode(request))
                watchdog = Watchdog(address)
                while not connection.poll(0.2):
                    if self._closed:
                        raise Interrupted
                    watchdog.look()
                kind: Any = Answer[request.job.result_type] | Failure  # type: ignore[name-defined]
                reply = msgpack.decode(connection.recv_bytes(), type=kind)
            return reply
        finally:
            self._is_asking = False
            if self._closed or (is_pending and reply is None):
                self.release()

    def _raise_if_interrupted(self) -> None:
        if self._closed or self._interrupted:
            raise Interrupted

    def _connect(self, address: Address) -> Connection | None:
        deadline, child = time.monotonic() + _STARTING_SECONDS, None
        while time.monotonic() < deadline:
            with contextlib.suppress(OSError, EOFError, AuthenticationError):
                return self._greet(address, deadline)
            self._raise_if_interrupted()
            if self._is_guest:
                raise MemlensError("No model is loaded.")
            if child is None or child.returncode == 0:  # it gave way to one that has since left
                child = self._child = _start(address)
            elif child.returncode is not None:
                return None
            time.sleep(0.02)
        raise MemlensError(
            f"The model process did not answer in {_STARTING_SECONDS} s. End any process named "
            f"memlens.inference.host, and try again. Its output is in {address.log}."
        )

    def _greet(self, address: Address, deadline: float) -> Connection:
        """A host that has been stopped still takes connections, and then says nothing."""
        with contextlib.ExitStack() as unless_greeted:
            connection = unless_greeted.enter_context(Client(address.endpoint))
            watchdog = Watchdog(address)
            while not connection.poll(0.2):
                self._raise_if_interrupted()
                watchdog.look()
                if time.monotonic() > deadline:
                    raise TimeoutError
            key = address.key.read_bytes()
            answer_challenge(connection, key)
            deliver_challenge(connection, key)
            unless_greeted.pop_all()
            return connection

    def _cause(self, address: Address) -> str:
        status = None
        if self._child:
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = self._child.wait(timeout=2)
        return [f"exit status {status}" if status else "it left no message", *_output(address)][-1]


def _start(address: Address) -> "subprocess.Popen[bytes]":
    """Apart from our streams, signals and working folder, since it may outlive us."""
    windows = ("CREATE_NO_WINDOW", "CREATE_NEW_PROCESS_GROUP")
    with open(address.log, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
        child = subprocess.Popen(
            # -P keeps the working folder off the import path.
            [sys.executable, "-P", "-m", "memlens.inference.host", address.stem],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=address.stem.parent,
            env=HOST_DEFAULTS | os.environ | _ENVIRONMENT | {"PYTHONPATH": import_path()},
            # Not a session of its own, in which Linux would disregard its low priority.
            process_group=None if sys.platform == "win32" else 0,
            creationflags=sum(getattr(subprocess, flag, 0) for flag in windows),
        )
    threading.Thread(target=child.wait, daemon=True).start()  # so that it leaves no zombie
    return child


def _output(address: Address) -> list[str]:
    try:
        lines = address.log.read_text(errors="replace").splitlines()
    except OSError:
        return []
    return [line for line in lines if line.strip()]
