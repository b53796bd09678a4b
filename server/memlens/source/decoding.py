"""Bytes on disk to text with LF line ends."""

import codecs
import re
import stat
from itertools import accumulate
from pathlib import Path

import chardet

from memlens.base.errors import Unscorable

# Of a file that is scored, or read as anything but audited code.
MAX_FILE_BYTES = 2_000_000
# Of a file that is searched for copies. An index takes no larger file either.
MAX_SEARCHED_BYTES = 10_000_000

# Code has so few letters beyond ASCII that every further encoding makes these harder to tell apart.
# Any other legacy encoding is read as one of these, which garbles only such letters.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "cp1252", "cp1251", "cp932", "gb18030"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
)
# A passage of plain letters, in one byte each or in more. Read the other way, its code is lost.
_NARROW_PASSAGE = re.compile(rb"[\t\n\r -~]{64}")
_WIDE_PASSAGE = re.compile(rb"\0(?:\0{0,2}[\t\n\r -~]\0){32}")
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def check_size(size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise Unscorable(f"too large: {size:,} bytes, and the limit is {limit:,}")


def read_source(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Give a file's text. Raise Unscorable if it is unreadable, binary or over `limit` bytes."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Unscorable("not a regular file")
        check_size(status.st_size, limit)
        return decode(path.read_bytes())
    except OSError as error:
        raise Unscorable(f"unreadable: {error.strerror}") from error


def decode(data: bytes) -> str:
    """Give the text of a file's bytes. Raise Unscorable if they are binary."""
    return normalize(data.decode(_encoding_of(data), "replace"))


def line_offsets(data: bytes) -> list[int]:
    """Give the byte at which each line starts, from 0, and then the end of the last."""
    encoding = _encoding_of(data) if b"\0" in data else ""
    if encoding in ("utf-16", "utf-32"):
        encoding += "-be" if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le"
    elif not encoding.startswith(("utf-16", "utf-32")):
        encoding = "latin-1"  # no other has a line end's byte within a letter
    lines = _LINE.findall(data.decode(encoding, "replace"))
    ends = accumulate(len(line.encode(encoding)) for line in lines)
    return [0, *(min(end, len(data)) for end in ends)]


def _encoding_of(data: bytes) -> str:
    guess = chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, compat_names=False
    )
    # chardet names no encoding for ASCII with many control characters, which is text all the same.
    if guess["encoding"] is None and b"\0" in data:
        raise Unscorable("binary, or in an encoding that memlens does not read")
    encoding = guess["encoding"] or "utf-8"
    is_wide = encoding.startswith(("utf-16", "utf-32"))
    if (_NARROW_PASSAGE if is_wide else _WIDE_PASSAGE).search(data):
        raise Unscorable("in a mix of encodings; save all of it as UTF-8")
    return encoding


def normalize(text: str) -> str:
    """Give text one spelling without moving any character to another line or column."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _LONE_SURROGATE.sub("\ufffd", text)
