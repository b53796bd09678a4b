"""What runs on each machine of a cluster: a host of its own, and the models that it is sent."""

import secrets
import shutil
from pathlib import Path
from typing import Any

from memlens.base.errors import MemlensError
from memlens.base.storage import cache_dir
from memlens.inference.address import build
from memlens.inference.client import LocalHost
from memlens.inference.messages import Request

RECEIVED = "received"


class Worker:
    def __init__(self, threads: int) -> None:
        self._host = LocalHost(threads)
        self._folder = cache_dir() / RECEIVED
        self._draft = self._folder / f".{secrets.token_hex(8)}"

    def release(self) -> tuple[object, ...]:
        return build()[:2]

    def find(self, fingerprint: str) -> str | None:
        folder = self._folder / fingerprint
        return str(folder) if folder.exists() else None

    def append(self, name: str, content: bytes) -> None:
        self._draft.mkdir(parents=True, exist_ok=True, mode=0o700)
        with (self._draft / Path(name).name).open("ab") as file:
            file.write(content)

    def finish(self, fingerprint: str) -> str:
        folder = self._folder / fingerprint
        try:
            self._draft.rename(folder)
        except OSError:  # another GPU's worker on this machine was first
            shutil.rmtree(self._draft)
        return str(folder)

    def ask(self, request: Request) -> tuple[Any, str | None]:
        """The result, or the error's message, which Ray would wrap in a traceback."""
        try:
            return self._host.ask(request), None
        except MemlensError as error:
            return None, str(error)
