"""A bill of materials, as the dependencies that it names.

Of a package URL only the type, name and version are kept. An address in the document is a sign
that a package is private, as one in a lock file is, and is never itself asked.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from packageurl import PackageURL

from memlens.base.wording import counted
from memlens.packages import checksums
from memlens.packages.bill_formats import Component, components_in
from memlens.packages.ecosystems import (
    USER_REGISTRIES,
    gradle,
    maven,
    npm,
    nuget,
    pip_settings,
    pypi_locks,
)
from memlens.packages.ecosystems.common import (
    LOCAL,
    REMOTE,
    Dependency,
    Member,
    Unread,
    is_public,
    origin_of,
    text_of,
)
from memlens.packages.registries import qualifiers_of

_Item = tuple[str, Dependency | Member | Unread]

_DISTRIBUTIONS = ("deb", "rpm", "apk", "alpm", "ebuild", "nix", "opkg", "bitnami")
_REPOSITORIES = ("github", "githubactions", "gitlab", "bitbucket")
# Only for these is a component's hash that of the archive that memlens fetches.
_TYPES_WITH_ARCHIVE_HASHES = ("npm", "cargo")
# Maven's tools give the place where a library is uploaded. These lead to the public repository.
_PUBLIC_UPLOADS = re.compile(
    r"https?://(?:(?:[\w.]+\.)?sonatype\.(?:org|com)|repository\.apache\.org)/"
)
_NO_ADDRESS = ("", "NOASSERTION", "NONE")
_NO_VERSION = ("", "noassertion", "unknown", "(devel)")


def read_bill(file: Path) -> Iterator[_Item] | None:
    """Give each item with its type of package, or None if the file is no bill of materials."""
    components = components_in(text_of(file))
    return None if components is None else _items(components, file)


def _items(components: list[Component], file: Path) -> Iterator[_Item]:
    found: list[tuple[str, Dependency]] = []
    files = 0
    for component in components:
        purl = _parsed(component.purl)
        if component.is_own:
            yield from [(purl.type, Member(_name(purl, component)))] if purl else []
        elif component.kind == "file" and not (purl and purl.type in USER_REGISTRIES):
            files += 1
        elif purl is None:
            name = " ".join(filter(None, (component.name or "(unnamed)", component.version)))
            yield "", Dependency(name, obstacle="has no usable package URL")
        elif obstacle := _why_not_fetched(purl):
            yield purl.type, Dependency(_name(purl, component), obstacle=obstacle)
        else:
            found.append((purl.type, _dependency(purl, component)))
    yield from _with_project_registries(found, file)
    if files:
        yield "", Unread(f"it lists {counted(files, 'file')}, and only packages are fetched")
    elif all(component.is_own for component in components):
        yield "", Unread("it lists no package but the project's own")


def _parsed(text: str) -> PackageURL | None:
    try:
        return PackageURL.from_string(text)
    except ValueError:
        return None


def _name(purl: PackageURL, component: Component) -> str:
    name = (":" if purl.type == "maven" else "/").join(filter(None, (purl.namespace, purl.name)))
    # Tools put a Go module's path in lower case, and some move its end to the subpath.
    spellings = (name.lower(), f"{name}/{purl.subpath}".lower())
    return component.name if purl.type == "golang" and component.name.lower() in spellings else name


def _why_not_fetched(purl: PackageURL) -> str | None:
    if purl.type in _DISTRIBUTIONS:
        return "is an operating system's binary package"
    if purl.type in _REPOSITORIES:
        return "is a repository or a workflow's action, which you can add by its git URL"
    if purl.type not in USER_REGISTRIES:
        return f"is a package of the type {purl.type}, which memlens cannot fetch"
    if purl.type == "golang" and not purl.namespace and "." not in purl.name:
        return "is a part of Go itself, or a module with no address"
    if purl.type == "maven" and not purl.namespace:
        return "has no usable package URL"
    return None


def _dependency(purl: PackageURL, component: Component) -> Dependency:
    name, given = _name(purl, component), qualifiers_of(purl)
    if component.is_private:
        return Dependency(name, origin=LOCAL)
    registries = []
    for address in (given.get("download_url", ""), *component.downloads):
        if purl.type == "maven" and _PUBLIC_UPLOADS.match(address):
            continue
        if address.startswith(("http://", "https://", "registry+", "sparse+")):
            registries.append(pypi_locks.registry_of(address) if purl.type == "pypi" else address)
        elif address not in _NO_ADDRESS:
            return Dependency(name, origin=origin_of(address))
    if named := given.get("repository_url"):
        registries.append(named if "://" in named else f"https://{named}")
    # Beside a registry's address, a repository is only where the package is developed.
    if "vcs_url" in given and not registries:
        return Dependency(name, origin=REMOTE)
    written = given.get("checksum", "").split(",") if purl.type != "maven" else []
    if purl.type in _TYPES_WITH_ARCHIVE_HASHES:
        written += component.checksums
    stated = checksums.from_hex(*(text.replace("-", "") for text in written))
    known = tuple(filter(checksums.is_well_formed, stated))
    return _versioned(Dependency(name, None, tuple(registries), checksums=known), purl, component)


def _versioned(dependency: Dependency, purl: PackageURL, component: Component) -> Dependency:
    version = (purl.version or component.version).strip()
    if version.lower() in _NO_VERSION:
        return replace(dependency, obstacle="has no version there")
    if version.endswith("-SNAPSHOT"):
        return replace(dependency, origin="a build that was never released")
    # A tool that reads manifests writes their ranges.
    if re.search(r"[<>=^~*|, ]", version):
        if purl.type in ("npm", "pypi", "cargo", "nuget"):
            return replace(dependency, range=version)
        return replace(dependency, obstacle="has no exact version there")
    is_bare_go = purl.type == "golang" and version[0].isdigit()
    return replace(dependency, version=f"v{version}" if is_bare_go else version)


def _with_project_registries(found: list[tuple[str, Dependency]], file: Path) -> Iterator[_Item]:
    """A package with no address may still be private: by its npm scope, or the files around."""
    scopes = {
        dependency.name.partition("/")[0]: dependency.registries
        for kind, dependency in found
        if kind == "npm" and not all(is_public(kind, url) for url in dependency.registries)
    }
    asked = {kind: _project_registries(kind, file) for kind in {kind for kind, _ in found}}
    for kind, dependency in found:
        of_scope = scopes.get(dependency.name.partition("/")[0]) if kind == "npm" else None
        registries = dependency.registries or of_scope or asked[kind](dependency.name)
        yield kind, replace(dependency, registries=registries)


def _project_registries(kind: str, file: Path) -> Callable[[str], tuple[str, ...]]:
    """Give what says which registries the project around a file would ask for a name."""
    if kind == "npm":
        return npm.Project(file).registries
    if kind == "nuget":
        return nuget.Project(file).registries
    for_all: tuple[str, ...] = ()
    if kind == "pypi":
        for_all = pip_settings.project_indexes(file)
    elif kind == "maven":
        for_all = maven.repositories(file) + gradle.repositories(file)
    return lambda _name: for_all
