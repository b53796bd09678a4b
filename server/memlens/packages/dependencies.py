"""The packages that a project's lock files and manifests name, as package URLs.

A name may be private, and then no other registry may hear it or answer for it. So a package is
fetched only if the project takes it from the public registry, or from one that the user's own
settings name too. The address always comes from those settings, and never from the project.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from packageurl import PackageURL
from packaging.utils import canonicalize_name

from memlens.base.errors import MemlensError
from memlens.packages import registries
from memlens.packages.ecosystems import cargo, gem, golang, maven, npm, nuget, pypi
from memlens.packages.ecosystems.common import (
    LOCAL,
    Dependency,
    Member,
    Mentions,
    host_of,
    is_public,
    is_within,
)
from memlens.source.discovery import discover
from memlens.source.manifests import MALFORMED
from memlens.source.secrets import masked

# For each pattern of file names, the type of its package URLs and its reader.
_READERS: dict[str, tuple[str, Callable[[Path], Mentions]]] = {
    "requirements*.txt": ("pypi", pypi.requirements),
    "*[-_]requirements.txt": ("pypi", pypi.requirements),
    "pyproject.toml": ("pypi", pypi.pyproject),
    "uv.lock": ("pypi", pypi.uv_lock),
    "poetry.lock": ("pypi", pypi.poetry_lock),
    "pdm.lock": ("pypi", pypi.pdm_lock),
    "pylock*.toml": ("pypi", pypi.pylock),
    "Pipfile.lock": ("pypi", pypi.pipfile_lock),
    "package.json": ("npm", npm.manifest),
    "package-lock.json": ("npm", npm.npm_lock),
    "npm-shrinkwrap.json": ("npm", npm.npm_lock),
    "yarn.lock": ("npm", npm.yarn_lock),
    "pnpm-lock.yaml": ("npm", npm.pnpm_lock),
    "Cargo.lock": ("cargo", cargo.cargo_lock),
    "go.mod": ("golang", golang.go_mod),
    "Gemfile.lock": ("gem", gem.gemfile_lock),
    "pom.xml": ("maven", maven.pom),
    "gradle.lockfile": ("maven", maven.gradle_lock),
    "packages.lock.json": ("nuget", nuget.packages_lock),
    "*.csproj": ("nuget", nuget.csproj),
}
_NAME = re.compile(r"@?\w[\w.~+-]*(?:[/:]\w[\w.~+-]*)*")
_VERSION = re.compile(r"\w[\w.!+-]*")


@dataclass(frozen=True)
class Dependencies:
    """The packages to fetch, and sentences on those that must not or cannot be fetched."""

    purls: list[str]
    skipped: list[str]


@dataclass(frozen=True)
class _Mention:
    """A dependency, with the file that names it and the type of its package URL."""

    file: Path
    kind: str
    dependency: Dependency

    @property
    def package(self) -> tuple[str, str]:
        return _package(self.kind, self.dependency.name)


def read_dependencies(root: Path) -> Dependencies:
    """Read a lock file or manifest, or every such file under a folder.

    A pinned version of a package stands in for any mention of it that is not pinned.
    """
    mentions, members, unread = _read_files(root)
    if not mentions:
        raise MemlensError(
            " ".join(unread) or f"No lock file or manifest in {root} names a dependency."
        )
    choice = _Choice(mentions, members)
    purls: dict[tuple[str, str], set[PackageURL]] = defaultdict(set)
    for mention in mentions:
        if not choice.obstacle(mention):
            purls[mention.package].add(choice.purl(mention))
    skipped: dict[tuple[Path, str], set[str]] = defaultdict(set)
    for mention in mentions:
        # A manifest's loose mention needs no word, if a lock file has settled the package.
        is_settled = mention.package in purls and not mention.dependency.is_locked
        if (obstacle := choice.obstacle(mention)) and not is_settled:
            skipped[mention.file, obstacle].add(mention.dependency.name)
    sentences = [_sentence(file, obstacle, names) for (file, obstacle), names in skipped.items()]
    wanted = (p for group in purls.values() for p in {p for p in group if p.version} or group)
    return Dependencies(sorted({purl.to_string() for purl in wanted}), unread + sentences)


def _read_files(root: Path) -> tuple[list[_Mention], set[tuple[str, str]], list[str]]:
    """Give the dependencies, the project's own packages, and a sentence on each unread file."""
    mentions, members, unread = [], set(), []
    for file in discover([root], lambda path: bool(_reader(path.name))):
        if not isinstance(file, Path):
            continue
        if not (reader := _reader(file.name)):
            raise MemlensError(f"{file} is none of {', '.join(_READERS)}.")
        kind, read = reader
        try:
            found = [(item, _package(kind, item.name)) for item in read(file)]
        except (*MALFORMED, *registries.BAD_SETTINGS) as error:
            cause = masked(" ".join(str(error).split())).rstrip(".")
            unread.append(f"Skipped {file}, as it or its settings cannot be read: {cause}.")
            continue
        for item, package in found:
            if isinstance(item, Member):
                members.add(package)
            else:
                mentions.append(_Mention(file, kind, item))
    return mentions, members, unread


