"""The files of a tar or zip archive, read in memory. Nothing is unpacked onto the disk."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from time import mktime
from typing import IO, NamedTuple

from memlens.base.errors import MemlensError

MAX_BYTES, MAX_MEMBERS = 4_000_000_000, 1_000_000  # unpacked
# A few kilobytes can unpack to minutes of tokenizing. Real code packs to about a tenth at best.
_MAX_FILE_RATIO = 100  # a file that packs tighter only repeats itself
_MAX_ARCHIVE_RATIO = 200  # of all that is read, to the archive's size
_MAX_REPETITIVE_BYTES = 5_000_000  # allowed beyond either ratio, for tables and stress tests
_SMALL_FILE_BYTES = 16_000  # smaller files are not worth packing to find their ratio
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError)
_UNSUPPORTED = (NotImplementedError, RuntimeError)  # zipfile's words for a method or a password


class Member(NamedTuple):
    path: str
    size: int
    modified: float
    share: float  # of the archive that comes before it
    read: Callable[[], bytes]  # only until the next member is taken


def members(path: Path) -> Iterator[Member]:
    """Give the regular files. Links are never followed."""
    size, reader = 0, _Reader(path)
    for count, member in enumerate(_guarded(path), start=1):
        size += member.size
        _require_within_limits(size, count)
        name = member.path.replace("\\", "/")
        if ".." in name.split("/") or PureWindowsPath(name).anchor:
            raise MemlensError(f"The archive has a path that leaves its folder: {name}")
        yield member._replace(path=str(PurePosixPath(name)), read=partial(reader.read, member))


def _require_within_limits(size: int, count: int) -> None:
    if size > MAX_BYTES or count > MAX_MEMBERS:
        raise MemlensError(
            f"The archive is past the limit of {MAX_BYTES / 1e9:g} GB or {MAX_MEMBERS:,} files, "
            "unpacked. Unpack it yourself, and add the folder."
        )


def _guarded(path: Path) -> Iterator[Member]:
    try:
        with path.open("rb") as file:
            is_zip = file.peek(2).startswith(b"PK")
            yield from _zip(file) if is_zip else _tar(file, path.stat().st_size)
    except _DAMAGE as error:
        raise _unreadable(error) from error


class _Reader:
    """Reads one archive's members, and refuses it as soon as it proves a decompression bomb."""

    def __init__(self, archive: Path) -> None:
        self._archive = archive
        self._read_bytes = self._repetitive_bytes = 0

    def read(self, member: Member) -> bytes:
        try:
            content = member.read()
        except _DAMAGE + _UNSUPPORTED as error:
            raise _unreadable(error) from error
        size = len(content)
        self._read_bytes += size
        if size > _SMALL_FILE_BYTES and size > _MAX_FILE_RATIO * len(zlib.compress(content, 1)):
            self._repetitive_bytes += size
        packed = self._archive.stat().st_size
        excess = self._read_bytes - _MAX_ARCHIVE_RATIO * packed
        # A large project has more stress tests, and they add little to the time that it takes.
        limit = max(_MAX_REPETITIVE_BYTES, packed)
        if max(excess, self._repetitive_bytes) > limit:
            raise MemlensError(
                f"The archive is past the limit of {limit / 1e6:,.0f} MB of files "
                f"that unpack to over {_MAX_FILE_RATIO} times their size, such as {member.path}. "
                "If you trust it, unpack it yourself, and add the folder."
            )
        return content


def _unreadable(error: Exception) -> MemlensError:
    cause = str(error).partition("\n")[0].rstrip(":")
    return MemlensError(f"It is not a whole tar or zip archive: {cause}.")


def _zip(file: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        files = [info for info in archive.infolist() if not info.is_dir()]
        _require_within_limits(sum(info.file_size for info in files), len(files))
        for number, info in enumerate(files):
            modified, read = mktime((*info.date_time, 0, 0, -1)), partial(archive.read, info)
            yield Member(info.filename, info.file_size, modified, number / len(files), read)


def _tar(file: IO[bytes], size: int, *, is_inner: bool = False) -> Iterator[Member]:
    with tarfile.open(fileobj=file, errors="replace") as archive:
        for info in archive:
            if not info.isfile() or not (content := archive.extractfile(info)):
                continue
            if info.name == "data.tar.gz" and not is_inner:  # a gem's files
                yield from _tar(content, info.size, is_inner=True)
            else:
                yield Member(info.name, info.size, info.mtime, file.tell() / size, content.read)
