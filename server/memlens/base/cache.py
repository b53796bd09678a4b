"""Models' answers on disk, a file for each. Any number of processes may share them."""

import contextlib
import hashlib
import os
import zlib
from pathlib import Path

from memlens.base import quota
from memlens.base.storage import cache_dir, write_atomically

DEFAULT_GB = 2.0
TRACES = "traces"
_CHECKSUM_BYTES = 4


class Store:
    def __init__(self, cap_gb: float = DEFAULT_GB) -> None:
        self.cap_gb = cap_gb
        self._root = cache_dir()

    def get(self, topic: str, key: str) -> bytes | None:
        """A damaged entry counts as a missing one."""
        path = self.path(topic, key)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # the least recently used go first
        body = content[_CHECKSUM_BYTES:]
        return body if content[:_CHECKSUM_BYTES] == _checksum(path, body) else None

    def put(self, topic: str, key: str, body: bytes) -> None:
        path = self.path(topic, key)
        write_atomically(path, _checksum(path, body) + body, private=True)
        if topic in quota.CAPPED:
            quota.charge(self._root, _CHECKSUM_BYTES + len(body), int(self.cap_gb * 1e9))

    def path(self, topic: str, key: str) -> Path:
        name = hashlib.sha256(key.encode(errors="replace")).hexdigest()
        return self._root.joinpath(topic, *((name[:2], name[2:]) if topic == TRACES else (name,)))


def _checksum(path: Path, body: bytes) -> bytes:
    return zlib.crc32(path.name.encode() + body).to_bytes(_CHECKSUM_BYTES)


def recall(topic: str, key: str) -> str | None:
    """A small fact that was slow to find out, or None."""
    content = Store().get(topic, key)
    return None if content is None else content.decode()


def remember(topic: str, key: str, fact: str) -> None:
    Store().put(topic, key, fact.encode())
