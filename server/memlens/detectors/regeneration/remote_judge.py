"""A judge behind an OpenAI-compatible API."""

import os
import time
from typing import Annotated

import httpx2
import msgspec
import stamina

from memlens.base.errors import MemlensError
from memlens.detectors.regeneration.judge import ANSWER_TOKENS, Chat

_KEY_VARIABLE = "MEMLENS_JUDGE_KEY"
_TIMEOUT_SECONDS = 120
_ATTEMPTS = 4
_LONGEST_WAIT_SECONDS = 60
_LONGEST_ANSWER_BYTES = 1_000_000


class _Message(msgspec.Struct):
    content: str  # null from a model that spent its tokens on reasoning


class _Choice(msgspec.Struct):
    message: _Message


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


def endpoint(url: str, model: str) -> Chat:
    """An OpenAI-compatible server, by its base URL."""
    address = url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    key = os.environ.get(_KEY_VARIABLE)
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    stamina.instrumentation.set_on_retry_hooks([])  # it would log each retry

    def chat(question: str) -> str:
        messages = [{"role": "user", "content": question}]
        body = {"model": model, "messages": messages, "temperature": 0, "max_tokens": ANSWER_TOKENS}
        try:
            return _complete(address, headers, body).choices[0].message.content
        except (httpx2.HTTPError, httpx2.InvalidURL, msgspec.DecodeError, ValueError) as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise MemlensError(
                f"The judge at {address} gave no answer ({cause}). "
                f"Check judge_url, judge and {_KEY_VARIABLE}."
            ) from error

    return chat


def _backoff(error: BaseException) -> bool | float:
    """Say whether to ask again, or after how many seconds."""
    if not isinstance(error, httpx2.HTTPStatusError):
        return isinstance(error, httpx2.ReadError | httpx2.RemoteProtocolError)
    if error.response.status_code != 429 and not error.response.is_server_error:
        return False
    wait = error.response.headers.get("retry-after", "")
    return float(min(int(wait), _LONGEST_WAIT_SECONDS)) if wait.isdecimal() else True


@stamina.retry(on=_backoff, attempts=_ATTEMPTS, timeout=None, wait_initial=1)
def _complete(address: str, headers: dict[str, str], body: object) -> _Completion:
    """Follow no redirect: the user named one place for their code and their key."""
    content, deadline = b"", time.monotonic() + _TIMEOUT_SECONDS
    with httpx2.stream(
        "POST", address, headers=headers, json=body, timeout=_TIMEOUT_SECONDS
    ) as response:
        for chunk in response.raise_for_status().iter_bytes():
            content += chunk
            if len(content) > _LONGEST_ANSWER_BYTES or time.monotonic() > deadline:
                raise ValueError("its reply does not end")
    return msgspec.json.decode(content, type=_Completion)
