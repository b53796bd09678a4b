"""Asking a registry: with the user's credentials, and again when it is busy."""

from collections.abc import Iterable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx2
import stamina
from packaging.requirements import InvalidRequirement
from unearth.errors import URLError
from unearth.fetchers import PyPIClient

from memlens.base.errors import MemlensError
from memlens.packages.credentials import Credentials
from memlens.source.secrets import masked

FAILURES = (httpx2.HTTPError, httpx2.InvalidURL, URLError, InvalidRequirement, OSError)
# An answer that broke off. A host that cannot be reached at all is not asked again.
BROKEN_OFF = (httpx2.ReadError, httpx2.RemoteProtocolError)
ATTEMPTS = 4
_TIMEOUT_SECONDS = 60
# A registry that asks for a longer wait is not asked again.
_LONGEST_WAIT_SECONDS = 60
_BUSY = (429, 500, 502, 503, 504)

# Loading the certificates takes longer than most requests.
_ssl_context = cache(httpx2.create_ssl_context)
stamina.instrumentation.set_on_retry_hooks([])  # it would log each request, with its address


def _backoff(error: BaseException) -> bool | float:
    """Say whether to ask again, or after how many seconds."""
    if not isinstance(error, httpx2.HTTPStatusError):
        return isinstance(error, BROKEN_OFF)
    seconds = _asked_wait(error.response)
    if seconds is None:
        return True
    return seconds if seconds <= _LONGEST_WAIT_SECONDS else False


def _asked_wait(response: httpx2.Response) -> float | None:
    """Read Retry-After, which is a number of seconds or a date."""
    written = response.headers.get("retry-after", "").strip()
    if written.isdecimal():
        return float(written)
    try:
        return max(0.0, (parsedate_to_datetime(written) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return None


class RegistryClient(PyPIClient):
    """Raises if a registry stays busy or refuses the user.

    Neither may pass for "no such package", or a private name would go on to the next registry.
    """

    def __init__(self) -> None:
        self._credentials = Credentials()
        hooks = {"request": [self._authorize], "response": [_refuse_local_redirect]}
        super().__init__(
            verify=_ssl_context(),
            timeout=_TIMEOUT_SECONDS,
            follow_redirects=True,
            event_hooks=hooks,
        )

    @stamina.retry(on=_backoff, attempts=ATTEMPTS, timeout=None, wait_initial=0.5, wait_jitter=0.5)
    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = super().send(request, **options)
        status = response.status_code
        # An index of wheels in a storage bucket, such as PyTorch's, says 403 for what it lacks.
        is_refused = status == 401 or (status == 403 and not request.url.path.startswith("/whl/"))
        if is_refused:
            response.close()
            raise MemlensError(self._refusal(response))
        if status in _BUSY:
            response.close()
            response.raise_for_status()
        return response

    def iter_secure_origins(self) -> Iterable[tuple[str, str, str]]:
        """An index is only ever the user's own choice, so one on plain http is asked too."""
        return *super().iter_secure_origins(), ("http", "*", "*")

    def _authorize(self, request: httpx2.Request) -> None:
        """This runs for each redirect too, after the library has dropped another host's header."""
        if "authorization" not in request.headers and (
            header := self._credentials.header_for(str(request.url))
        ):
            request.headers["authorization"] = header

    def _refusal(self, response: httpx2.Response) -> str:
        answer = f"{response.request.url.host} answered {response.status_code}"
        if "authorization" in response.request.headers:
            return f"{answer} to the credentials in your settings."
        if unreadable := self._credentials.unreadable:
            return f"{answer}, and your settings for {' and '.join(unreadable)} cannot be read."
        return f"{answer}, and your own settings have no credentials for it."


def _refuse_local_redirect(response: httpx2.Response) -> None:
    if response.is_redirect and response.headers.get("location", "").lower().startswith("file:"):
        raise MemlensError(f"{response.request.url.host} redirected to a file on this machine.")


def cause_of(error: Exception) -> str:
    """Leave out the URL, which may hold a password."""
    if not isinstance(error, httpx2.HTTPStatusError):
        return f"{masked(str(error)).rstrip('.') or type(error).__name__}."
    answer = f"{error.request.url.host} answered {error.response.status_code}"
    if error.response.status_code not in _BUSY:
        return f"{answer}."
    if (seconds := _asked_wait(error.response) or 0) > _LONGEST_WAIT_SECONDS:
        return f"{answer}, and asks for a wait of {seconds:,.0f} seconds. Run this again later."
    return f"{answer}, {ATTEMPTS} times. Run this again later."
