"""The process in which a user's models live, for all of their editor windows and commands."""

import contextlib
import gc
import os
import secrets
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, Listener, answer_challenge, deliver_challenge
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from filelock import FileLock, Timeout
from msgspec import msgpack

from memlens.base.errors import Interrupted, MemlensError, NoRoom
from memlens.base.storage import write_atomically
from memlens.inference.address import Address
from memlens.inference.messages import Answer, Failure, Request, Urgency
from memlens.inference.priority import lower_thread_priority
from memlens.inference.scheduling import Scheduler, Ticket
from memlens.inference.watchdog import register

if TYPE_CHECKING:
    from memlens.inference.engine.service import Engine

# Long enough for a reloaded window, or a script's next command, to find its models still there.
_LINGER_SECONDS = 5
_REQUESTS = msgpack.Decoder(Request | None)


class _Server:
    def __init__(self, address: Address) -> None:
        self.scheduler = Scheduler()
        self.engine: Future[Engine] = Future()
        self._address, self._key = address, secrets.token_bytes(32)
        self._clients: set[Connection] = set()
        self._last_left = time.monotonic()
        write_atomically(address.key, self._key, private=True)
        if sys.platform != "win32":
            Path(address.endpoint).unlink(missing_ok=True)  # a killed host's
        self._listener = Listener(address.endpoint, backlog=64)

    def accept(self) -> NoReturn:
        while True:
            with contextlib.suppress(OSError):
                _in_thread(self._serve, self._listener.accept())

    def exit_when_alone(self) -> NoReturn:
        while self._clients or time.monotonic() < self._last_left + _LINGER_SECONDS:
            time.sleep(0.5)
        with contextlib.suppress(OSError):
            self._listener.close()
            self._address.key.unlink()
        os._exit(0)  # in the middle of loading, if need be

    def _serve(self, client: Connection) -> None:
        ticket = Ticket(Urgency.BACKGROUND)
        with client, contextlib.suppress(EOFError, OSError, AuthenticationError):
            deliver_challenge(client, self._key)
            answer_challenge(client, self._key)
            self._clients.add(client)
            try:
                while True:
                    # Never `Connection.recv`, which unpickles.
                    if (request := _REQUESTS.decode(client.recv_bytes())) is None:
                        self.scheduler.cancel(ticket)
                    else:
                        ticket = Ticket(request.urgency)
                        _in_thread(self._reply, client, request, ticket)
            finally:
                self.scheduler.cancel(ticket)
                self._last_left = time.monotonic()
                self._clients.remove(client)
        time.sleep(_LINGER_SECONDS)
        engine = self.engine.result()
        with self.scheduler.turn(Ticket(Urgency.WAITING)):
            engine.forget(client)

    def _reply(self, client: Connection, request: Request, ticket: Ticket) -> None:
        if ticket.urgency == Urgency.BACKGROUND:
            lower_thread_priority()
        reply: Answer[Any] | Failure
        try:
            reply = self._answer(client, request, ticket)
        except Interrupted:
            reply = Failure(None)
        except MemlensError as error:
            reply = Failure(str(error), isinstance(error, NoRoom))
        except BaseException as error:  # a panic in the tokenizer is no Exception
            summary = f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
            with contextlib.suppress(OSError):
                print(traceback.format_exc(), summary, file=sys.stderr, flush=True)
            if "CUDA error" in summary:
                os._exit(1)  # only a new process can use the GPU again
            reply = Failure(f"The model failed to run: {summary}")
        with contextlib.suppress(OSError):
            client.send_bytes(msgpack.encode(reply))

    def _answer(self, client: Connection, request: Request, ticket: Ticket) -> Answer[Any]:
        engine = self.engine.result()
        if ticket.urgency < Urgency.BACKGROUND:
            with contextlib.suppress(NoRoom), self.scheduler.turn(ticket):
                return engine.answer(request, client)
            # Work that was set aside for this request holds memory, so let it finish.
            ticket.urgency = Urgency.BACKGROUND
        with self.scheduler.turn(ticket):
            return engine.answer(request, client)


def _in_thread(work: Callable[..., object], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()


def main() -> None:
    address = Address(Path(sys.argv[1]))
    os.umask(0o077)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # its first client's terminal may close
    lock = FileLock(address.lock)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return  # another client started a host at the same moment
    address.log.write_bytes(b"")
    register(address)
    server = _Server(address)
    _in_thread(server.accept)
    _in_thread(server.exit_when_alone)

    from memlens.inference.engine.service import (
        Engine,  # takes seconds, in which clients can connect
    )

    gc.freeze()  # or each collection, as when a client leaves, would walk all of torch's objects
    server.engine.set_result(Engine(server.scheduler.checkpoint))
    threading.Event().wait()


if __name__ == "__main__":
    main()
