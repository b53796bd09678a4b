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
    size = 0
    for count, member in enumerate(_guarded(path), start=1):
        size += member.size
        _require_within_limits(size, count)
        name = member.path.replace("\\", "/")
        if ".." in name.split("/") or PureWindowsPath(name).anchor:
            raise MemlensError(f"The archive has a path that leaves its folder: {name}")
        yield member._replace(path=str(PurePosixPath(name)), read=partial(_read, member))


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


def _read(member: Member) -> bytes:
    try:
        return member.read()
    except _DAMAGE + _UNSUPPORTED as error:
        raise _unreadable(error) from error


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
