"""Telling a source's earlier version from another source that has the same location.

A location names one thing on one machine, but an import brings locations from other machines. So
each source has a label, which adds the index that it was imported from. A source always replaces
one with its own label. It replaces another only on the evidence of their code.
"""

import hashlib
from pathlib import PurePosixPath, PureWindowsPath
from sqlite3 import Connection

from memlens.packages.package import SourceMetadata

# Starts `SourceMetadata.imported` where an export does not say which index wrote it.
UNKNOWN_INDEX = "file-"
# Two versions of one source have more than this share of their files in common.
SAME_SOURCE_SHARE = 0.5


def label(metadata: SourceMetadata) -> str:
    """Name a source so that no other in its index has the name."""
    return (
        f"{metadata.location} (imported {metadata.imported})"
        if metadata.imported
        else metadata.location
    )


def is_on_another_machine(metadata: SourceMetadata) -> bool:
    """Whether a source's location is a path that meant something only where it was exported."""
    path = metadata.location.removeprefix("git+").removeprefix("file://")
    is_path = PurePosixPath(path).is_absolute() or PureWindowsPath(path).is_absolute()
    return bool(metadata.imported) and is_path


def replaces_import(metadata: SourceMetadata, earlier: SourceMetadata, share: float) -> bool:
    """Whether a source takes the place of an imported one that has its location but not its label.

    It has this `share` of the earlier one's code.
    """
    if not metadata.imported:
        return share == 1 or not is_on_another_machine(earlier)
    if metadata.stated_licence != earlier.stated_licence:
        return False
    if (earlier.imported or "").startswith(UNKNOWN_INDEX):
        return share > SAME_SOURCE_SHARE
    return share == 1


def code_of(database: Connection, source: int) -> set[bytes]:
    """Hash the tokens of each of a source's files. Hiding a secret does not change them."""
    query = """SELECT codes FROM files JOIN texts ON texts.id = files.text
        WHERE source = ? AND language != ''"""
    return {hashlib.sha256(codes).digest() for (codes,) in database.execute(query, [source])}


def contents_of(database: Connection, source: int) -> bytes:
    """Hash all that is stored of a source's files."""
    query = """SELECT path, row, licence, codes, layout, texts.text
        FROM files JOIN texts ON texts.id = files.text WHERE source = ? ORDER BY files.rowid"""
    digest = hashlib.sha256()
    for *place, codes, layout, text in database.execute(query, [source]):
        digest.update(repr(place).encode() + codes + layout + text)
    return digest.digest()
