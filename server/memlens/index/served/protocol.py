"""What a client and a server say to each other. Each question is a POST of MessagePack.

A question has only hashes, ids and the server's own name for a state of its index, a *generation*.
Arrays are little-endian, and texts are packed as the index stores them.
"""

import os
from typing import Annotated

from msgspec import Meta, Struct

from memlens.base.errors import MemlensError
from memlens.index.store import catalog
from memlens.index.store.store import MAX_WEIGHT
from memlens.packages.package import SourceMetadata

# Any change to the messages raises it.
PROTOCOL = 1
# Both sides send this. Hashes mean nothing to an index of another format.
VERSION_HEADER = "Memlens-Version"
VERSION = f"protocol {PROTOCOL}, format {catalog.FORMAT}"
MEDIA_TYPE = "application/msgpack"

TOKEN_VARIABLE = "MEMLENS_INDEX_TOKEN"
# A shorter one could be guessed, even at the rate that the server allows.
MIN_TOKEN_CHARACTERS = 8

# A larger request is refused unread. Proxies commonly let this much through.
MAX_REQUEST_BYTES = 1_000_000
# A client stops reading a larger answer. One text may be 40 MB, and the server stays far below.
MAX_ANSWER_BYTES = 64_000_000
# A client splits a lookup that has more hashes.
MAX_HASHES = 65_536
# It asks for the tokens of no more texts at once.
MAX_TEXTS = 128
# No id or count is larger. SQLite takes 63 bits.
MAX_ID = 2**62

_Id = Annotated[int, Meta(ge=0, le=MAX_ID)]
_Generation = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]


class Question(Struct, forbid_unknown_fields=True):
    """Alone, it asks about the index as it is now."""


class InGeneration(Question):
    """A question about the state of the index that a client began with."""

    generation: _Generation


class Lookup(InGeneration):
    """The arguments of `Store.lookup`."""

    hashes: bytes  # 64 bits each
    max_weight: Annotated[int, Meta(ge=0, le=MAX_WEIGHT)]
    is_wanted: bytes  # a bit for each hash


class OfTexts(InGeneration):
    """A question about several texts."""

    texts: Annotated[list[_Id], Meta(min_length=1, max_length=MAX_TEXTS)]


class OfText(InGeneration):
    """A question about one text."""

    text: _Id


class FilesOf(InGeneration):
    """A question about the files of a text, or of a source."""

    id: _Id
    start: _Id = 0  # how many the client has already


class State(Struct):
    """The index as it is now."""

    generation: _Generation


class Listing(State):
    """The index as it is now, with its sources."""

    identity: Annotated[str, Meta(pattern=r"\A[0-9a-f]{12}\Z")]  # as an export would have it
    sources: dict[int, SourceMetadata]


class Found(Struct):
    """The `Hits` of the first hashes that were asked for. The client asks again for the rest."""

    counts: bytes  # 32 bits each
    texts: bytes  # 64
    tokens: bytes  # 32
    signatures: bytes  # 64


class Files(Struct):
    """One page of a list of files: each one's source, path, text, row and licence."""

    rows: list[tuple[_Id, str, _Id, int | None, str | None]]
    has_more: bool


def read_token() -> str:
    """Give the token, which both sides take from the environment. No message may quote it."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token:
        raise MemlensError(
            f"A served index needs its token, and the variable {TOKEN_VARIABLE} is not set."
        )
    if not (token.isascii() and token.isprintable()):
        raise MemlensError(f"{TOKEN_VARIABLE} may have only printable ASCII characters.")
    return token
