"""A client's way to a served index: asking it a question, or saying clearly why that failed."""

import contextlib
import ssl
import time
import weakref
from typing import TypeVar
from urllib.parse import urlsplit

import httpx2
import msgspec

from memlens.base.errors import MemlensError
from memlens.config.servers import is_loopback
from memlens.index.served import protocol
from memlens.index.served.errors import IndexChanged, NoAnswer, ServerFailure

T = TypeVar("T")

_CONNECT_SECONDS = 10
# A server that is silent for this long has stalled.
SILENCE_SECONDS = 30.0
# One answer may take this long to arrive, however steadily it trickles.
_ANSWER_SECONDS = 300
# One question waits this long in all for a server that asks it to come back later.
PATIENCE_SECONDS = 60.0
# Below the server's, so that the server seldom closes a connection as it is being used.
_KEEP_ALIVE_SECONDS = 50
_MAX_REASON_CHARACTERS = 600


class Connection:
    """Kept connections to one server. Any thread may ask through it."""

    def __init__(self, url: str) -> None:
        self.url, address = url, urlsplit(url)
        is_local = is_loopback(address.hostname or "")
        if address.scheme != "https" and not is_local:
            raise MemlensError(
                f"{url} would be sent the token unencrypted. "
                "Use https://, which only a server on this machine can do without."
            )
        self._token = protocol.read_token()
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": protocol.MEDIA_TYPE,
            "Accept-Encoding": "identity",
            protocol.VERSION_HEADER: protocol.VERSION,
        }
        try:
            # Loading the authorities is slow, and plain http needs none.
            is_plain = address.scheme == "http"
            tls = (
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else httpx2.create_ssl_context()
            )
            self._client = httpx2.Client(
                headers=headers,
                verify=tls,
                trust_env=not is_local,  # a proxy would read a token that is sent in plain
                follow_redirects=False,
                timeout=httpx2.Timeout(SILENCE_SECONDS, connect=_CONNECT_SECONDS),
                limits=httpx2.Limits(keepalive_expiry=_KEEP_ALIVE_SECONDS),
            )
        except OSError as error:
            raise MemlensError(
                f"Cannot read the certificates in SSL_CERT_FILE or SSL_CERT_DIR: {error.strerror}."
            ) from error
        except (ValueError, ImportError, httpx2.InvalidURL) as error:
            raise MemlensError(
                f"Cannot reach {url} through the proxy that HTTPS_PROXY or ALL_PROXY names."
            ) from error
        weakref.finalize(self, self._client.close)

    def ask(self, path: str, question: protocol.Question, kind: type[T]) -> T:
        """Give the server's answer, which is of this type."""
        body, deadline = msgspec.msgpack.encode(question), time.monotonic() + PATIENCE_SECONDS
        while True:
            answer, content = self._exchange(path, body)
            wait = _seconds_to_wait(answer)
            if wait is None or time.monotonic() + wait > deadline:
                break
            time.sleep(wait)
        self._require_success(answer, content)
        try:
            return msgspec.msgpack.decode(content, type=kind)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise self.malformed("it is not what was asked for") from error

    def malformed(self, cause: str) -> ServerFailure:
        return ServerFailure(self.url, f"gave a damaged or malformed answer: {cause}.")

    def _exchange(self, path: str, body: bytes) -> tuple[httpx2.Response, bytearray]:
        try:
            # A kept connection may have been closed meanwhile, and every question can be repeated.
            with contextlib.suppress(httpx2.ReadError, httpx2.RemoteProtocolError):
                return self._post(path, body)
            return self._post(path, body)
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise self._unanswered(error) from error

    def _post(self, path: str, body: bytes) -> tuple[httpx2.Response, bytearray]:
        content, deadline = bytearray(), time.monotonic() + _ANSWER_SECONDS
        with self._client.stream("POST", self.url + path, content=body) as answer:
            for chunk in answer.iter_raw():  # raw, so that nothing is decompressed without a limit
                content += chunk
                if len(content) > protocol.MAX_ANSWER_BYTES:
                    raise self.malformed(f"it is past {protocol.MAX_ANSWER_BYTES / 1e6:g} MB")
                if time.monotonic() > deadline:
                    raise NoAnswer(self.url, f"took over {_ANSWER_SECONDS} seconds for one answer.")
        return answer, content

    def _unanswered(self, error: Exception) -> ServerFailure:
        cause = self._quoted(str(error)).rstrip(".") or "the connection was lost"
        if "certificate" in cause.lower():
            return ServerFailure(
                self.url,
                f"has a certificate that cannot be verified ({cause}). "
                "If your own authority signed it, name that one's file in SSL_CERT_FILE.",
            )
        if isinstance(error, httpx2.ReadTimeout | httpx2.WriteTimeout):
            problem = f"did not answer within {SILENCE_SECONDS:g} seconds"
        elif isinstance(error, httpx2.ReadError | httpx2.WriteError | httpx2.RemoteProtocolError):
            problem = f"stopped answering ({cause})"
        else:
            problem = f"cannot be reached ({cause})"
        return NoAnswer(self.url, f"{problem}. Check its address, and that its server is running.")

    def _require_success(self, answer: httpx2.Response, content: bytearray) -> None:
        status, version = answer.status_code, answer.headers.get(protocol.VERSION_HEADER)
        if status == 200 and version == protocol.VERSION:
            return
        if status in (401, 403):
            problem = f"refused the token ({status}). Correct {protocol.TOKEN_VARIABLE}."
        elif version and version != protocol.VERSION:
            problem = (
                f"has {self._quoted(version)}, and this memlens has {protocol.VERSION}. "
                "Run the same version of memlens on both sides."
            )
        elif status == 413:
            problem = (
                "refused a request as too large (413). "
                f"A proxy in front of it must let {protocol.MAX_REQUEST_BYTES:,} bytes through."
            )
        elif status == 429:
            problem = "gets too many requests from this address (429). Try later, or raise --rate."
        elif 300 <= status < 400:
            problem = f"answered with a redirect ({status}), which is not followed. Check its URL."
        elif status in (502, 503, 504) and not version:
            raise NoAnswer(self.url, f"cannot be reached ({status}). Check that it is running.")
        elif not version:
            problem = f"did not answer as `memlens index serve` does ({status}). Check its URL."
        elif status == 409:
            raise IndexChanged(self.url, "changed while it was being searched. Search again.")
        else:
            reason = self._quoted(content.decode(errors="replace"))
            problem = f"cannot be searched ({status}). Its server says: {reason}"
        raise ServerFailure(self.url, problem)

    def _quoted(self, text: str) -> str:
        """Make another's words fit for a message, which may go to a public log."""
        return " ".join(text.replace(self._token, "***")[:_MAX_REASON_CHARACTERS].split())


def _seconds_to_wait(answer: httpx2.Response) -> int | None:
    """Give the time after which the server wants to be asked again, if it does."""
    stated = answer.headers.get("Retry-After", "")
    if answer.status_code == 429 or (answer.status_code == 503 and stated):
        return max(int(stated[:9]), 1) if stated.isdecimal() else 1
    return None
