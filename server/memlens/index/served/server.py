"""The HTTP server of an index: Starlette, run by uvicorn."""

import asyncio
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from memlens.base.errors import MemlensError
from memlens.base.wording import visible
from memlens.index.served import protocol
from memlens.index.served.admission import Admission, refusal, too_large
from memlens.index.served.snapshot import BadQuestion, Snapshot
from memlens.index.served.snapshots import Snapshots, is_busy

_Answer = Callable[[Snapshot, Any], object]
# Each path, with the type of its question and what answers that.
_QUESTIONS: dict[str, tuple[type[protocol.Question], _Answer]] = {
    "/state": (protocol.Question, lambda snapshot, _: protocol.State(snapshot.generation)),
    "/sources": (protocol.Question, lambda snapshot, _: snapshot.listing),
    "/lookup": (protocol.Lookup, Snapshot.answer_lookup),
    "/codes": (protocol.OfTexts, Snapshot.answer_codes),
    "/text": (protocol.OfText, Snapshot.answer_text),
    "/layout": (protocol.OfText, Snapshot.answer_layout),
    "/files-with": (protocol.FilesOf, Snapshot.answer_files_with),
    "/files-in": (protocol.FilesOf, Snapshot.answer_files_in),
    "/notices": (protocol.FilesOf, Snapshot.answer_notices),
}
# No more questions are worked on at once, which bounds the memory. The others wait their turn.
_THREADS = 4
# Past this many open connections, a request gets 503.
_MAX_CONNECTIONS = 1_000
# A body that takes longer to arrive gets 408.
_BODY_SECONDS = 30
# An idle connection is kept this long, which spans an audit's pauses.
_KEEP_ALIVE_SECONDS = 60
# A new audit waits this long for a change to be picked up, and then gets the earlier state.
_CATCH_UP_SECONDS = 2
_SHUTDOWN_SECONDS = 5
_log = logging.getLogger("memlens.server")


class _Answering:
    """The endpoint of every question."""

    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots
        self._threads = ThreadPoolExecutor(_THREADS, "memlens")

    async def respond(self, request: Request) -> Response:
        kind, answer = _QUESTIONS[request.scope["path"]]
        body = bytearray()
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > protocol.MAX_REQUEST_BYTES:  # a chunked one states no length
                        return too_large()
            question = msgspec.msgpack.decode(body, type=kind)
        except (TimeoutError, ClientDisconnect):
            return refusal(408, "The request did not arrive in time.")
        except (msgspec.DecodeError, ValueError, RecursionError):
            return refusal(400, "The request's body is not a question of this protocol.")
        if not isinstance(question, protocol.InGeneration):
            deadline = time.monotonic() + _CATCH_UP_SECONDS
            while self._snapshots.is_behind() and time.monotonic() < deadline:
                await asyncio.sleep(0.05)
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, self._answer, question, answer)

    def _answer(self, question: protocol.Question, answer: _Answer) -> Response:
        snapshots = self._snapshots
        if failure := snapshots.failure:
            return refusal(500, failure)
        snapshot: Snapshot | None = snapshots.newest
        is_about_now = True
        if isinstance(question, protocol.InGeneration):
            snapshot, is_about_now = snapshots.of(question.generation), False
        try:
            if snapshot and snapshot.is_whole():
                snapshot.note_question()
                content = msgspec.msgpack.encode(answer(snapshot, question))
                if snapshot.is_whole():  # a writer may have come in between
                    headers = {protocol.VERSION_HEADER: protocol.VERSION}
                    return Response(content, headers=headers, media_type=protocol.MEDIA_TYPE)
        except BadQuestion as error:
            return refusal(400, f"The question is malformed: {error}.")
        except MemlensError as error:
            if is_busy(error):
                return refusal(503, "The index is being written to.", retry_after=1)
            _log.error(visible(str(error)))
            return refusal(500, str(error))
        if snapshot and (is_about_now or snapshot.generation == snapshots.newest.generation):
            return refusal(503, "The index has changed, and is being opened again.", retry_after=1)
        return refusal(409, "That state of the index is gone.")


class IndexServer:
    """Serves an index at an address, from when it is made until it is stopped or signalled."""

    def __init__(
        self,
        snapshots: Snapshots,
        token: str,
        address: tuple[str, int],
        rate: int,
        certificate: Path | None = None,
        key: Path | None = None,
    ) -> None:
        self._snapshots = snapshots
        respond = _Answering(snapshots).respond
        application = Starlette(
            routes=[Route(path, respond, methods=["POST"]) for path in _QUESTIONS],
            middleware=[Middleware(Admission, token, rate)],
        )
        application.router.redirect_slashes = False
        config = uvicorn.Config(
            application,
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            # Unless the user names a proxy, a client could state any address and evade its limit.
            proxy_headers="FORWARDED_ALLOW_IPS" in os.environ,
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )
        try:
            config.load()
        except OSError as error:
            raise MemlensError(
                f"Cannot use the certificate {certificate}: {error.strerror}. "
                "It and its key must be in PEM, and belong together."
            ) from error
        self._server, self._socket = uvicorn.Server(config), _listening(*address)
        host, port = address[0], self._socket.getsockname()[1]
        scheme = "https" if certificate else "http"
        self.url = f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"

    def run(self) -> None:
        threading.Thread(target=self._snapshots.follow, daemon=True).start()
        try:
            self._server.run([self._socket])
        finally:
            self._snapshots.close()

    def stop(self) -> None:
        """Make `run` return. Any thread may call it."""
        self._server.should_exit = True


def _listening(host: str, port: int) -> socket.socket:
    """Bind here, as uvicorn would exit by itself on a failure, and not tell which port it got."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listening = socket.create_server((host, port), family=family, backlog=_MAX_CONNECTIONS)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "that is no address of this machine"
        raise MemlensError(f"Cannot listen on {host}, port {port}: {cause}.") from error
    # Connections inherit it. Without it, each answer's body waits 40 ms behind its headers.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening
