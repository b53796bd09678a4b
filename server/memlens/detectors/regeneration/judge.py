"""An optional second opinion from an instruction model. It can support `likely`, and no more."""

import json
import os
import re
import urllib.request
from collections.abc import Callable
from http.client import HTTPException

from memlens.base.errors import MemlensError
from memlens.detectors.regeneration.code import Code

Chat = Callable[[str], str]

ANSWER_TOKENS = 8
_KEY_VARIABLE = "MEMLENS_JUDGE_KEY"
_TIMEOUT_SECONDS = 120


def is_equivalent(chat: Chat, first: Code, second: Code) -> bool | None:
    """None where the answer is neither yes nor no."""
    answer = chat(
        f"Function A:\n{first.text}\n\nFunction B:\n{second.text}\n\n"
        "Do A and B return the same result for every input? Answer yes or no."
    )
    verdict = re.match(r"\W*(yes|no)\b", answer, re.IGNORECASE)
    return verdict[1].lower() == "yes" if verdict else None


class _StayPut(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_arguments: object) -> None:
        """The user named one place for their code and their key."""


def endpoint(url: str, model: str) -> Chat:
    """An OpenAI-compatible server, by its base URL."""
    address = url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get(_KEY_VARIABLE):
        headers["Authorization"] = f"Bearer {key}"

    def chat(question: str) -> str:
        messages = [{"role": "user", "content": question}]
        body = {"model": model, "messages": messages, "temperature": 0, "max_tokens": ANSWER_TOKENS}
        request = urllib.request.Request(address, json.dumps(body).encode(), headers)
        try:
            with urllib.request.build_opener(_StayPut).open(
                request, timeout=_TIMEOUT_SECONDS
            ) as reply:
                return str(json.load(reply)["choices"][0]["message"]["content"])
        except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
            raise MemlensError(
                f"The judge at {address} gave no answer ({error}). "
                f"Check judge_url, judge and {_KEY_VARIABLE}."
            ) from error

    return chat
