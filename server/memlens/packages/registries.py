"""From a package URL to a downloaded archive. No package's code or build script is run."""

import configparser
import hashlib
import re
from pathlib import Path
from typing import cast
from urllib.parse import unquote, urlsplit
from xml.etree.ElementTree import ParseError

import httpx2
import yaml
from packageurl import PackageURL
from packageurl.contrib.purl2url import get_download_url
from packaging.requirements import InvalidRequirement
from unearth import PackageFinder
from unearth.errors import URLError
from unearth.fetchers import Fetcher, PyPIClient

from memlens.base.errors import MemlensError
from memlens.packages import debian
from memlens.packages.ecosystems import cargo, gem, golang, maven, npm, nuget, pypi
from memlens.packages.ecosystems.common import public_registry
from memlens.source.secrets import masked

TYPES = ("pypi", "npm", "deb", "cargo", "golang", "maven", "gem", "nuget")
TYPES_WITH_LATEST = ("pypi", "npm")  # for which a package URL needs no version
BAD_SETTINGS = (configparser.Error, yaml.YAMLError, ParseError, ValueError, LookupError)
MAX_DOWNLOAD_BYTES = 1_000_000_000
_SECONDS, _TRIES = 60, 3
_FAILURES = (httpx2.HTTPError, httpx2.InvalidURL, URLError, InvalidRequirement, OSError)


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
    readers = {
        "pypi": pypi.user_registries,
        "npm": npm.user_registries,
        "cargo": cargo.user_registries,
        "gem": gem.user_registries,
        "maven": maven.user_registries,
        "nuget": nuget.user_registries,
    }
    try:
        return readers[kind]()
    except BAD_SETTINGS as error:
        raise MemlensError(f"Cannot read your settings for {kind}: {_cause(error)}") from error


def download_package(purl: PackageURL, folder: Path) -> tuple[PackageURL, Path]:
    """Give the package's URL with its version, and its archive."""
    qualifiers = dict(purl.qualifiers) if isinstance(purl.qualifiers, dict) else {}
    with _client() as client:
        try:
            version, url = _FINDERS[purl.type](purl, qualifiers, client)
        except (*_FAILURES, *BAD_SETTINGS) as error:
            raise MemlensError(f"Cannot find it: {_cause(error)}") from error
    checksum = qualifiers.get("checksum", "").partition("sha256:")[2][:64]
    # A jar or a gem has no top folder, and its name says so.
    suffix = {"gem": ".gem", "maven": ".jar"}.get(purl.type, Path(urlsplit(url).path).suffix)
    return purl._replace(version=version), download(url, folder, suffix, checksum)


def download(url: str, folder: Path, suffix: str, sha256: str = "") -> Path:
    """Download a file, unless the folder has it already."""
    target = folder / (hashlib.sha256(url.encode()).hexdigest()[:24] + suffix)
    draft = target.with_suffix(".part")
    for tries_left in reversed(range(0 if target.exists() else _TRIES)):
        try:
            digest = _save(url, draft)
        except _FAILURES as error:
            if tries_left and isinstance(error, httpx2.ReadError | httpx2.RemoteProtocolError):
                continue
            raise MemlensError(f"Cannot download it: {_cause(error)}") from error
        if sha256 and digest != sha256:
            raise MemlensError(f"Its SHA-256 is {digest}, and should be {sha256}.")
        draft.replace(target)
        break
    return target


def _save(url: str, path: Path) -> str:
    digest = hashlib.sha256()
    with _client() as client, client.stream("GET", url) as response, path.open("wb") as file:
        response.raise_for_status()
        announced = int(response.headers.get("content-length", 0))
        for chunk in response.iter_bytes():
            if max(announced, file.tell()) > MAX_DOWNLOAD_BYTES:
                raise MemlensError(f"It is past the limit of {MAX_DOWNLOAD_BYTES / 1e9:g} GB.")
            file.write(chunk)
            digest.update(chunk)
    return digest.hexdigest()


def _client() -> PyPIClient:
    return PyPIClient(timeout=_SECONDS, follow_redirects=True)


def _cause(error: Exception) -> str:
    """Leave out the URL, which may hold a password."""
    if isinstance(error, httpx2.HTTPStatusError):
        return f"{error.request.url.host} answered {error.response.status_code}."
    return f"{masked(str(error)).rstrip('.') or type(error).__name__}."


