"""Who is answered: a client that has the token, speaks this protocol and keeps to its rate."""

import hashlib
import hmac
import math
import time

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from memlens.base.bounded import Bounded
from memlens.index.served import protocol

# A client may make this many seconds' requests at once.
_BURST_SECONDS = 20
# The requests a second that an address may make without the token.
_STRANGERS_RATE = 5
# No more addresses are remembered. The one that asked longest ago is forgotten.
_MAX_ADDRESSES = 100_000


def refusal(status: int, reason: str, retry_after: int | None = None) -> Response:
    """Make an answer whose body says in plain text what is wrong."""
    headers = {protocol.VERSION_HEADER: protocol.VERSION}
    if retry_after is not None:
        headers["Retry-After"] = str(retry_after)
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return PlainTextResponse(reason.encode(errors="replace"), status, headers)


class _Rate:
    """A token bucket for each address."""

    def __init__(self, per_second: int) -> None:
        self.per_second, self._burst = per_second, per_second * _BURST_SECONDS
        self._buckets: Bounded[str, tuple[float, float]] = Bounded(_MAX_ADDRESSES)

    def seconds_to_wait(self, address: str) -> int:
        """Count a request and give 0, or else say how long it has to wait."""
        now = time.monotonic()
        left, then = self._buckets.get(address, (self._burst, now))
        left = min(self._burst, left + (now - then) * self.per_second)
        if left < 1:
            return math.ceil((1 - left) / self.per_second)
        self._buckets[address] = left - 1, now
        return 0


class Admission:
    """Middleware that refuses a request by its headers, before any of its body is read."""

    def __init__(self, app: ASGIApp, token: str, rate: int) -> None:
        self._app, self._digest = app, _digest(token)
        # Apart, or a stranger behind the same proxy could use up the team's requests.
        self._members, self._strangers = _Rate(rate), _Rate(_STRANGERS_RATE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(scope) or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, (address, _) = Headers(scope=scope), scope.get("client") or ("", 0)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        has_token = hmac.compare_digest(_digest(token), self._digest) and scheme.lower() == "bearer"
        rate = self._members if has_token else self._strangers
        if seconds := rate.seconds_to_wait(address):
            reason = f"Too many requests from one address: the limit is {rate.per_second} a second."
            return refusal(429, reason, seconds)
        if not has_token:
            return refusal(401, "The token is wrong or missing.")
        if int(headers.get("content-length", 0)) > protocol.MAX_REQUEST_BYTES:
            return too_large()
        if headers.get(protocol.VERSION_HEADER) != protocol.VERSION:
            return refusal(400, f"This server answers only memlens, with {protocol.VERSION}.")
        return None


def too_large() -> Response:
    return refusal(413, f"The request is past the limit of {protocol.MAX_REQUEST_BYTES:,} bytes.")


def _digest(token: str) -> bytes:
    """Digests have one length, so the time to compare them tells nothing of the token's."""
    return hashlib.sha256(token.encode()).digest()
