"""From a package URL to a downloaded archive. No package's code or build script is run."""

import configparser
import hashlib
import os
import re
import sys
from pathlib import Path
from typing import cast
from urllib.parse import unquote, urljoin, urlsplit

import httpx2
from packageurl import PackageURL
from packageurl.contrib.purl2url import get_download_url
from packaging.requirements import InvalidRequirement
from unearth import PackageFinder
from unearth.errors import URLError
from unearth.fetchers import Fetcher, PyPIClient

from memlens.base.errors import MemlensError

TYPES = ("pypi", "npm", "deb", "cargo", "golang", "maven", "gem", "nuget")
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
    if not purl.version and purl.type not in ("pypi", "npm"):
        raise MemlensError("It needs a version, after an @.")
    return purl


def download_package(purl: PackageURL, folder: Path) -> tuple[PackageURL, Path]:
    """Give the package's URL with its version, and its archive."""
    qualifiers = dict(purl.qualifiers) if isinstance(purl.qualifiers, dict) else {}
    with _client() as client:
        try:
            find = {"pypi": _pypi, "npm": _npm, "deb": _debian}.get(purl.type, _other)
            version, url = find(purl, qualifiers, client)
        except (*_FAILURES, ValueError, KeyError) as error:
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
    return f"{str(error).rstrip('.') or type(error).__name__}."


def _pypi(purl: PackageURL, given: dict[str, str], client: PyPIClient) -> tuple[str, str]:
    index = given.get("repository_url") or os.environ.get("PIP_INDEX_URL") or _pips_index()
    finder = PackageFinder(
        cast(Fetcher, client), index_urls=[index] if index else [], ignore_compatibility=True
    )
    wanted = f"{purl.name}=={purl.version}" if purl.version else purl.name
    found = list(finder.find_matches(wanted))
    if not found:
        raise MemlensError("The package index has no such release, or cannot be reached.")
    release = [package for package in found if package.version == found[0].version]
    # Only a source distribution has the C files and the tests.
    best = min(release, key=lambda p: (p.link.filename != given.get("file_name"), p.link.is_wheel))
    return best.version or "", best.link.url_without_fragment


def _pips_index() -> str | None:
    name, settings = "pip.ini" if os.name == "nt" else "pip.conf", configparser.RawConfigParser()
    folders = Path("/etc"), Path.home() / ".pip", Path.home() / ".config/pip", Path(sys.prefix)
    files = [folder / name for folder in (*folders, Path(os.environ.get("APPDATA", "/"), "pip"))]
    settings.read([*files, os.environ.get("PIP_CONFIG_FILE", "")], "utf-8-sig")
    return settings.get("global", "index-url", fallback=None)


def _npm(purl: PackageURL, given: dict[str, str], client: PyPIClient) -> tuple[str, str]:
    name = f"{purl.namespace}/{purl.name}" if purl.namespace else purl.name
    registry = given.get("repository_url") or _npms_registry(purl.namespace)
    registry = (registry or urljoin(_default_url(purl._replace(version="0")), "/")).rstrip("/")
    version = purl.version
    if not version:
        listing = client.get(f"{registry}/{name.replace('/', '%2f')}").raise_for_status().json()
        version = str(listing["dist-tags"]["latest"])
    return version, f"{registry}/{name}/-/{purl.name}-{version}.tgz"


def _npms_registry(scope: str | None) -> str | None:
    """Only the user's own settings count. A project's .npmrc must not choose a host."""
    variables = {name.lower(): value for name, value in os.environ.items()}
    file = Path(variables.get("npm_config_userconfig") or Path.home() / ".npmrc")
    text = file.read_text("utf-8-sig", "replace") if file.is_file() else ""
    settings = dict(re.findall(r"^(\S*registry) *= *(\S+)", text, re.MULTILINE))
    general = variables.get("npm_config_registry") or settings.get("registry")
    return settings.get(f"{scope}:registry") or general


def _debian(purl: PackageURL, given: dict[str, str], client: PyPIClient) -> tuple[str, str]:
    """Find the upstream archive of a source package."""
    if purl.namespace not in ("debian", "ubuntu"):
        raise MemlensError("It needs a distribution, as in pkg:deb/debian/zlib@1.2.13.dfsg-1.")
    url = _default_url(purl._replace(qualifiers=given | {"arch": "source"}))
    url = re.sub(r"/l/(lib.)([^/]*/[^/]+)$", r"/\1/\1\2", url)  # the pool splits up "lib"
    name = given.get("file_name")
    if not name:
        listed = re.findall(
            r"^ \w+ \d+ (\S+\.tar\.\w+)$", client.get(url).raise_for_status().text, re.M
        )
        upstream = (file for file in listed if ".debian." not in file and ".orig-" not in file)
        if not (name := next(upstream, None)):
            raise MemlensError("Its description names no archive.")
    return purl.version or "", f"{url.rpartition('/')[0]}/{name}"


def _other(purl: PackageURL, given: dict[str, str], _client: PyPIClient) -> tuple[str, str]:
    if purl.type == "maven":
        return purl.version or "", _default_url(
            purl._replace(qualifiers={"classifier": "sources"} | given)
        )
    url, registry = _default_url(purl), given.get("repository_url")
    if purl.type == "golang" and not registry:
        proxies = re.split("[,|]", os.environ.get("GOPROXY", ""))
        registry = next((proxy for proxy in proxies if "://" in proxy), None)
    return purl.version or "", registry.rstrip("/") + urlsplit(url).path if registry else url


def _default_url(purl: PackageURL) -> str:
    if not (url := get_download_url(purl.to_string())):  # type: ignore[no-untyped-call]
        raise MemlensError("It lacks a part, such as a Maven package's group.")
    return unquote(url)