class _Choice:
    """Decides from which registry, if any, each of a project's dependencies may be fetched."""

    def __init__(self, mentions: list[_Mention], members: set[tuple[str, str]]) -> None:
        self._user_registries = cache(registries.user_registries)
        self._forbidding_setting = cache(golang.forbidding_setting)
        # What one file says of a name holds for the files that say less.
        self._origins = dict.fromkeys(members, LOCAL)
        self._private: dict[tuple[str, str], list[str]] = {}
        for mention in mentions:
            if origin := mention.dependency.origin:
                self._origins[mention.package] = origin
            elif private := _private_registries(mention):
                self._private.setdefault(mention.package, private)

    def obstacle(self, mention: _Mention) -> str | None:
        """Say why it must not be fetched, in words that follow "it"."""
        dependency = mention.dependency
        origin = dependency.origin
        if not origin and not dependency.is_locked:
            origin = self._origins.get(mention.package)
        if origin:
            return f"comes from {origin}"
        for url in self._registries(mention):
            if not self._users(mention.kind, url):
                where = host_of(url) or "a registry or a folder"
                return f"may come from {where}, which only the project's files name"
        if mention.kind == "golang" and (setting := self._forbidding_setting(dependency.name)):
            return f"is kept from the module proxy by {setting}"
        if not _NAME.fullmatch(dependency.name):
            return "is no package's name"
        may_float = dependency.version is None and mention.kind in registries.TYPES_WITH_LATEST
        if not may_float and not _VERSION.fullmatch(str(dependency.version or "")):
            return "has no exact version there"
        return None

    def purl(self, mention: _Mention) -> PackageURL:
        kind, dependency = mention.kind, mention.dependency
        namespace, _, name = dependency.name.replace(":", "/").rpartition("/")
        qualifiers = {}
        if private := self._registries(mention):
            qualifiers["repository_url"] = self._users(kind, private[0])
        return PackageURL(kind, namespace or None, name, dependency.version, qualifiers)

    def _registries(self, mention: _Mention) -> list[str]:
        if mention.dependency.is_locked and mention.dependency.registries:
            return _private_registries(mention)
        return _private_registries(mention) or self._private.get(mention.package, [])

    def _users(self, kind: str, url: str) -> str:
        """Give the user's own address for a registry that the project names, or nothing."""
        url = os.path.expandvars(url)
        matching = (known for known in self._user_registries(kind) if is_within(url, known))
        return max(matching, key=len, default="")


def _private_registries(mention: _Mention) -> list[str]:
    return [url for url in mention.dependency.registries if not is_public(mention.kind, url)]


def _package(kind: str, name: str) -> tuple[str, str]:
    return kind, canonicalize_name(name) if kind == "pypi" else name.lower()


def _reader(filename: str) -> tuple[str, Callable[[Path], Mentions]] | None:
    return next((row for pattern, row in _READERS.items() if fnmatchcase(filename, pattern)), None)


def _sentence(file: Path, obstacle: str, names: set[str]) -> str:
    listed = ", ".join(re.sub(r"(?<=://)[^/]*@", "", name) for name in sorted(names))
    subject = "it" if len(names) == 1 else "each"
    return f"Skipped {listed} in {file}: {subject} {obstacle}."
