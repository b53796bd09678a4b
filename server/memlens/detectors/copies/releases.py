"""An indexed source, seen as what may be a release of the audited project."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memlens.detectors.copies.overlap import CodeTree
from memlens.detectors.copies.repository import repository_address
from memlens.licences.licence import CONFLICTING, UNKNOWN
from memlens.packages.package import SourceMetadata
from memlens.source.git import remotes
from memlens.source.manifests import is_manifest, project_key, read_manifest
from memlens.source.vendoring import Vendored, vendored

if TYPE_CHECKING:
    from memlens.index.store.store import File, IndexedSource

# The fields in which manifests give a package's home, and the URL that follows.
_HOME = re.compile(
    r"""(?im)(?:^|[{,<])[ \t]*"?(?:project-url: *)?"""
    r"""(?:repository|source(?:[ _]code(?:_uri)?)?|code|github|home-?page|url|module)"?"""
    r"""[ \t]*[:=,> ][ \t]*["']?([\w+:@./-]+/[\w.-]+)"""
)
# The folders in which a manifest is the package's own. The last is its top.
_METADATA_FOLDER = re.compile(r"[^/]+\.dist-info|META-INF/maven/.*|")


def exact_key(name: str) -> str:
    """Spell a name as `project_key` does, but so that node-readline is not readline."""
    name = re.sub(r"/v\d+$", "", name.lower())
    return re.sub(r"[\W_]", "", name if name.startswith("@") else re.split("[/:]", name)[-1])


@dataclass(frozen=True)
class Release:
    """A source, or a project that it vendors, or one of its folders."""

    source: "IndexedSource"
    inner: Vendored | None = None  # the project that it vendors
    folder: str = ""

    @property
    def about(self) -> SourceMetadata:
        return self.source.about

    @property
    def version(self) -> str | None:
        return self.inner.version if self.inner else self.about.version

    def is_named(self, name: str) -> bool:
        """Whether this is its very name."""
        if self.inner:
            return exact_key(name) == exact_key(self.inner.name)
        return exact_key(name) in (exact_key(self.about.name), *self.about.names)

    def is_named_like(self, name: str) -> bool:
        """Whether this is its name, but for a prefix or suffix such as `python-`."""
        names = [project_key(self.inner.name)] if self.inner else self.about.names
        return project_key(name) in names

    @cached_property
    def origin(self) -> str | None:
        """The repository that its files were taken from."""
        metadata = self.about
        if metadata.kind == "git" and not self.inner:
            return repository_address(metadata.location)
        if metadata.kind == "folder" and not self.inner and not metadata.imported:
            return next(map(repository_address, remotes(Path(metadata.location))), None)
        return None

    @cached_property
    def homes(self) -> set[str]:
        """The addresses that its manifests give as its repository or home page."""
        found: set[str] = set()
        for file in self.source.notices():
            if not self.inner and _is_top_manifest(file.path):
                # Python's metadata goes on with the README, which links to other projects.
                text = file.read()
                fields = text.partition("\n\n")[0] if text.startswith("Metadata-") else text
                found.update(map(repository_address, _HOME.findall(fields)))
        return found

    @property
    def is_packaged(self) -> bool:
        """Whether its name is one that its authors gave it, and not just a file's or a folder's."""
        metadata = self.about
        if self.inner or metadata.kind == "package" or metadata.declared_licence:
            return True
        if metadata.kind == "folder" and metadata.version:  # only a manifest gives a folder one
            return True
        return any(_is_top_manifest(file.path) for file in self.source.notices())

    @cached_property
    def trees(self) -> list[CodeTree]:
        """Its code. A vendored folder may be the project's root, or a package that is in it."""
        folders = [self.inner.container, self.inner.folder] if self.inner else [self.folder]
        return [
            CodeTree(self._files, folder, lambda path: self._files[path].read())
            for folder in dict.fromkeys(folders)
        ]

    @cached_property
    def licence(self) -> str | None:
        """The licence that it states, as a whole or else for its first file."""
        from memlens.index.search.licensing import licence_of, licence_of_source  # slow to import

        unnamed = None, "", UNKNOWN, CONFLICTING
        stated = None if self.inner else licence_of_source(self.source)
        if stated in unnamed and (first := next(iter(self.trees[-1].paths.values()), None)):
            stated = licence_of(self._files[first], 1, 1).expression
        return None if stated in unnamed else stated

    @cached_property
    def _files(self) -> dict[str, "File"]:
        files = self.source.files(self.inner.folder if self.inner else self.folder)
        code = (f for f in files if not f.row)  # a folder may hold training data too
        return {f.path: f for f in code if not self.inner or vendored(f.path) in (None, self.inner)}


def package_in(source: "IndexedSource", folder: str) -> Vendored | None:
    """Describe the package that a source has in a folder, if a manifest there names one."""
    for file in source.files(folder):
        name = file.path.removeprefix(folder)
        if "/" not in name and is_manifest(name):
            manifest = read_manifest(name, file.read().encode())
            if manifest.name:
                return Vendored(manifest.name, manifest.version, folder, folder)
    return None


def _is_top_manifest(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return is_manifest(name) and bool(_METADATA_FOLDER.fullmatch(folder))
