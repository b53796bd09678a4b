"""What every package manager's reader gives, and how registries are told apart."""

import configparser
import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from xml.etree import ElementTree

import yaml
from packageurl.contrib.purl2url import get_download_url
from packageurl.contrib.url2purl import purl_router
from unearth import PackageFinder

from memlens.source.decoding import read_source
from memlens.source.discovery import repository_root

# Where a dependency comes from, if not from a registry. Each follows "comes from".
LOCAL = "a folder or a workspace"
REMOTE = "a repository or a URL"
# Stands for a registry that has no address, and so is none of the user's.
UNNAMED_REGISTRY = "unnamed"
BAD_SETTINGS = (configparser.Error, yaml.YAMLError, ElementTree.ParseError, ValueError, LookupError)
_MAX_FILE_BYTES = 50_000_000


@dataclass(frozen=True)
class Dependency:
    """One mention of a package in one of a project's files."""

    name: str
    version: str | None = None
    # Those that the project would ask for it. With none, the user's settings decide.
    registries: tuple[str, ...] = ()
    origin: str | None = None  # what it comes from instead of a registry
    is_locked: bool = False  # the package manager itself found it in a registry
    range: str | None = None  # of versions, if it has no one version
    checksums: tuple[str, ...] = ()  # of its archive, or of each of its archives
    obstacle: str | None = None  # any other reason not to fetch it, in words that follow "it"


@dataclass(frozen=True)
class Member:
    """A package that the project itself defines, and that its other files may name."""

    name: str


@dataclass(frozen=True)
class Unread:
    """Says that a file, or a part of it, was not read."""

    reason: str


class Login(NamedTuple):
    """What the user's settings log in to a registry with."""

    url: str
    user: str
    password: str


Mentions = Iterator[Dependency | Member | Unread]


def text_of(file: Path) -> str:
    return read_source(file, _MAX_FILE_BYTES)


def toml_of(file: Path) -> dict[str, Any]:
    return tomllib.loads(text_of(file))


def xml_of(file: Path) -> ElementTree.Element:
    return ElementTree.fromstring(text_of(file).lstrip())


def yaml_of(file: Path) -> dict[str, Any]:
    """Every value stays a string. pnpm may put its lock in the last of several documents."""
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    documents = [document for document in yaml.load_all(text_of(file), loader) if document]
    return dict(documents[-1]) if documents else {}


def existing(*files: Path) -> list[Path]:
    return [file for file in files if file.is_file()]


def project_folders(file: Path) -> Iterator[Path]:
    """Give a file's folder and those above it, up to its repository's top or the user's home."""
    top = repository_root(file)
    for depth, folder in enumerate(Path(os.path.abspath(file)).parents):
        if depth and folder == Path.home():
            return
        yield folder
        if folder == top:
            return


def settings_near(file: Path, *names: str) -> list[Path]:
    """Find the project's files of settings that apply to a file, the nearest first."""
    return existing(*(folder / name for folder in project_folders(file) for name in names))


def origin_of(address: str) -> str:
    is_remote = "://" in address or re.match(r"git[+@:]|(?:github|gitlab|bitbucket|gist):", address)
    return REMOTE if is_remote and not address.startswith("file:") else LOCAL


def host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def without_login(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", url)


def is_within(url: str, registry: str) -> bool:
    """Whether a URL is a registry's, or one of its files'. Passwords do not count."""
    return _place(url).startswith(_place(registry))


def _place(url: str) -> str:
    place = re.sub(r"^[\w+]+://(?:[^/]*@)?", "", url.strip()).rstrip("/").removesuffix("/simple")
    return f"{place.lower()}/"


@cache
def public_registry(kind: str) -> str:
    """Give the address at which the libraries look for a type of package."""
    if kind == "pypi":
        return PackageFinder().sources[0]["url"]
    url = get_download_url(f"pkg:{kind}/group/name@1")  # type: ignore[no-untyped-call]
    return f"https://{host_of(url)}"


def is_public(kind: str, url: str) -> bool:
    """Whether a URL leads to the registry that is open to everyone, under any of its names."""
    host, public = host_of(url), host_of(public_registry(kind)).removeprefix("www.")
    if kind == "cargo" and url.endswith(f"/rust-lang/{public}-index"):
        return True
    if host in (public, f"www.{public}", f"api.{public}", f"index.{public}"):
        return True
    return host in _other_public_hosts(kind)


@cache
def _other_public_hosts(kind: str) -> set[str]:
    """packageurl knows them, such as the one in Yarn's lock files. Wildcards match no host here."""
    routes = purl_router.route_map.items()
    return {
        url.split("/")[2] for url, route in routes if kind in route.endpoint.__name__.split("_")
    }
