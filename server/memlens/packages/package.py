"""A source of code for an index: its files, and what is known about it."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from memlens.base.errors import MemlensError
from memlens.base.sequences import common_prefix
from memlens.licences.filenames import is_notice
from memlens.packages.archives import Member, members
from memlens.source.discovery import discover
from memlens.source.manifests import Manifest, is_manifest, project_key, read_manifest
from memlens.source.records import read_records
from memlens.syntax.languages import detect_language, is_source
from memlens.syntax.snippets import language_named

MAX_FILE_BYTES = 10_000_000
# Version 1 kept licence files and READMEs. Version 2 adds manifests, REUSE files and other terms.
NOTICES_VERSION = 2
_METADATA_FOLDER = re.compile(r"[^/]+\.dist-info/|META-INF/maven/[^/]+/[^/]+/|")
_FIRST_REAL_TIME = 700_000_000  # some tools stamp every file with a day in 1970, 1980 or 1985
_RUBY = re.compile(r"^[ \t]*end$", re.MULTILINE)
_PYTHON = re.compile(
    r"^[ \t]*(?:def \w+\(|from [\w.]+ import |(?:for|if|class) .*:$)", re.MULTILINE
)
_JAVASCRIPT = re.compile(r"\bfunction\b|\) =>|\b(?:const|let) \w+ = .*'|\brequire\(|^export ", re.M)


class SourceMetadata(Struct, frozen=True, omit_defaults=True):
    location: str  # a path, a URL or a package URL. Adding it again replaces the source.
    kind: str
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
    imported: str | None = None  # set if it came from an export

    @property
    def has_current_notices(self) -> bool:
        """Whether it was indexed with all the files that licence reading needs."""
        return self.kind == "training data" or self.notices_version >= NOTICES_VERSION

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name


@dataclass
class Entry:
    path: str
    content: bytes
    language: str  # empty for a licence or other notice
    row: int | None = None
    licence: str | None = None

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.language.encode() + b"\0" + self.content).digest()[:16]


class Package(ABC):
    """`about` and `top_folder` are complete once the entries have been read."""

    def __init__(self, about: SourceMetadata) -> None:
        self._about, self.location = about, about.location
        self.top_folder, self.share_read, self.too_large = "", 0.0, 0
        self.is_private = about.kind != "package"  # so its text is stored without secrets

    @abstractmethod
    def entries(self) -> Iterator[Entry]: ...

    def about(self) -> SourceMetadata:
        return self._about


class Unreachable(Package):
    def __init__(self, location: str, error: Exception) -> None:
        super().__init__(SourceMetadata(location, "", ""))
        self._error = error

    def entries(self) -> Iterator[Entry]:
        raise MemlensError(str(self._error))


class Tree(Package):
    """An archive, a folder or one file. `subpath` narrows its code to one of its folders."""

    def __init__(self, about: SourceMetadata, path: Path, subpath: str = "") -> None:
        super().__init__(about)
        self.path, self._within = path, re.compile(rf"([^/]+/)?{re.escape(subpath)}/")
        self._subpath, self._newest = subpath, 0.0
        self._manifests: dict[str, Manifest] = {}

    def entries(self) -> Iterator[Entry]:
        is_unpacked, top = self._about.kind == "folder", None
        for member in _on_disk(self.path) if is_unpacked else members(self.path):
            self.share_read, self._newest = member.share, max(self._newest, member.modified)
            folder, _, name = member.path.rpartition("/")
            top = folder + "/" if top is None else top[: common_prefix(top, folder + "/")]
            is_code = is_source(name) and (not self._subpath or self._within.match(member.path))
            is_kept = is_code or is_notice(member.path)
            says_more = is_manifest(name) and member.path.count("/") < 5
            if member.size > MAX_FILE_BYTES:
                self.too_large += bool(is_code)
            elif is_kept or says_more:
                content = member.read()
                if says_more:
                    self._manifests[member.path] = read_manifest(name, content)
                if is_kept:
                    language = detect_language(name, "")
                    yield Entry(member.path, content, language.name if language else "")
        self.top_folder = "" if is_unpacked else self._wrapper(top or "")

    def about(self) -> SourceMetadata:
        given, top = self._about, self.top_folder
        own = [
            manifest
            for path, manifest in sorted(
                self._manifests.items(), key=lambda item: not item[1].version
            )
            if _METADATA_FOLDER.fullmatch(path[len(top) : path.rfind("/") + 1])
        ]
        name, version, licence = (
            next(filter(None, v), None) for v in zip(Manifest(), *own, strict=True)
        )
        name = given.name if given.kind in ("package", "git") else name or given.name
        names = {*given.names, *(project_key(m.name) for m in own if m.name), project_key(name)}
        is_dated = given.kind != "folder" and _FIRST_REAL_TIME < self._newest < 1e10
        return replace(
            given,
            name=name,
            version=given.version or version,
            names=tuple(sorted(names)),
            declared_licence=licence,
            notices_version=NOTICES_VERSION,
            date=date.fromtimestamp(self._newest).isoformat() if is_dated else None,
        )

    def _wrapper(self, common: str) -> str:
        """The folder that a release is wrapped in. A Go module's is its whole name."""
        if (self._about.purl or "").startswith("pkg:golang/"):
            return common[: common.find("/", common.find("@")) + 1]
        is_bare = self._about.kind == "git" or self.path.suffix in (".jar", ".whl", ".gem")
        return "" if is_bare or common.startswith("/") else common[: common.find("/") + 1]


def _on_disk(root: Path) -> Iterator[Member]:
    def wanted(path: Path) -> bool:
        return is_source(path) or is_manifest(path.name) or is_notice(path.as_posix())

    files = [item for item in discover([root], wanted) if isinstance(item, Path) and item.is_file()]
    for number, file in enumerate(files):
        name = file.name if file == root else file.relative_to(root).as_posix()
        read = partial(_read, file)
        yield Member(printable(name), file.stat().st_size, 0, number / len(files), read)


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise MemlensError(f"Cannot read {file}: {error.strerror}.") from error


def printable(path: str) -> str:
    """A file's name may hold bytes that are no text, which a catalog cannot store."""
    return path.encode(errors="replace").decode()


class TrainingData(Package):
    def __init__(self, about: SourceMetadata, path: Path) -> None:
        super().__init__(about)
        self._path = path

    def entries(self) -> Iterator[Entry]:
        for record in read_records(self._path):
            self.share_read, path = record.share, record.path or self._about.name
            for label, text in record.code:
                if len(content := text.encode(errors="replace")) > MAX_FILE_BYTES:
                    self.too_large += 1
                    continue
                known = language_named(label) or detect_language(path, "")
                language = known.name if known else likely_language(text)
                yield Entry(printable(path), content, language, record.row, record.licence)


def likely_language(text: str) -> str:
    """Only the way in which it writes comments and strings matters."""
    guesses = ("ruby", _RUBY), ("python", _PYTHON), ("javascript", _JAVASCRIPT)
    return next((name for name, sign in guesses if sign.search(text[:20_000])), "c")
