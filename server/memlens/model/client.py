"""The parent's side of the model host: starting it, asking it, and outliving it."""

import contextlib
import logging
import os
import subprocess
import sys
import threading
from collections import deque
from typing import IO, Any, cast

from memlens.errors import Interrupted, MemlensError
from memlens.model import frames

_MAX_DEATHS = 3
_log = logging.getLogger(__name__)


class _Process:
    def __init__(self) -> None:
        self.child = subprocess.Popen(
            # -P keeps the working folder off the import path: a torch.py there must not run.
            [sys.executable, "-P", "-m", "memlens.model.host"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            env=os.environ | {"HF_HUB_OFFLINE": "1", "TOKENIZERS_PARALLELISM": "false"},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.requests = cast(IO[bytes], self.child.stdin)
        self._replies = cast(IO[bytes], self.child.stdout)
        self.replies = frames.receive(self._replies)
        self.last_words: deque[str] = deque(maxlen=1)
        self._drain = threading.Thread(target=self._log_output, daemon=True)
        self._drain.start()

    def _log_output(self) -> None:
        with cast(IO[bytes], self.child.stderr) as output:
            for line in output:
                if text := line.decode(errors="replace").rstrip():
                    self.last_words.append(text)
                    _log.debug("host: %s", text)

    def end(self) -> None:
        self.child.kill()
        self.child.wait()
        self._drain.join(timeout=1)
        self.requests.close()
        self._replies.close()


class Host:
    """Started on first use. One thread asks; any thread may interrupt or close."""

    def __init__(self) -> None:
        self._process: _Process | None = None
        self._lock = threading.Lock()
        self._closed = False
        self._interrupted = False

    def ask(self, request: frames.Frame) -> Any:
        for _ in range(_MAX_DEATHS):
            with self._lock:
                if self._closed or self._interrupted:
                    raise Interrupted
                process = self._process = self._process or _Process()
                with contextlib.suppress(OSError):  # a dead host shows as a missing reply
                    frames.send(process.requests, request)
            try:
                reply = next(process.replies, None)
            except (OSError, ValueError):
                reply = None
            if reply is None:
                self._end()
            elif "error" in reply:
                raise MemlensError(reply["error"])
            elif "interrupted" in reply:
                raise Interrupted
            else:
                return reply["result"]
        if self._closed:
            raise Interrupted
        cause = "".join(process.last_words) or f"exit status {process.child.returncode}"
        raise MemlensError(
            f"The model process stopped {_MAX_DEATHS} times in a row ({cause}). Too little memory "
            "is the usual cause: choose a smaller model, or run `memlens doctor`."
        )

    def interrupt(self) -> None:
        """Stop the running request at the model's next layer, and refuse more until `resume`."""
        with self._lock, contextlib.suppress(OSError):
            self._interrupted = True
            if self._process is not None:
                frames.send(self._process.requests, {"op": "interrupt"})

    def resume(self) -> None:
        self._interrupted = False

    def close(self) -> None:
        self._closed = True
        self._end()

    def _end(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process is not None:
            process.end()
