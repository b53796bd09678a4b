"""Packages that are read from files: an archive or a folder."""

import re
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from memlens.base.errors import MemlensError
from memlens.base.sequences import common_prefix
from memlens.licences.filenames import is_notice
from memlens.packages.archives import Member, members
from memlens.packages.own_code import is_test_data_or_bundle, needless_builds
from memlens.packages.package import (
    NOTICES_VERSION,
    Entry,
    Package,
    SourceMetadata,
    printable,
)
from memlens.packages.training_data import entries_in_folder
from memlens.source.decoding import MAX_SEARCHED_BYTES
from memlens.source.discovery import discover
from memlens.source.manifests import Manifest, is_manifest, project_key, read_manifest
from memlens.source.records.containers import container_of
from memlens.syntax.languages import indexed_language, is_source

# The folders, from a package's top, in which a manifest is the package's own.
_METADATA_FOLDER = re.compile(r"[^/]+\.dist-info/|META-INF/maven/[^/]+/[^/]+/|")
# In seconds since 1970. Some tools stamp every file with a day in 1970, 1980 or 1985.
_FIRST_REAL_TIME = 700_000_000


class Tree(Package):
    """An archive, a folder or one file. `subpath` narrows its code to one of its folders."""

    def __init__(self, about: SourceMetadata, path: Path, subpath: str = "") -> None:
        super().__init__(about)
        self.path, self._within = path, re.compile(rf"([^/]+/)?{re.escape(subpath)}/")
        self._subpath, self._newest = subpath, 0.0
        self._manifests: dict[str, Manifest] = {}
        # If set, tests' data and built bundles are only counted.
        self.is_own_code_only, self.skipped = False, 0

    def entries(self) -> Iterator[Entry]:
        is_unpacked, top = self._about.kind == "folder", None
        needless = self._needless_builds()
        files, has_code = _files_in(self.path) if is_unpacked else [], False
        described = [file for file in files if _is_code_or_describes_it(file)]
        for member in _on_disk(self.path, described) if is_unpacked else members(self.path):
            self.share_read, self._newest = member.share, max(self._newest, member.modified)
            folder, _, name = member.path.rpartition("/")
            top = folder + "/" if top is None else top[: common_prefix(top, folder + "/")]
            is_within = not self._subpath or self._within.match(member.path)
            is_code = is_within and is_source(name)
            may_be_script = is_within and "." not in name  # its #! line will tell
            is_kept = is_code or may_be_script or self._describes_it(member.path)
            may_describe_it = is_manifest(name) and member.path.count("/") < 5
            if member.size > MAX_SEARCHED_BYTES:
                if is_code:
                    self.too_large += 1
            elif is_kept or may_describe_it:
                content = member.read()
                if may_describe_it:
                    self._manifests[member.path] = read_manifest(name, content)
                if self._describes_it(member.path):
                    yield Entry(member.path, content, "")
                elif is_kept and (language := indexed_language(name, content)):
                    if member.path in needless or self._skips(member.path, content):
                        self.skipped += 1
                    else:
                        has_code = True
                        yield Entry(member.path, content, language)
        self.top_folder = "" if is_unpacked else self._wrapper(top or "")
        if is_unpacked and self.path.is_dir():
            data = [f for f in files if container_of(f.name) and not is_manifest(f.name)]
            yield from entries_in_folder(self, self.path, data, has_code=has_code)

    def about(self) -> SourceMetadata:
        given, top = self._about, self.top_folder
        manifests = [
            manifest
            for path, manifest in sorted(
                self._manifests.items(), key=lambda item: not item[1].version
            )
            if _METADATA_FOLDER.fullmatch(path[len(top) : path.rfind("/") + 1])
        ]
        name, version, licence = (
            next(filter(None, v), None) for v in zip(Manifest(), *manifests, strict=True)
        )
        name = given.name if given.kind in ("package", "git") else name or given.name
        names = {
            *given.names,
            *(project_key(m.name) for m in manifests if m.name),
            project_key(name),
        }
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

    def _needless_builds(self) -> set[str]:
        """Look through an npm package's names first, since what is needed depends on the rest."""
        if not (self.is_own_code_only and self.location.startswith("pkg:npm/")):
            return set()
        files = {member.path.partition("/")[2]: member for member in members(self.path)}
        sizes = {path: file.size for path, file in files.items() if file.size <= MAX_SEARCHED_BYTES}
        return {files[path].path for path in needless_builds(sizes)}

    def _skips(self, path: str, content: bytes) -> bool:
        return self.is_own_code_only and is_test_data_or_bundle(path, content)

    def _describes_it(self, path: str) -> bool:
        """Whether a file may give its licence, or else the Go module that Debian has renamed."""
        is_module = self.location.startswith("pkg:deb/") and re.fullmatch(r"[^/]+/go\.mod", path)
        return bool(is_module) or is_notice(path)

    def _wrapper(self, common: str) -> str:
        """The folder that a release is wrapped in. A Go module's is its whole name."""
        if (self._about.purl or "").startswith("pkg:golang/"):
            return common[: common.find("/", common.find("@")) + 1]
        is_bare = self._about.kind == "git" or self.path.suffix in (".jar", ".whl", ".gem")
        return "" if is_bare or common.startswith("/") else common[: common.find("/") + 1]


def _is_code_or_describes_it(path: Path) -> bool:
    may_be_code = is_source(path) or "." not in path.name
    return may_be_code or is_manifest(path.name) or is_notice(path.as_posix())


def _files_in(root: Path) -> list[Path]:
    found = discover([root], lambda p: _is_code_or_describes_it(p) or bool(container_of(p.name)))
    return [item for item in found if isinstance(item, Path) and item.is_file()]


def _on_disk(root: Path, files: list[Path]) -> Iterator[Member]:
    for number, file in enumerate(files):
        name = file.name if file == root else file.relative_to(root).as_posix()
        read = partial(_read, file)
        yield Member(printable(name), file.stat().st_size, 0, number / len(files), read)


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise MemlensError(f"Cannot read {file}: {error.strerror}.") from error
