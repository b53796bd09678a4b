"""From a package URL to a downloaded archive. No package's code or build script is run."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, cast
from urllib.parse import unquote, urlsplit

import httpx2
import stamina
from packageurl import PackageURL
from packageurl.contrib.purl2url import get_download_url
from unearth import Link, PackageFinder
from unearth.fetchers import Fetcher

from memlens.base.errors import MemlensError
from memlens.packages import checksums, debian
from memlens.packages.client import ATTEMPTS, BROKEN_OFF, FAILURES, RegistryClient, cause_of
from memlens.packages.ecosystems import (
    USER_REGISTRIES,
    cargo,
    gem,
    golang,
    maven,
    npm_settings,
    nuget,
    pip_settings,
)
from memlens.packages.ecosystems.common import BAD_SETTINGS, public_registry, without_login

TYPES = ("pypi", "npm", "deb", "cargo", "golang", "maven", "gem", "nuget")
TYPES_WITH_LATEST = ("pypi", "npm")  # for which a package URL needs no version
MAX_DOWNLOAD_BYTES = 1_000_000_000
# Where an index gives no hashes, so many of a release's files are tried for a lock file's checksum.
_MAX_FILES_TRIED = 4


def parse(text: str) -> PackageURL:
    try:
        purl = PackageURL.from_string(text)
    except ValueError as error:
        raise MemlensError(f"It is not a package URL like pkg:pypi/six@1.16.0: {error}") from None
    if purl.type not in TYPES:
        raise MemlensError(f"A package URL's type must be one of {', '.join(TYPES)}.")
    if not purl.version and purl.type not in TYPES_WITH_LATEST:
        raise MemlensError("It needs a version, after an @.")
    return purl


def user_registries(kind: str) -> list[str]:
    """Give the registries that the user's own settings name for a type of package."""
    try:
        return USER_REGISTRIES[kind]()
    except BAD_SETTINGS as error:
        raise MemlensError(f"Cannot read your settings for {kind}: {cause_of(error)}") from error


def qualifiers_of(purl: PackageURL) -> dict[str, str]:
    return dict(purl.qualifiers) if isinstance(purl.qualifiers, dict) else {}


def download_package(purl: PackageURL, folder: Path) -> tuple[PackageURL, Path]:
    """Give the package's URL with its version, and its archive."""
    if purl.type == "deb":
        return purl, _download_from_debian(purl, folder)
    qualifiers = qualifiers_of(purl)
    with RegistryClient() as client:
        try:
            version, *urls = _FINDERS[purl.type](purl, qualifiers, client)
        except (*FAILURES, *BAD_SETTINGS) as error:
            raise MemlensError(f"Cannot find it: {cause_of(error)}") from error

    def archive_at(url: str) -> tuple[PackageURL, Path]:
        # A jar or a gem has no top folder, and its name says so.
        suffix = {"gem": ".gem", "maven": ".jar"}.get(purl.type, Path(urlsplit(url).path).suffix)
        return purl._replace(version=version), download(url, folder, suffix, _expected(qualifiers))

    for url in urls[:-1]:
        with suppress(checksums.Mismatch):
            return archive_at(url)
    return archive_at(urls[-1])


def _download_from_debian(purl: PackageURL, folder: Path) -> Path:
    """If Debian has it nowhere, the project's own registry may have the same bytes."""

    def save(url: str, name: str, checksum: str) -> Path:
        return download(url, folder, Path(name).suffix, _expected({"checksum": checksum}))

    try:
        with RegistryClient() as client:
            return debian.download_archive(purl, qualifiers_of(purl), client, save)
    except MemlensError:
        for crate in debian.same_crates(purl, qualifiers_of(purl)):
            with suppress(MemlensError):
                return download_package(crate, folder)[1]
        raise


def _expected(qualifiers: dict[str, str]) -> tuple[str, ...]:
    return checksums.from_hex(*qualifiers.get("checksum", "").split(","))


