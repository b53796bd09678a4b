"""Bytes on disk to text with LF line ends."""

import codecs
import re
import stat
from pathlib import Path

from memlens.base.errors import Unscorable

MAX_FILE_BYTES = 2_000_000

# UTF-32's little-endian mark begins with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_DECLARED_ENCODING = re.compile(
    rb"\A(?:[^\r\n]*(?:\r\n?|\n))?[ \t]*#[^\r\n]*?coding[:=] *([-\w.]+)"
)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def check_size(size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise Unscorable(f"too large: {size:,} bytes, and the limit is {limit:,}")


def read_source(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Unscorable("not a regular file")
        check_size(status.st_size, limit)
        return decode(path.read_bytes())
    except OSError as error:
        raise Unscorable(f"unreadable: {error.strerror}") from error


def decode(data: bytes) -> str:
    text = _decode(data)
    if "\0" in text:
        raise Unscorable("binary, or UTF-16 without a byte order mark")
    return normalize(text)


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            try:
                return data.decode(encoding)
            except UnicodeDecodeError as error:
                raise Unscorable(
                    f"marked as {error.encoding}, but byte {error.start} is not valid there"
                ) from error
    declared = _DECLARED_ENCODING.match(data)
    for encoding in ("utf-8", *([declared[1].decode()] if declared else []), "cp1252"):
        try:
            return data.decode(encoding)
        except (UnicodeError, LookupError):
            continue
    return data.decode("latin-1")


def normalize(text: str) -> str:
    """Give text one spelling without moving any character to another line or column."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _LONE_SURROGATE.sub("\ufffd", text)
