"""The packages that a project's lock files, manifests or bill of materials name, as package URLs.

A name may be private, and then no other registry may hear it or answer for it. So a package is
fetched only if the project takes it from the public registry, or from one that the user's own
settings name too. The address always comes from those settings, and never from the project.
"""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packageurl import PackageURL
from packaging.utils import canonicalize_name

from memlens.base.errors import MemlensError
from memlens.base.wording import counted
from memlens.packages import ranges, registries
from memlens.packages.ecosystems import golang
from memlens.packages.ecosystems.common import (
    BAD_SETTINGS,
    LOCAL,
    Dependency,
    Member,
    Unread,
    host_of,
    is_public,
    is_within,
    without_login,
)
from memlens.packages.readers import is_readable, read_file
from memlens.packages.resolving import RANGE
from memlens.source.discovery import discover
from memlens.source.manifests import MALFORMED
from memlens.source.secrets import masked

# One sentence names no more files that were not read.
_MAX_NAMED_FILES = 10
# A longer list of names comes after its count and its reason.
_MAX_UNCOUNTED_NAMES = 3
_NAME = re.compile(r"@?\w[\w.~+-]*(?:[/:][\w~][\w.~+-]*)*")
_TAG = re.compile(r"[A-Za-z][\w.-]*")  # npm's name for a version, such as "next"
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
    """Read a lock file, manifest or bill of materials, or those of the first two under a folder.

    A package URL has a range in place of a version if no file settles that. See `resolving`.
    """
    mentions, members, unread = _read_files(root)
    if not mentions:
        raise MemlensError(
            " ".join(unread) or f"No lock file or manifest in {root} names a dependency."
        )
    choice = _Choice(mentions, members)
    obstacles = [(mention, choice.obstacle(mention)) for mention in mentions]
    pinned: dict[tuple[str, str], list[_Mention]] = defaultdict(list)
    for mention, obstacle in obstacles:
        if mention.dependency.version and not obstacle:
            pinned[mention.package].append(mention)
    wanted: dict[str, tuple[PackageURL, set[str]]] = {}
    skipped: dict[str, list[_Mention]] = defaultdict(list)
    for mention, obstacle in obstacles:
        dependency = mention.dependency
        is_loose = not dependency.is_locked and (obstacle or not dependency.version)
        if is_loose and any(_settles(other, mention) for other in pinned[mention.package]):
            continue
        if obstacle:
            skipped[obstacle].append(mention)
        else:
            purl = choice.purl(mention)
            wanted.setdefault(purl.to_string(), (purl, set()))[1].update(dependency.checksums)
    sentences = [_sentence(*item) for item in skipped.items()]
    return Dependencies(sorted(_checked(*item) for item in wanted.values()), unread + sentences)


def _settles(pinned: _Mention, loose: _Mention) -> bool:
    """Whether one version stands in for a mention that has none: it is locked, or in the range."""
    if pinned.dependency.is_locked and loose.file.is_relative_to(pinned.file.parent):
        return True
    wanted = loose.dependency.range
    if not wanted or not ranges.is_range(loose.kind, wanted):
        return loose.dependency == Dependency(
            loose.dependency.name, None, loose.dependency.registries
        )
    return ranges.chosen(loose.kind, wanted, [str(pinned.dependency.version)]) is not None


def _checked(purl: PackageURL, checksums: set[str]) -> str:
    qualifiers = registries.qualifiers_of(purl) | {"checksum": ",".join(sorted(checksums))}
    return purl._replace(qualifiers=qualifiers).to_string()


def _read_files(root: Path) -> tuple[list[_Mention], set[tuple[str, str]], list[str]]:
    """Give the dependencies, the project's own packages, and sentences on what was not read."""
    mentions, members, sentences = [], set(), []
    unread: dict[str, list[str]] = defaultdict(list)
    for file in discover([root], is_readable):
        if not isinstance(file, Path):
            if file.effect == "not_searched":
                unread[file.reason].append(file.path)
            continue
        try:
            items = list(read_file(file, is_named=file == root))
            for _, item in items:
                _require_text(item)
        except (*MALFORMED, *BAD_SETTINGS) as error:
            cause = masked(" ".join(str(error).split())).rstrip(".")
            sentences.append(f"Skipped {file}, as it or its settings cannot be read: {cause}.")
            continue
        for kind, item in items:
            if isinstance(item, Unread):
                unread[item.reason].append(str(file))
            elif isinstance(item, Member):
                members.add(_package(kind, item.name))
            else:
                mentions.append(_Mention(file, kind, item))
    for reason, files in unread.items():
        named = ", ".join(files[:_MAX_NAMED_FILES])
        if len(files) > _MAX_NAMED_FILES:
            named += f" and {len(files) - _MAX_NAMED_FILES:,} more files"
        sentences.append(f"Not read, or not in full: {named}, as {reason}.")
    return mentions, members, sentences


def _require_text(item: Dependency | Member | Unread) -> None:
    """JSON or TOML may have a number or a table where a name, a version or an address belongs."""
    for field, value in vars(item).items():
        parts = value if isinstance(value, tuple) else [value]
        if field == "is_locked" or (value is None and field != "name"):
            continue
        if not all(isinstance(part, str) for part in parts):
            raise ValueError(f"a package's {field} is not text")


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
        if dependency.obstacle:
            return dependency.obstacle
        for url in self._registries(mention):
            if not self._users(mention.kind, url):
                where = host_of(url) or "a registry or a folder"
                return f"may come from {where}, which only the project's files name"
        if mention.kind == "golang" and (setting := self._forbidding_setting(dependency.name)):
            return f"is kept from the module proxy by {setting}"
        if not _NAME.fullmatch(dependency.name):
            return "is no package's name"
        if wanted := dependency.range:
            is_tag = mention.kind == "npm" and _TAG.fullmatch(wanted)
            is_clear = is_tag or ranges.is_range(mention.kind, wanted)
            return None if is_clear else "has a range of versions that memlens cannot read"
        may_float = dependency.version is None and mention.kind in registries.TYPES_WITH_LATEST
        if not may_float and not _VERSION.fullmatch(str(dependency.version or "")):
            return "has no exact version there"
        return None

    def purl(self, mention: _Mention) -> PackageURL:
        kind, dependency = mention.kind, mention.dependency
        namespace, _, name = dependency.name.replace(":", "/").rpartition("/")
        qualifiers = {RANGE: dependency.range} if dependency.range else {}
        if private := self._registries(mention):
            qualifiers["repository_url"] = without_login(self._users(kind, private[0]))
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


def _sentence(obstacle: str, mentions: list[_Mention]) -> str:
    names = {mention.dependency.name for mention in mentions}
    first, *others = dict.fromkeys(mention.file for mention in mentions)
    file = f"{first} and {counted(len(others), 'more file')}" if others else first
    listed = ", ".join(map(without_login, sorted(names)))
    if len(names) > _MAX_UNCOUNTED_NAMES:
        return f"Skipped {len(names):,} in {file}, as each {obstacle}: {listed}."
    subject = "it" if len(names) == 1 else "each"
    return f"Skipped {listed} in {file}: {subject} {obstacle}."
