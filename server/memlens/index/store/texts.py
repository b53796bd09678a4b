"""A source file as an index stores it: its text, its tokens' codes and their lines, compressed."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memlens.base.errors import Unscorable
from memlens.index.store.catalog import Damage
from memlens.index.store.families import signature_of
from memlens.index.store.fingerprints import SLOT_TOKENS, distinct, postings
from memlens.index.store.shards import Fingerprints
from memlens.index.store.words import word_postings
from memlens.packages.package import Entry
from memlens.source.decoding import MAX_SEARCHED_BYTES, decode
from memlens.source.secrets import masked
from memlens.syntax.tokens import Codes, Tokens, shapes, tokenize

EMPTY = zlib.compress(b"")
# A file whose lines are longer on average is left out: nobody can read a match in it.
_MINIFIED_LINE_CHARACTERS = 500
# A file's layout is the largest of its parts: up to four bytes for each of its own.
_MAX_UNPACKED_BYTES = 4 * (MAX_SEARCHED_BYTES + 2)


@dataclass
class TokenizedEntry(Entry):
    """A file that comes with its tokens, packed. Its content is UTF-8."""

    codes: bytes = EMPTY
    layout: bytes = EMPTY


class Packed(NamedTuple):
    """A text in the form that a catalog holds, with its fingerprints."""

    lines: int  # of code, so none for a notice
    codes: bytes
    layout: bytes  # the count of tokens that start on each line
    text: bytes
    fingerprints: Fingerprints


def digest_of(entry: Entry, is_private: bool) -> bytes:
    """Give the key under which equal files share one text.

    A private file's text is stored without its secrets, so it must not share a public one's. Nor
    may a file that brings its own tokens stand in for one that is tokenized here.
    """
    digest = entry.digest
    if isinstance(entry, TokenizedEntry):
        digest = hashlib.sha256(b"tokenized" + digest + entry.codes + entry.layout).digest()
    if is_private:
        digest = hashlib.sha256(b"private" + digest).digest()
    return digest[:16]


def pack_each(files: Sequence[tuple[Entry, bool]]) -> list[Packed | None]:
    """Pack each file, without its secrets if it is private. This runs in parallel."""
    return [_pack(*file) for file in files]


def _pack(entry: Entry, is_private: bool) -> Packed | None:
    """A licence file has no language. A binary or minified file gives None."""
    if isinstance(entry, TokenizedEntry):
        text = entry.content.decode()
    else:
        try:
            text = decode(entry.content)
        except Unscorable:
            return None
        if entry.language and len(text) > _MINIFIED_LINE_CHARACTERS * max(_count_lines(text), 4):
            return None
    stored = masked(text) if is_private else text
    tokens = _tokens(stored, entry.language)
    if isinstance(entry, TokenizedEntry):
        codes, layout = unpack_codes(entry.codes), entry.layout
    else:
        with_secrets = tokens if stored == text else _tokens(text, entry.language)
        codes = with_secrets.codes
        layout = zlib.compress(np.bincount(with_secrets.lines).astype("<u4").tobytes(), 3)
    return Packed(
        _count_lines(text) if entry.language else 0,
        zlib.compress(codes.astype("<u2").tobytes(), 3),
        layout,
        pack_text(stored),
        _fingerprints(codes, tokens),
    )


def fingerprints_of(language: str, codes: bytes, text: bytes) -> Fingerprints:
    """Make a stored text's fingerprints again."""
    return _fingerprints(unpack_codes(codes), _tokens(unpack_text(text), language))


def _fingerprints(codes: Codes, stored: Tokens) -> Fingerprints:
    """The words are those of the text as it is stored, so that none tells of a hidden secret."""
    slots = 1 + len(codes) // SLOT_TOKENS
    every = distinct(np.append(postings(shapes(codes)), word_postings(stored, slots)))
    return Fingerprints(every, slots, signature_of(codes, every))


def _tokens(text: str, language: str) -> Tokens:
    return tokenize(text if language else "", language)


def _count_lines(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n"))


def pack_text(text: str) -> bytes:
    return zlib.compress(text.encode(), 4)


def unpack_codes(packed: bytes) -> Codes:
    return np.frombuffer(_unpack(packed, item_bytes=2), "<u2")


def unpack_layout(packed: bytes) -> NDArray[np.int64]:
    """Give, for each line number, the count of tokens up to the end of that line."""
    return np.cumsum(np.frombuffer(_unpack(packed, item_bytes=4), "<u4"), dtype=np.int64)


def unpack_text(packed: bytes) -> str:
    return _unpack(packed).decode()


def unpack_checked(text: bytes, codes: bytes, layout: bytes) -> str:
    """Unpack a text, and check that these tokens can be its own."""
    content, count, totals = unpack_text(text), len(unpack_codes(codes)), unpack_layout(layout)
    laid_out = totals[-1] if len(totals) else 0
    if count != laid_out or count > len(content) or len(totals) > _count_lines(content) + 1:
        raise Damage("a file's tokens do not fit its text")
    return content


def _unpack(packed: bytes, item_bytes: int = 1) -> bytes:
    stream = zlib.decompressobj()
    content = stream.decompress(packed, _MAX_UNPACKED_BYTES + 1)
    if len(content) > _MAX_UNPACKED_BYTES:
        raise Damage(f"a file is past the limit of {MAX_SEARCHED_BYTES / 1e6:g} MB")
    if not stream.eof or len(content) % item_bytes:
        raise Damage("a file's content is incomplete")
    return content
