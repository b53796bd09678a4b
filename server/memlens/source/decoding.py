"""Bytes on disk to text with LF line ends."""

import re
import stat
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from memlens.base.errors import Unscorable

MAX_FILE_BYTES = 2_000_000

# Code has so few letters beyond ASCII that every further encoding makes these harder to tell apart.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_ENCODINGS += ["cp1252", "cp1251", "cp932", "gb18030"]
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
    return normalize(str(detect(data)))


def detect(data: bytes) -> CharsetMatch:
    match = from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None or "\0" in str(match):
        raise Unscorable("binary, or in an encoding that memlens does not read")
    return match


def normalize(text: str) -> str:
    """Give text one spelling without moving any character to another line or column."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _LONE_SURROGATE.sub("\ufffd", text)
