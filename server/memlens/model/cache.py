"""Traces on disk: a msgpack file for each text, model and numeric mode."""

import hashlib
import zlib
from pathlib import Path

import msgpack

from memlens.model.trace import TRACE_VERSION, Trace
from memlens.storage import cache_dir, write_atomically

_CHECKSUM_BYTES = 4


def trace_dir() -> Path:
    return cache_dir() / "traces"


class TraceCache:
    def __init__(self, identity: str, mode: str) -> None:
        self._folder = trace_dir()
        self._prefix = f"{TRACE_VERSION}\0{identity}\0{mode}\0"

    def get(self, text: str) -> Trace | None:
        """A damaged entry counts as a missing one."""
        path = self._path(text)
        try:
            content = path.read_bytes()
            checksum, body = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            return Trace(*msgpack.unpackb(body)) if checksum == _checksum(path, body) else None
        except (OSError, ValueError, TypeError):
            return None

    def put(self, text: str, trace: Trace) -> None:
        path = self._path(text)
        body = msgpack.packb(trace.columns(), use_single_float=True)
        write_atomically(path, _checksum(path, body) + body, private=True)

    def _path(self, text: str) -> Path:
        key = hashlib.sha256((self._prefix + text).encode()).hexdigest()
        return self._folder / key[:2] / key[2:]


def _checksum(path: Path, body: bytes) -> bytes:
    return zlib.crc32(path.name.encode() + body).to_bytes(_CHECKSUM_BYTES)


def recall(topic: str, key: str) -> str | None:
    """A small fact that was slow to find out, or None."""
    content = recall_bytes(topic, key)
    return None if content is None else content.decode()


def remember(topic: str, key: str, fact: str) -> None:
    remember_bytes(topic, key, fact.encode())


def recall_bytes(topic: str, key: str) -> bytes | None:
    path = _memo_path(topic, key)
    try:
        content = path.read_bytes()
    except OSError:
        return None
    body = content[_CHECKSUM_BYTES:]
    return body if content[:_CHECKSUM_BYTES] == _checksum(path, body) else None


def remember_bytes(topic: str, key: str, body: bytes) -> None:
    path = _memo_path(topic, key)
    write_atomically(path, _checksum(path, body) + body, private=True)


def _memo_path(topic: str, key: str) -> Path:
    return cache_dir() / topic / hashlib.sha256(key.encode(errors="replace")).hexdigest()