def download(url: str, folder: Path, suffix: str, expected: Collection[str] = ()) -> Path:
    """Download a file, unless the folder has it already. It must match a checksum, if any."""
    target = folder / (hashlib.sha256(url.encode()).hexdigest()[:24] + suffix)
    if not target.exists():
        draft = target.with_suffix(".part")
        try:
            _save(url, draft)
            checksums.verify(draft, expected)
            draft.replace(target)
        except (*FAILURES, _CutShort) as error:
            raise MemlensError(f"Cannot download it: {cause_of(error)}") from error
        finally:
            draft.unlink(missing_ok=True)
    return target


class _CutShort(Exception):
    """A download broke off after it had begun. The client itself retries what comes before."""


@stamina.retry(on=_CutShort, attempts=ATTEMPTS, timeout=None, wait_jitter=0.5)
def _save(url: str, path: Path) -> None:
    with RegistryClient() as client, client.stream("GET", url) as response, path.open("wb") as file:
        response.raise_for_status()
        announced = int(response.headers.get("content-length", 0))
        try:
            for chunk in response.iter_bytes():
                if max(announced, file.tell()) > MAX_DOWNLOAD_BYTES:
                    raise MemlensError(f"It is past the limit of {MAX_DOWNLOAD_BYTES / 1e9:g} GB.")
                file.write(chunk)
        except BROKEN_OFF as error:
            raise _CutShort(str(error)) from error


def python_finders(given: dict[str, str], client: RegistryClient) -> Iterator[PackageFinder]:
    """Give one for each index, in the order to ask them."""
    if "repository_url" in given:
        indexes = [given["repository_url"]]
    else:  # the client logs in, and the finder would log a part of a login
        indexes = [*map(without_login, pip_settings.user_registries())]
    for index in indexes:
        yield PackageFinder(cast(Fetcher, client), index_urls=[index], ignore_compatibility=True)


def _pypi(purl: PackageURL, given: dict[str, str], client: RegistryClient) -> tuple[str, ...]:
    wanted = f"{purl.name}=={purl.version}" if purl.version else purl.name
    matches = (list(finder.find_matches(wanted)) for finder in python_finders(given, client))
    if not (found := next(filter(None, matches), None)):
        raise MemlensError("The package index has no such release, or cannot be reached.")
    expected = set(_expected(given))

    def rank(link: Link) -> tuple[bool, bool, bool]:
        stated = {f"{name}:{hashes[0]}" for name, hashes in (link.hash_option or {}).items()}
        # Only a source distribution has the C files and the tests.
        return link.filename != given.get("file_name"), not stated & expected, link.is_wheel

    links = sorted((p.link for p in found if p.version == found[0].version), key=rank)
    is_known = "file_name" in given or links[0].hash_option or not expected
    urls = [link.url_without_fragment for link in links[: 1 if is_known else _MAX_FILES_TRIED]]
    return found[0].version or "", *urls


def _npm_place(purl: PackageURL, given: dict[str, str]) -> tuple[str, str]:
    """Give the registry to ask, and the package's whole name."""
    registry = given.get("repository_url") or npm_settings.user_registry(purl.namespace)
    name = f"{purl.namespace}/{purl.name}" if purl.namespace else purl.name
    return (registry or public_registry("npm")).rstrip("/"), name


def npm_listing(purl: PackageURL, given: dict[str, str], client: RegistryClient) -> Any:
    """Give what the registry says of a package's versions and tags."""
    registry, name = _npm_place(purl, given)
    short_form = {"accept": "application/vnd.npm.install-v1+json, application/json; q=0.8, */*"}
    answer = client.get(f"{registry}/{name.replace('/', '%2f')}", headers=short_form)
    return answer.raise_for_status().json()


def _npm(purl: PackageURL, given: dict[str, str], client: RegistryClient) -> tuple[str, str]:
    registry, name = _npm_place(purl, given)
    version = purl.version or str(npm_listing(purl, given, client)["dist-tags"]["latest"])
    return version, f"{registry}/{name}/-/{purl.name}-{version}.tgz"


