"""Models' answers on disk, a file for each. Any number of processes may share them.

Much of a text can be read back from what a model says about it. So each entry is encrypted under
its own key, which holds that text, and only someone who has the text can open it.
"""

import contextlib
import hashlib
import logging
import os
import zlib
from functools import cache
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from memlens.base import quota
from memlens.base.errors import MemlensError
from memlens.base.storage import DEFAULT_CACHE_GB, cache_dir, write_atomically

TRACES, SCORES = "traces", "scores"
_CHECKSUM_BYTES, _NONCE_BYTES = 4, 12
_log = logging.getLogger(__name__)


class Store:
    """Encrypted entries by topic and key. The topics in `quota.CAPPED` share `cap_gb`."""

    def __init__(self, cap_gb: float = DEFAULT_CACHE_GB) -> None:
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
        try:
            return _cipher(key).decrypt(content[:_NONCE_BYTES], content[_NONCE_BYTES:], None)
        except (InvalidTag, ValueError):
            return _unencrypted(path, content)

    def put(self, topic: str, key: str, body: bytes) -> None:
        nonce = os.urandom(_NONCE_BYTES)
        content = nonce + _cipher(key).encrypt(nonce, body, None)
        try:
            write_atomically(self.path(topic, key), content, private=True)
        except MemlensError as error:
            _warn_once(self._root, getattr(error.__cause__, "strerror", None))
            return
        if topic in quota.CAPPED:
            quota.charge(self._root, len(content), int(self.cap_gb * 1e9))

    def path(self, topic: str, key: str) -> Path:
        name = hashlib.sha256(key.encode(errors="replace")).hexdigest()
        parts = (name[:2], name[2:]) if topic in (TRACES, SCORES) else (name,)
        return self._root.joinpath(topic, *parts)


@cache
def _warn_once(root: Path, cause: str | None) -> None:
    _log.warning("Results are not cached, as %s cannot be written: %s.", root, cause)


def _cipher(key: str) -> AESGCM:
    """Use another hash than the one that names the file."""
    return AESGCM(hashlib.blake2b(key.encode(errors="replace"), digest_size=32).digest())


def _unencrypted(path: Path, content: bytes) -> bytes | None:
    """Read an entry as earlier releases wrote it: a checksum, and then the body."""
    checksum, body = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    is_whole = checksum == zlib.crc32(path.name.encode() + body).to_bytes(_CHECKSUM_BYTES)
    return body if is_whole else None


def recall(topic: str, key: str) -> str | None:
    """A small fact that was slow to find out, or None."""
    content = Store().get(topic, key)
    return None if content is None else content.decode()


def remember(topic: str, key: str, fact: str) -> None:
    Store().put(topic, key, fact.encode())
