"""Telling a project's own code, and its releases, from other people's.

A like name only makes a source a candidate. It is a release of the project on one of these:

- It was taken from the project's repository, or its manifest gives that as its home.
- Its version is a commit of the project, or a tag at which the project had its files.
- Its files stand in the project at the same paths, as a large part of both, and the two do not
  state different licences.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memlens.base.errors import Unscorable
from memlens.detectors.copies.overlap import CodeTree, overlap
from memlens.detectors.copies.releases import Release, exact_key, package_in
from memlens.detectors.copies.repository import Repository
from memlens.detectors.licensing import declared_names, licence_in
from memlens.source.decoding import read_source
from memlens.source.discovery import discover
from memlens.source.manifests import is_manifest
from memlens.source.vendoring import Vendored, split_version, vendored
from memlens.syntax.languages import is_source

if TYPE_CHECKING:
    from memlens.index.store.store import File

# A monorepo says that it is one with one of these files, or with the field in one of the manifests.
_WORKSPACE_FILES = "pnpm-workspace.yaml", "lerna.json", "go.work"
_WORKSPACE_MANIFESTS = "package.json", "Cargo.toml", "pyproject.toml", "pom.xml"
_WORKSPACE_FIELD = re.compile(r'"workspaces"\s*:|^\[(?:tool\.uv\.)?workspace\]|<modules>', re.M)


class _Package(NamedTuple):
    """A folder of the project that is released under a name."""

    folder: str  # from the root, with a closing slash; empty for the root
    name: str
    is_declared: bool = True  # by a manifest, and not by the repository's name


class Project:
    """The project at a root folder. `own_sources` are the user's word on what else is its own."""

    def __init__(self, root: Path | None, own_sources: Sequence[str] = ()) -> None:
        self._root, self._own_sources = root, set(own_sources)
        self._checkout = cache(_Checkout)

    def owns(self, file: "File", audited: Path | None, folders: Sequence[Path]) -> bool:
        """Say whether an indexed file is the project's own, for a match with the `audited` one.

        Without a root, the audited `folders` are the project, if any are given.
        """
        metadata, top = file.about, Path(file.about.location)
        inner = vendored(file.path)
        if self._own_sources and not self._own_sources.isdisjoint(_names_of(file)):
            return True
        if metadata.kind == "folder" and audited and audited.is_relative_to(top):
            # A folder of several projects was indexed, or else this one.
            roots = [self._root] if self._root else folders or [top]
            root = next(filter((top / file.path).is_relative_to, roots), None)
            if root is None or not metadata.imported:
                return root is not None
            # The path is another machine's, so it counts for no more than a name.
            root = root if root.is_relative_to(top) else top
            folder = "" if root == top else root.relative_to(top).as_posix() + "/"
            if self._checkout(root).folder_released_as(Release(file.source, None, folder)) == "":
                return True
        if not self._root or metadata.kind == "training data":
            return False
        place = audited.relative_to(self._root).as_posix() if audited else ""
        checkout = self._checkout(self._root)
        released = checkout.folder_released_as(Release(file.source, inner))
        if released is None and not inner and (carried := checkout.carried_with(file)):
            released = checkout.folder_released_as(Release(file.source, carried))
        return released is not None and place.startswith(released)


def _names_of(file: "File") -> list[str]:
    """List what `own_sources` may call a file's project: the index's name, or a finding's."""
    from memlens.index.search.naming import project_of  # slow to import

    if inner := vendored(file.path):
        return [inner.name]
    projects = file.about, project_of(file)
    return [name for p in projects for name in (p.name, f"{p.name}@{p.version}")]


