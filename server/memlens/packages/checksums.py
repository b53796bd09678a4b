"""The checksums that lock files give, spelled as a package URL has them: `sha256:HEX`."""

import base64
import hashlib
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

from memlens.base.errors import MemlensError
from memlens.packages.archives import MAX_BYTES

# Go's hash of a module's files, and NuGet's of a package before it was signed.
GO_FILES = "h1"
NUGET_CONTENT = "nuget-sha512"
# Each algorithm's name in messages and its digest's length in bytes, the strongest first.
_ALGORITHMS = {
    "sha512": ("SHA-512", 64),
    NUGET_CONTENT: ("SHA-512", 64),
    "sha384": ("SHA-384", 48),
    "sha256": ("SHA-256", 32),
    GO_FILES: ("hash of files", 32),
    "sha224": ("SHA-224", 28),
    "sha1": ("SHA-1", 20),
    "md5": ("MD5", 16),
}
_NUGET_SIGNATURE = ".signature.p7s"


class Mismatch(MemlensError):
    """A download is not what its checksum says."""


def from_hex(*written: str) -> tuple[str, ...]:
    """Read `sha256:HEX` or `sha256=HEX`. A malformed digest is kept, and so matches nothing."""
    found = (re.fullmatch(r"([\w-]+)[:=](\w+)", item.strip().lower()) for item in written)
    return tuple(f"{match[1]}:{match[2]}" for match in found if match)


def from_base64(algorithm: str, digest: str) -> tuple[str, ...]:
    if not digest:
        return ()
    try:
        return (f"{algorithm}:{base64.b64decode(digest + '==').hex() or 'malformed'}",)
    except ValueError:
        return (f"{algorithm}:malformed",)


def from_integrity(integrity: str) -> tuple[str, ...]:
    """Read npm's `sha512-BASE64`, of which there may be several."""
    found = re.findall(r"\b(sha\d+|md5)-([^\s?\"]+)", integrity)
    return tuple(checksum for pair in found for checksum in from_base64(*pair))


def is_well_formed(checksum: str) -> bool:
    algorithm, _, digest = checksum.partition(":")
    return algorithm in _ALGORITHMS and len(digest) == 2 * _ALGORITHMS[algorithm][1]


def verify(file: Path, checksums: Collection[str]) -> None:
    """Require one of those in the strongest algorithm. A lock file may list several files'."""
    given = {checksum.partition(":")[0] for checksum in checksums}
    algorithm = next((name for name in _ALGORITHMS if name in given), None)
    if algorithm is None:
        if given:
            raise MemlensError(f"Its checksum is in {min(given)}, which memlens cannot compute.")
        return
    expected = sorted(c.partition(":")[2] for c in checksums if c.startswith(f"{algorithm}:"))
    try:
        digest = _digest(file, algorithm)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Mismatch(f"Its checksum cannot match, as it is no whole zip: {error}.") from error
    if digest is not None and digest not in expected:
        wanted = expected[0] if len(expected) == 1 else f"one of the {len(expected)} listed"
        raise Mismatch(
            f"It does not match its checksum: its {_ALGORITHMS[algorithm][0]} is {digest}, "
            f"and should be {wanted}."
        )


def _digest(file: Path, algorithm: str) -> str | None:
    """Give None for a signed NuGet package, whose bytes are not those that were hashed."""
    if algorithm == GO_FILES:
        return _hash_of_files(file)
    if algorithm == NUGET_CONTENT and zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            if _NUGET_SIGNATURE in archive.namelist():
                return None
    with file.open("rb") as content:
        return hashlib.file_digest(content, algorithm.removeprefix("nuget-")).hexdigest()


def _hash_of_files(file: Path) -> str:
    """Hash what `sha256sum` would print for the files, in the order of their names."""
    listing = hashlib.sha256()
    with zipfile.ZipFile(file) as archive:
        if sum(info.file_size for info in archive.infolist()) > MAX_BYTES:
            raise MemlensError(f"The archive is past the limit of {MAX_BYTES / 1e9:g} GB.")
        for name in sorted(archive.namelist(), key=str.encode):
            digest = hashlib.sha256()
            with archive.open(name) as content:
                while chunk := content.read(1 << 20):
                    digest.update(chunk)
            listing.update(f"{digest.hexdigest()}  {name}\n".encode())
    return listing.hexdigest()
