"""Files of data that may be compressed. Their first bytes tell, whatever their names say."""

import bz2
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple

from memlens.base.errors import MemlensError, Unscorable

SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd")
# Unpacked, of a file that has to be held in memory whole, such as a JSON list or a CSV file.
MAX_WHOLE_BYTES = 2_000_000_000
_CHUNK_BYTES = 1 << 24
_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d(?:1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\0",
    "Zstandard": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}


class Unpacked(NamedTuple):
    """An open file's content."""

    file: BufferedReader
    share_read: Callable[[], float]
    is_compressed: bool

    def whole(self) -> bytes:
        chunks, size = [], 0
        while chunk := self.file.read(_CHUNK_BYTES):
            chunks.append(chunk)
            size += len(chunk)
            if size > MAX_WHOLE_BYTES:
                raise Unscorable(
                    f"past the limit of {MAX_WHOLE_BYTES / 1e9:g} GB for a file that is read "
                    "whole. Split it, or save it as JSON Lines"
                )
        return b"".join(chunks)


@contextmanager
def unpacked(path: Path) -> Iterator[Unpacked]:
    """Open a file. Whatever goes wrong while it is read is a MemlensError that names it."""
    try:
        with path.open("rb") as raw:
            start, size = raw.peek(10), path.stat().st_size
            kind = next((name for name, magic in _MAGIC.items() if re.match(magic, start)), None)
            file, damage = _decompressing(raw, kind) if kind else (raw, ())
            try:
                yield Unpacked(file, lambda: raw.tell() / size if size else 0, bool(kind))
            except damage as error:
                message = f"{path} is a damaged or cut-off {kind} file: {error}."
                raise MemlensError(message) from error
    except OSError as error:
        raise MemlensError(f"Cannot read {path}: {error.strerror}.") from error
    except Unscorable as error:
        raise MemlensError(f"{path} is {error}.") from error


def _decompressing(raw: BufferedReader, kind: str) -> tuple[Any, tuple[type[Exception], ...]]:
    """Give the unpacked stream, and the errors by which its library tells of damage."""
    if kind == "gzip":
        return gzip.GzipFile(fileobj=raw), (gzip.BadGzipFile, EOFError, zlib.error)
    if kind == "bzip2":
        return bz2.BZ2File(raw), (OSError, EOFError)
    if kind == "xz":
        return lzma.LZMAFile(raw), (lzma.LZMAError, EOFError)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.ZstdFile(raw), (zstd.ZstdError, EOFError)
