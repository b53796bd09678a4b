"""Where memlens keeps things, and how it writes them."""

import errno
import hashlib
import json
import os
import secrets
import shutil
import stat
import sys
import tomllib
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import platformdirs

from memlens.base.errors import MemlensError

T = TypeVar("T")
DEFAULT_CACHE_GB = 2.0
_BACKUP_NAME_LENGTH = 50  # characters of a file's name, so that its backup's is never too long


def _folder(variable: str, default: Path) -> Path:
    override = os.environ.get(variable)
    return Path(override).expanduser().absolute() if override else default


def cache_dir() -> Path:
    """Things that can be computed again."""
    return _folder("MEMLENS_CACHE_DIR", platformdirs.user_cache_path("memlens", appauthor=False))


def data_dir() -> Path:
    """Calibrations, probes and pinned revisions, which must outlive a cleared cache."""
    return _folder("MEMLENS_DATA_DIR", platformdirs.user_data_path("memlens", appauthor=False))


def config_dir() -> Path:
    """Files that the user writes."""
    return _folder("MEMLENS_CONFIG_DIR", platformdirs.user_config_path("memlens", appauthor=False))


def write_atomically(path: Path, content: bytes, *, private: bool = False) -> None:
    """Replace `path` in one step, so that a reader or a crash never meets half a file."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # a pipe or /dev/stdout must not be replaced
            return
        path = path.resolve()
        for folder in reversed([*takewhile(lambda parent: not parent.exists(), path.parents)]):
            folder.mkdir(exist_ok=True, mode=0o700 if private else 0o777)
        _replace(path, content, 0o600 if private else 0o666)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "Free some disk space" if full else "Check the folder and its permissions"
        raise MemlensError(
            f"Cannot write {path}: {error.strerror}. {advice}, then try again."
        ) from error


def replace_keeping_backup(path: Path, content: bytes) -> Path | None:
    """Returns where the previous content is kept, if there was any."""
    backup = None
    if path.exists():
        previous = path.read_bytes()
        backup = path.with_suffix(f".{hashlib.sha256(previous).hexdigest()[:8]}.bak")
        write_atomically(backup, previous)
    write_atomically(path, content)
    return backup


def _replace(path: Path, content: bytes, mode: int) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
        if path.exists():
            _keep_owner(path, draft)
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _keep_owner(path: Path, draft: Path) -> None:
    """Root must not take over a user's file. Others cannot give a file away, and need not."""
    if sys.platform != "win32":
        status = path.stat()
        with suppress(OSError):
            os.chown(draft, status.st_uid, status.st_gid)


def require_editable(path: Path) -> None:
    """Raise why one of the user's files must be left alone, if it must."""
    status = path.stat()
    # Root may write to anything, so the mode is asked too.
    if not status.st_mode & stat.S_IWUSR or not os.access(path, os.W_OK):
        raise MemlensError("it is read-only")
    if status.st_nlink > 1:
        raise MemlensError("it is a hard link, so a file elsewhere would change too")


def edit_in_place(path: Path, before: bytes, after: bytes) -> None:
    """Change one of the user's files, which stays the same file, with its owner and attributes.

    That takes more than one step, so a backup lies beside it until the new content is on the disk.
    """
    backup = path.with_name(f"{path.name[:_BACKUP_NAME_LENGTH]}.{secrets.token_hex(4)}.bak")
    mode = path.stat().st_mode
    if path.read_bytes() != before:
        raise MemlensError("it changed meanwhile; run this again")
    try:
        backup.touch(0o600, exist_ok=False)
        _overwrite(backup, before)
    except BaseException:
        backup.unlink(missing_ok=True)
        raise
    try:
        _overwrite(path, after)
    except BaseException:
        if path.read_bytes() != before:
            _overwrite(path, before)
        backup.unlink()
        raise
    backup.unlink()
    if path.stat().st_mode != mode:  # writing clears the set-user-ID bit
        path.chmod(mode)


def _overwrite(path: Path, content: bytes) -> None:
    with path.open("r+b") as file:
        file.write(content)
        file.truncate()
        os.fsync(file.fileno())


class Stamp(NamedTuple):
    modified: int
    changed: int
    size: int
    inode: int


def file_stamp(path: Path) -> Stamp | None:
    """Changes whenever the file does. None where there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return Stamp(status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)


def read_text(path: Path) -> str:
    """Read a settings file or the like, with its line ends as they are."""
    try:
        data = path.read_bytes()
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise MemlensError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise MemlensError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path).replace("\r\n", "\n").replace("\r", "\n"))
    except tomllib.TOMLDecodeError as error:
        raise MemlensError(f"{path} is not valid TOML: {error}.") from error


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except ValueError as error:
        raise MemlensError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(content, dict):
        raise MemlensError(f"{path} must hold a JSON object.")
    return content


def as_stored(
    content: dict[str, Any], kind: type[T], path: Path, version: int, advice: str = ""
) -> T:
    """Convert a stored file's content to its struct. A later format is refused, not guessed at."""
    if (found := content.get("format")) != version:
        raise MemlensError(
            f"{path} has format {found!r}, and this memlens reads format {version}. "
            "Upgrade memlens, or move the file away."
        )
    try:
        return msgspec.convert(content, kind)
    except msgspec.ValidationError as error:
        raise MemlensError(f"{path} is damaged: {error}. {advice}".strip()) from error
