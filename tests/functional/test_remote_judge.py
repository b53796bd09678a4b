"""An API that misbehaves gets a bounded number of tries, and of bytes."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import pytest

from memlens.base.errors import MemlensError
from memlens.detectors.regeneration.remote_judge import endpoint
from tests.support import serving

ENDLESS = object()


@pytest.fixture
def ask(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    def ask_with(replies):
        class Api(BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                status, content = replies.pop(0)
                self.send_response(status)
                self.send_header("Retry-After", "0")
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                with suppress(OSError):
                    while content is ENDLESS:
                        self.wfile.write(b" " * 65_536)
                    answer = {"choices": [{"message": {"content": content}}]}
                    self.wfile.write(json.dumps(answer).encode())

        with serving(Api) as url:
            return endpoint(url, "judge")("Are they the same?")

    return ask_with


def test_a_busy_api_is_asked_again(ask):
    assert ask([(429, ""), (503, ""), (200, "Yes")]) == "Yes"


@pytest.mark.parametrize(
    ("reply", "tries", "cause"),
    [
        ((429, ""), 4, "429"),
        ((401, ""), 1, "401"),
        ((307, ""), 1, "307"),
        ((200, None), 1, "got `null`"),
        ((200, ENDLESS), 1, "does not end"),
    ],
)
def test_a_failure_is_named_after_a_bounded_number_of_tries(ask, reply, tries, cause):
    replies = [reply] * 9
    with pytest.raises(MemlensError, match=cause):
        ask(replies)
    assert len(replies) == 9 - tries