def _maven(purl: PackageURL, given: dict[str, str], client: RegistryClient) -> tuple[str, str]:
    def url_at(registry: str | None) -> str:
        place = {"repository_url": registry.rstrip("/")} if registry else {}
        return _default_url(purl._replace(qualifiers={"classifier": "sources"} | given | place))

    registry = given.get("repository_url") or maven.user_mirror()
    for repository in () if registry else maven.user_repositories():
        # A private library may have no sources, but it has a POM.
        folder = url_at(repository).rpartition("/")[0]
        answer = client.head(f"{folder}/{purl.name}-{purl.version}.pom")
        if answer.status_code != httpx2.codes.NOT_FOUND:
            return purl.version or "", url_at(repository)
    return purl.version or "", url_at(registry)


def _golang(purl: PackageURL, given: dict[str, str], _client: RegistryClient) -> tuple[str, str]:
    module = f"{purl.namespace}/{purl.name}" if purl.namespace else purl.name
    if "repository_url" not in given and (setting := golang.forbidding_setting(module)):
        raise MemlensError(f"{setting} keeps it from the module proxy. Add its git URL instead.")
    return _at(given.get("repository_url") or golang.user_proxy(), purl)


def _cargo(purl: PackageURL, given: dict[str, str], client: RegistryClient) -> tuple[str, str]:
    registry = given.get("repository_url") or cargo.user_mirror() or ""
    name, version = purl.name, purl.version or ""
    if not registry.startswith(cargo.SPARSE):
        return _at(registry, purl)
    settings = client.get(f"{registry.removeprefix(cargo.SPARSE).rstrip('/')}/config.json")
    template = settings.raise_for_status().json()["dl"]
    if "{" not in template:
        template = template.rstrip("/") + "/{crate}/{version}/download"
    prefix = cargo.prefix(name)
    markers = {"crate": name, "version": version, "prefix": prefix, "lowerprefix": prefix.lower()}
    markers["sha256-checksum"] = given.get("checksum", "").partition("sha256:")[2][:64]
    return version, re.sub(r"\{([\w-]+)\}", lambda marker: markers[marker[1]], template)


def _gem(purl: PackageURL, given: dict[str, str], _client: RegistryClient) -> tuple[str, str]:
    registry = given.get("repository_url", "")
    if registry not in map(without_login, gem.user_registries()):
        return _at(registry, purl)
    return purl.version or "", f"{registry.rstrip('/')}/gems/{purl.name}-{purl.version}.gem"


def _nuget(purl: PackageURL, given: dict[str, str], client: RegistryClient) -> tuple[str, str]:
    registry = given.get("repository_url", "")
    if not registry.endswith("/index.json"):
        return _at(registry, purl)
    version = nuget.normalized(purl.version or "")
    path = f"{purl.name}/{version}/{purl.name}.{version}.nupkg".lower()
    return purl.version or "", f"{nuget_files(registry, client)}/{path}"


def nuget_files(feed: str, client: RegistryClient) -> str:
    """Give the address under which a feed keeps its packages."""
    resources = client.get(feed).raise_for_status().json()["resources"]
    addresses = {entry["@type"]: entry["@id"] for entry in resources}
    return str(addresses["PackageBaseAddress/3.0.0"]).rstrip("/")


def _at(registry: str, purl: PackageURL) -> tuple[str, str]:
    """Find a package at a registry that is laid out like the public one, or else at that."""
    url = _default_url(purl)
    return purl.version or "", registry.rstrip("/") + urlsplit(url).path if registry else url


def _default_url(purl: PackageURL) -> str:
    if not (url := get_download_url(purl.to_string())):  # type: ignore[no-untyped-call]
        raise MemlensError("It lacks a part, such as a Maven package's group.")
    return unquote(url)


# Each gives a package's version, and then its archive's URL, or several to try in turn.
_FINDERS: dict[str, Callable[[PackageURL, dict[str, str], RegistryClient], tuple[str, ...]]] = {
    "pypi": _pypi,
    "npm": _npm,
    "cargo": _cargo,
    "golang": _golang,
    "maven": _maven,
    "gem": _gem,
    "nuget": _nuget,
}
