"""A source of code for an index: its files, and what is known about it.

Reading an index imports this, so it imports none of the code that fetches or unpacks a package.
"""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from memlens.base.errors import MemlensError

# Version 1 kept licence files and READMEs. Version 2 adds manifests, REUSE files and other terms.
NOTICES_VERSION = 2
_RUBY = re.compile(r"^[ \t]*end$", re.MULTILINE)
_PYTHON = re.compile(
    r"^[ \t]*(?:def \w+\(|from [\w.]+ import |(?:for|if|class) .*:$)", re.MULTILINE
)
_JAVASCRIPT = re.compile(r"\bfunction\b|\) =>|\b(?:const|let) \w+ = .*'|\brequire\(|^export ", re.M)


class SourceMetadata(Struct, frozen=True, omit_defaults=True):
    """What an index records about a source."""

    location: str  # a path, a URL or a package URL. Adding it again replaces the source.
    kind: str  # such as "package", "git", "folder" or "training data"
    name: str
    version: str | None = None
    purl: str | None = None
    names: tuple[str, ...] = ()  # its own, as `project_key` spells them
    declared_licence: str | None = None  # by its metadata
    stated_licence: str | None = None  # by whoever added it
    date: str | None = None  # of its newest file
    files: int = 0
    lines: int = 0
    notices_version: int = 1  # which of its files were kept for reading licences
    has_all_languages: bool = False  # or only those that have a grammar were indexed
    imported: str | None = None  # set if it came from an export

    @property
    def has_current_notices(self) -> bool:
        """Whether it was indexed with all the files that licence reading needs."""
        return self.kind == "training data" or self.notices_version >= NOTICES_VERSION

    @property
    def is_fixed(self) -> bool:
        """Whether its location always has the same files: it is a release, or a whole hash."""
        is_commit = self.kind == "git" and re.search(r"@[0-9a-f]{40}$", self.location)
        return self.kind == "package" or bool(is_commit)

    @property
    def is_current(self) -> bool:
        """Whether indexing it again would add nothing."""
        return self.has_current_notices and self.has_all_languages

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name


@dataclass
class Entry:
    """A file of a package, or the code in one record of training data."""

    path: str
    content: bytes
    language: str  # empty for a licence or other notice
    row: int | None = None
    licence: str | None = None

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.language.encode() + b"\0" + self.content).digest()[:16]


class Package(ABC):
    """A source that can be read. `about` and `top_folder` are complete after the entries."""

    def __init__(self, about: SourceMetadata) -> None:
        self._about, self.location = about, about.location
        self.top_folder, self.share_read, self.too_large = "", 0.0, 0
        self.is_private = about.kind != "package"  # so its text is stored without secrets
        self.omissions: list[str] = []  # sentences on what was left out of it

    @abstractmethod
    def entries(self) -> Iterator[Entry]: ...

    def about(self) -> SourceMetadata:
        return self._about


class Unreachable(Package):
    """A source that could not be fetched. Reading it raises the reason."""

    def __init__(self, location: str, error: Exception) -> None:
        super().__init__(SourceMetadata(location, "", ""))
        self._error = error

    def entries(self) -> Iterator[Entry]:
        raise MemlensError(str(self._error))


def printable(path: str) -> str:
    """A file's name may hold bytes that are no text, which a catalog cannot store."""
    return path.encode(errors="replace").decode()


def likely_language(text: str) -> str:
    """Guess a text's language. Only the way in which it writes comments and strings matters."""
    guesses = ("ruby", _RUBY), ("python", _PYTHON), ("javascript", _JAVASCRIPT)
    return next((name for name, sign in guesses if sign.search(text[:20_000])), "c")
