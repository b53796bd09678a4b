"""A source file as an index stores it."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlens.base.errors import Unscorable
from memlens.index.fingerprints import SLOT_TOKENS, Hashes, postings
from memlens.source.decoding import decode
from memlens.source.secrets import masked
from memlens.syntax.tokens import Codes, shapes, tokenize

EMPTY = zlib.compress(b"")
_MINIFIED = 500  # characters a line, on average; nobody can read a match in such a file


class Packed(NamedTuple):
    lines: int
    slots: int
    codes: bytes
    layout: bytes  # the count of tokens that start on each line
    text: bytes
    postings: Hashes


def pack_each(files: Sequence[tuple[bytes, str, bool]]) -> list[Packed | None]:
    """Pack each content, with its language and whether it is private. This runs in parallel."""
    return [_pack(*file) for file in files]


def _pack(content: bytes, language: str, is_private: bool) -> Packed | None:
    """A licence file has no language. A binary or minified file gives None."""
    try:
        text = decode(content)
    except Unscorable:
        return None
    lines = text.count("\n") + (not text.endswith("\n"))
    if language and len(text) > _MINIFIED * max(lines, 4):
        return None
    tokens = tokenize(text if language else "", language)
    return Packed(
        lines if language else 0,
        1 + len(tokens.codes) // SLOT_TOKENS,
        zlib.compress(tokens.codes.astype("<u2").tobytes(), 3),
        zlib.compress(np.bincount(tokens.lines).astype("<u4").tobytes(), 3),
        zlib.compress((masked(text) if is_private else text).encode(), 4),
        postings(shapes(tokens.codes)),
    )


def unpack_codes(packed: bytes) -> Codes:
    return np.frombuffer(zlib.decompress(packed), "<u2")


def unpack_layout(packed: bytes) -> NDArray[np.int64]:
    """Give, for each line number, the count of tokens up to the end of that line."""
    return np.cumsum(np.frombuffer(zlib.decompress(packed), "<u4"), dtype=np.int64)


def unpack_text(packed: bytes) -> str:
    return zlib.decompress(packed).decode()