def _pypi(purl: PackageURL, given: dict[str, str], client: PyPIClient) -> tuple[str, str]:
    indexes = [given["repository_url"]] if "repository_url" in given else pypi.user_registries()
    wanted = f"{purl.name}=={purl.version}" if purl.version else purl.name
    found = []
    for index in indexes:
        finder = PackageFinder(cast(Fetcher, client), index_urls=[index], ignore_compatibility=True)
        if found := list(finder.find_matches(wanted)):
            break
    if not found:
        raise MemlensError("The package index has no such release, or cannot be reached.")
    release = [package for package in found if package.version == found[0].version]
    # Only a source distribution has the C files and the tests.
    best = min(release, key=lambda p: (p.link.filename != given.get("file_name"), p.link.is_wheel))
    return best.version or "", best.link.url_without_fragment


def _npm(purl: PackageURL, given: dict[str, str], client: PyPIClient) -> tuple[str, str]:
    name = f"{purl.namespace}/{purl.name}" if purl.namespace else purl.name
    registry = given.get("repository_url") or npm.user_registry(purl.namespace)
    registry = (registry or public_registry("npm")).rstrip("/")
    version = purl.version
    if not version:
        listing = client.get(f"{registry}/{name.replace('/', '%2f')}").raise_for_status().json()
        version = str(listing["dist-tags"]["latest"])
    return version, f"{registry}/{name}/-/{purl.name}-{version}.tgz"


def _maven(purl: PackageURL, given: dict[str, str], client: PyPIClient) -> tuple[str, str]:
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


def _golang(purl: PackageURL, given: dict[str, str], _client: PyPIClient) -> tuple[str, str]:
    module = f"{purl.namespace}/{purl.name}" if purl.namespace else purl.name
    if "repository_url" not in given and (setting := golang.forbidding_setting(module)):
        raise MemlensError(f"{setting} keeps it from the module proxy. Add its git URL instead.")
    return _at(given.get("repository_url") or golang.user_proxy(), purl)


def _cargo(purl: PackageURL, given: dict[str, str], client: PyPIClient) -> tuple[str, str]:
    registry, name, version = given.get("repository_url", ""), purl.name, purl.version or ""
    if not registry.startswith(cargo.SPARSE):
        return _at(registry, purl)
    settings = client.get(f"{registry.removeprefix(cargo.SPARSE).rstrip('/')}/config.json")
    template = settings.raise_for_status().json()["dl"]
    if "{" not in template:
        template = template.rstrip("/") + "/{crate}/{version}/download"
    prefix = {1: "1", 2: "2", 3: f"3/{name[0]}"}.get(len(name), f"{name[:2]}/{name[2:4]}")
    markers = {"crate": name, "version": version, "prefix": prefix, "lowerprefix": prefix.lower()}
    return version, re.sub(r"\{([\w-]+)\}", lambda marker: markers[marker[1]], template)


def _gem(purl: PackageURL, given: dict[str, str], _client: PyPIClient) -> tuple[str, str]:
    registry = given.get("repository_url", "")
    if registry not in gem.user_registries():
        return _at(registry, purl)
    return purl.version or "", f"{registry.rstrip('/')}/gems/{purl.name}-{purl.version}.gem"


def _nuget(purl: PackageURL, given: dict[str, str], client: PyPIClient) -> tuple[str, str]:
    registry = given.get("repository_url", "")
    if not registry.endswith("/index.json"):
        return _at(registry, purl)
    resources = client.get(registry).raise_for_status().json()["resources"]
    base = {entry["@type"]: entry["@id"] for entry in resources}["PackageBaseAddress/3.0.0"]
    path = f"{purl.name}/{purl.version}/{purl.name}.{purl.version}.nupkg".lower()
    return purl.version or "", f"{base.rstrip('/')}/{path}"


def _at(registry: str, purl: PackageURL) -> tuple[str, str]:
    """Find a package at a registry that is laid out like the public one, or else at that."""
    url = _default_url(purl)
    return purl.version or "", registry.rstrip("/") + urlsplit(url).path if registry else url


def _default_url(purl: PackageURL) -> str:
    if not (url := get_download_url(purl.to_string())):  # type: ignore[no-untyped-call]
        raise MemlensError("It lacks a part, such as a Maven package's group.")
    return unquote(url)


# Each gives a package's version, and its archive's URL.
_FINDERS = {
    "pypi": _pypi,
    "npm": _npm,
    "deb": debian.find_archive,
    "cargo": _cargo,
    "golang": _golang,
    "maven": _maven,
    "gem": _gem,
    "nuget": _nuget,
}