class _Checkout:
    """A project's files and history, weighed against indexed sources."""

    def __init__(self, root: Path) -> None:
        self._root, self._repository = root, Repository(root)
        self.folder_released_as = cache(self._folder_released_as)
        self._package_in = cache(package_in)

    @cached_property
    def licence(self) -> str | None:
        return licence_in(self._root)

    def carried_with(self, file: "File") -> Vendored | None:
        """Find a folder above an indexed file that has this project's name, in a manifest too."""
        folders = file.path.split("/")[:-1]
        for depth, folder in enumerate(folders, start=1):
            if exact_key(split_version(folder)[0]) in self._names:
                return self._package_in(file.source, "/".join(folders[:depth]) + "/")
        return None

    @cached_property
    def _names(self) -> set[str]:
        names = *declared_names(self._root), self._repository.address, self._root.name
        return {exact_key(name) for name in names if name}

    def _folder_released_as(self, release: Release) -> str | None:
        """Give the folder whose code this is a release of: empty for all of the project."""
        if release.origin and release.origin == self._repository.address:
            return ""
        is_revision = release.about.kind == "git" and not release.inner
        if is_revision and self._repository.has_commit(release.version or ""):
            return ""
        for package in self._packages_named_like(release):
            if self._is_home_of(release) or self._has_tagged(package, release):
                return ""
            if not self._has_files_of(package, release):
                continue
            if not package.folder:
                return ""
            # A library that was dropped in with its manifest looks much like a monorepo's package.
            if self._is_of_another_repository(release):
                continue
            if self._declares_workspace and _may_be_one_licence(self.licence, release.licence):
                return ""
            if not declared_names(self._root) and self.licence == release.licence:
                return package.folder
        return None

    def _packages_named_like(self, release: Release) -> Iterator[_Package]:
        yield from (p for p in self._packages if release.is_named_like(p.name))
        metadata = release.about
        if metadata.imported and Path(metadata.location, release.folder) == self._root:
            yield _Package("", metadata.name, is_declared=False)

    def _is_home_of(self, release: Release) -> bool:
        """Whether a manifest of the release gives this repository as its home."""
        address = self._repository.address
        return bool(address) and any(f"{home}/".startswith(f"{address}/") for home in release.homes)

    def _is_of_another_repository(self, release: Release) -> bool:
        """Whether its home is elsewhere. A fork has another address, but keeps the name."""
        address, homes = self._repository.address, release.homes
        if not address or not homes:
            return False
        return not any(exact_key(address) in map(exact_key, home.split("/")) for home in homes)

    def _has_tagged(self, package: _Package, release: Release) -> bool:
        """Whether a tag of its version has its files, however far the project has moved on."""
        # A binding's tags often follow its library's versions.
        if package.is_declared and not release.is_named(package.name):
            return False
        tag = release.version and self._repository.tag_of(release.version)
        if not tag or (package.folder and not self._declares_workspace):
            return False
        read = partial(self._repository.text_at, tag)
        tagged = CodeTree(self._repository.files_at(tag), package.folder, read)
        is_same_code = any(
            overlap(tree, tagged).is_large and overlap(tagged, tree).has_much_code
            for tree in release.trees
        )
        is_same_package = package.is_declared and release.is_packaged
        return is_same_code and (is_same_package or self._may_share_licence(package, release))

    def _has_files_of(self, package: _Package, release: Release) -> bool:
        """Whether the two are largely the same files, under licences that allow them to be one."""
        if not release.is_named(package.name):
            return False
        ours = CodeTree(self._files, package.folder, partial(_text_of, self._root))
        for tree in release.trees:
            of_release, of_project = overlap(tree, ours), overlap(ours, tree)
            if of_release.is_large and of_project.is_large:
                # A package's release would have its manifest too.
                if package.is_declared and not release.is_packaged:
                    return self._has_licence_of(package, release)
                return self._may_share_licence(package, release)
            # If one of the two has grown since, the files say less, and the rest must say more.
            has_grown = of_release.is_large and (
                of_project.has_much_code or of_release.similar_files > 1
            )
            has_shrunk = of_project.is_large and of_project.similar_files > 1
            if (has_grown or has_shrunk) and package.is_declared and release.is_packaged:
                return self._has_licence_of(package, release)
        return False

    def _may_share_licence(self, package: _Package, release: Release) -> bool:
        return _may_be_one_licence(self._licence_of(package), release.licence)

    def _has_licence_of(self, package: _Package, release: Release) -> bool:
        """Both state one licence, or else the package states none and risks little."""
        from memlens.licences.obligations import is_permissive  # slow to import

        if licence := self._licence_of(package):
            return bool(release.licence) and _may_be_one_licence(licence, release.licence)
        return release.licence is None or is_permissive(release.licence)

    def _licence_of(self, package: _Package) -> str | None:
        if package.folder:
            return licence_in(self._root / package.folder) or self.licence
        return self.licence

    @cached_property
    def _files(self) -> list[str]:
        if listed := self._repository.files():
            return listed
        found = discover([self._root], lambda path: is_source(path) or is_manifest(path.name))
        return [p.relative_to(self._root).as_posix() for p in found if isinstance(p, Path)]

    @cached_property
    def _packages(self) -> list[_Package]:
        packages = [_Package("", name) for name in declared_names(self._root)]
        if not packages and self._repository.address:
            packages.append(_Package("", self._repository.address, is_declared=False))
        folders = set()
        for path in self._files:
            folder, _, name = path.rpartition("/")
            if folder and is_manifest(name) and not vendored(path):
                folders.add(folder)
        for folder in sorted(folders):
            packages += (_Package(f"{folder}/", n) for n in declared_names(self._root / folder))
        return packages

    @cached_property
    def _declares_workspace(self) -> bool:
        if any(os.path.exists(self._root / name) for name in _WORKSPACE_FILES):
            return True
        return any(_WORKSPACE_FIELD.search(_text_of(self._root, n)) for n in _WORKSPACE_MANIFESTS)


def _text_of(root: Path, path: str) -> str:
    with suppress(Unscorable):
        return read_source(root / path)
    return ""


def _may_be_one_licence(first: str | None, second: str | None) -> bool:
    """Whether two expressions name a licence in common, or either is not stated."""
    from memlens.licences.expressions import licences_in, without_variant  # slow to import

    if not first or not second:
        return True
    ours, theirs = (set(map(without_variant, licences_in(e))) for e in (first, second))
    return not ours.isdisjoint(theirs)
