"""The project that an indexed source is a release of, by its own name, version and package URL.

Debian renames what it packages, and a git URL is no package URL. For a Debian source, the project's
own manifest says best what it is called, then the shipped lists, and then Debian's name. This is
worked out when a finding is made, so an index need not be built again for it.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from packageurl import PackageURL

from memlens.packages.debian_names import (
    plain_name,
    registry_of,
    upstream_commit,
    upstream_release,
    without_revision,
)
from memlens.packages.forges import forge_purl
from memlens.packages.own_names import Manifests, kind_of, own_purl
from memlens.packages.package import SourceMetadata
from memlens.packages.popular import popular_packages
from memlens.packages.starter import starter_projects
from memlens.source.manifests import project_key

# Languages' own libraries: Debian's name, what the project is called, and its package URL.
_RUNTIMES = (
    (r"golang-1\.\d+", "Go standard library", PackageURL("golang", None, "stdlib")),
    (r"python[23]\.\d+", "cpython", PackageURL("github", "python", "cpython")),
    (r"rustc", "rust", PackageURL("github", "rust-lang", "rust")),
)


class Upstream(NamedTuple):
    """How a project calls one of its releases."""

    name: str
    version: str | None
    purl: str | None


def is_from_debian(metadata: SourceMetadata) -> bool:
    return (metadata.purl or "").startswith("pkg:deb/")


def upstream_of(
    metadata: SourceMetadata, path: str = "", manifests: Manifests | None = None
) -> Upstream:
    """Name the project that has the file at `path`. One source may hold several Java libraries."""
    if metadata.kind == "git" and (repository := forge_purl(metadata.location)):
        purl = repository._replace(version=metadata.version).to_string()
        return Upstream(metadata.name, metadata.version, purl)
    if not is_from_debian(metadata):
        return Upstream(metadata.name, metadata.version, metadata.purl)
    for pattern, name, runtime in _RUNTIMES:
        if re.fullmatch(pattern, metadata.name):
            return _release(runtime, metadata)._replace(name=name)
    return _release(next(filter(None, _guesses(metadata, path, manifests))), metadata)


def listed_upstream(package: str) -> PackageURL | None:
    """Give what the shipped lists say that a Debian source package is."""
    upstream = _listed().get(package, _Listed("", "")).upstream
    return PackageURL.from_string(upstream) if upstream else None


def _guesses(
    metadata: SourceMetadata, path: str, manifests: Manifests | None
) -> Iterator[PackageURL | None]:
    """Give each witness's word on a Debian source, the most trusted first."""
    listed, (kind, bare_name) = listed_upstream(metadata.name), registry_of(metadata.name)
    if manifests and kind != "generic":
        yield own_purl(kind, path, manifests)
    elif manifests:
        # A C library may have a manifest for its bindings or its website, under another name.
        own = own_purl(kind_of(path), path, manifests)
        if own and (own.type == "maven" or project_key(own.name) in project_key(bare_name)):
            yield own
    yield listed
    if kind == "cargo":
        yield PackageURL(kind, None, bare_name)
    if match := re.fullmatch(r"golang-github-([^-]+)-([^-]+)", metadata.name):
        yield PackageURL("github", match[1], match[2])
    yield PackageURL("generic", None, plain_name(bare_name, _packaged_version(metadata)))


def _release(project: PackageURL, metadata: SourceMetadata) -> Upstream:
    purl = at_version(project, _packaged_version(metadata))
    has_scope = purl.namespace and purl.type in ("npm", "golang", "composer")
    name = f"{purl.namespace}/{purl.name}" if has_scope else purl.name
    return Upstream(name, purl.version, purl.to_string())


def at_version(project: PackageURL, packaged: str) -> PackageURL:
    """Give a project the release or the commit that Debian's version stands for, if it says."""
    version = upstream_release(packaged)
    if version and project.type == "golang" and project.name != "stdlib":
        version = f"v{version}"
    return project._replace(version=version or upstream_commit(packaged))


def _packaged_version(metadata: SourceMetadata) -> str:
    """The lists' versions have no revision, so a hyphen in one is the project's own."""
    version, listed = metadata.version or "", _listed().get(metadata.name)
    return version if listed and listed.version == version else without_revision(version)


class _Listed(NamedTuple):
    """A Debian source's version in a shipped list, and its upstream's package URL if known."""

    version: str
    upstream: str


@cache
def _listed() -> dict[str, _Listed]:
    """Read the lists' Debian sources, by name. Parsing each as a package URL would be slow."""
    rows = [(row.source, row.upstream) for row in starter_projects()]
    rows += [(row.source, row.upstream) for row in popular_packages()]
    found = ((re.match(r"pkg:deb/debian/([^@]+)@([^?#]+)", source), up) for source, up in rows)
    return {unquote(m[1]): _Listed(unquote(m[2]), upstream) for m, upstream in found if m}
