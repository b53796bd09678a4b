"""As little of an editor as it takes to time a real server process."""

import json
import time
from collections.abc import Callable
from typing import Any

from benchmarks.speed.rig import Scratch
from memlens.lsp.documents import DEBOUNCE_SECONDS


class Window:
    def __init__(self, place: Scratch, *options: str) -> None:
        self.process = place.start("serve", *options)
        self.state, self.audit = "", ""
        self._versions: dict[str, int] = {}
        self._published: dict[str, int | None] = {}
        self._answers: dict[int, Any] = {}
        self._sent = 0
        capabilities = {"experimental": {"memlens": True}}
        self.ask("initialize", capabilities=capabilities, rootUri=place.workspace.as_uri())
        self._tell("initialized")

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

    def open(self, uri: str, text: str) -> None:
        self._versions[uri] = 1
        document = {"uri": uri, "languageId": "python", "version": 1, "text": text}
        self._tell("textDocument/didOpen", textDocument=document)
        self.until(lambda: self.is_fresh(uri))

    def change(self, uri: str, text: str) -> None:
        self._versions[uri] += 1
        named = {"uri": uri, "version": self._versions[uri]}
        self._tell("textDocument/didChange", textDocument=named, contentChanges=[{"text": text}])

    def edit(self, texts: dict[str, str]) -> float:
        """Seconds until each document has diagnostics for its new text, less the debounce."""
        started = time.perf_counter()
        for uri, text in texts.items():
            self.change(uri, text)
        self.until(lambda: all(map(self.is_fresh, texts)))
        return time.perf_counter() - started - DEBOUNCE_SECONDS

    def rest(self) -> None:
        """Wait until the server has nothing left to do."""
        self.until(lambda: self.state == "ready")

    def hover(self, uri: str, line: int) -> float:
        started, position = time.perf_counter(), {"line": line, "character": 9}
        answer = self.ask("textDocument/hover", textDocument={"uri": uri}, position=position)
        assert "(target)" in answer["contents"]["value"], answer
        return time.perf_counter() - started

    def request(self, method: str, **params: Any) -> int:
        self._sent += 1
        self._send({"id": self._sent, "method": method, "params": params})
        return self._sent

    def ask(self, method: str, **params: Any) -> Any:
        number = self.request(method, **params)
        self.until(lambda: number in self._answers)
        return self._answers.pop(number)

    def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            headers = b"".join(iter(self.process.stdout.readline, b"\r\n")).lower()
            length = int(headers.split(b"content-length:")[1].split()[0])
            self._take(json.loads(self.process.stdout.read(length)))

    def _take(self, message: dict[str, Any]) -> None:
        method, params = message.get("method"), message.get("params", {})
        if method is None:
            self._answers[message["id"]] = message["result"]
        elif method == "textDocument/publishDiagnostics":
            self._published[params["uri"]] = params.get("version")
        elif method == "memlens/findings":
            self.audit = params["state"]
        elif method == "memlens/status":
            self.state = params["state"]
            assert self.state != "failed", params

    def is_fresh(self, uri: str) -> bool:
        return self._published.get(uri) == self._versions[uri]

    def _tell(self, method: str, **params: Any) -> None:
        self._send({"method": method, "params": params})

    def _send(self, message: dict[str, Any]) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()
