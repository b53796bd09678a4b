"""JavaScript's packages: npm, Yarn, pnpm and Bun."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from memlens.packages.checksums import from_hex, from_integrity
from memlens.packages.ecosystems.common import (
    LOCAL,
    REMOTE,
    Dependency,
    Member,
    Mentions,
    is_public,
    origin_of,
    text_of,
    yaml_of,
)
from memlens.packages.ecosystems.npm_settings import project_settings

_GROUPS = ("dependencies", "devDependencies", "optionalDependencies")
_EXACT_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*")
_YARN_FIELD = re.compile(r'^  (version|resolved|resolution|integrity):? "?([^"\n]+)', re.MULTILINE)
# An override's selector may have the packages above it first, as in `a/b` or `a@1>b`.
_NAME_IN_SELECTOR = re.compile(r"(?:^|/|(?<![@ ])>)((?:@[\w.-]+/)?[\w.-]+)")
_BUNDLE = "another package's archive"
_CATALOG = "a catalog that memlens does not read"


class Project:
    """The registries that a project's own settings name."""

    def __init__(self, file: Path) -> None:
        self._settings = project_settings(file)

    def dependency(self, name: str, wanted: str) -> Dependency:
        """Read a name and what a manifest wants of it: a range, an alias, a path or a URL."""
        if wanted.startswith("npm:"):
            alias, rest = _split(wanted.removeprefix("npm:"))
            is_alias = bool(rest) or bool(re.match(r"[@A-Za-z]", alias))
            name, wanted = (alias, rest) if is_alias else (name, alias)
        if wanted.startswith("catalog:"):
            return Dependency(name, origin=_CATALOG)
        if re.fullmatch(r"\w[\w.-]*/[\w.-]+(?:#.*)?", wanted):  # short for a repository
            return Dependency(name, origin=REMOTE)
        if re.search(r"[:/\\]|^\.|\.(?:tgz|tar|tar\.gz)$", wanted):
            return Dependency(name, origin=origin_of(wanted))
        if exact := _EXACT_VERSION.fullmatch(wanted.lstrip("=v ")):
            return Dependency(name, exact[0], self.registries(name))
        is_any = wanted.strip() in ("", "*", "latest")
        return Dependency(name, None, self.registries(name), range=None if is_any else wanted)

    def locked(self, name: str, version: str, resolved: str, integrity: str) -> Dependency:
        """Read a lock file's entry, with the address that it was resolved to, if it gives one."""
        if not _EXACT_VERSION.fullmatch(version):
            return Dependency(name, origin=origin_of(resolved or version))
        if resolved and not re.match(r"https?://.*/(?:-|download)/", resolved):
            return Dependency(name, origin=origin_of(resolved))
        # To npm, the public registry's address in a lock file means whichever is configured.
        is_elsewhere = resolved and not is_public("npm", resolved)
        registries = (resolved,) if is_elsewhere else self.registries(name)
        # Yarn once had only a SHA-1, after the address.
        older = re.findall(r"#([0-9a-f]{40})$", resolved)
        checksums = from_integrity(integrity) or from_hex(*(f"sha1:{digest}" for digest in older))
        return Dependency(name, version, registries, is_locked=True, checksums=checksums)

    def registries(self, name: str) -> tuple[str, ...]:
        scope = name.partition("/")[0]
        scoped = tuple(settings[scope] for settings in self._settings if scope in settings)
        return scoped or tuple(settings[""] for settings in self._settings if "" in settings)


def _split(descriptor: str) -> tuple[str, str]:
    """Split `@scope/name@rest`."""
    name, _, rest = descriptor[1:].partition("@")
    return descriptor[:1] + name, rest


def manifest(file: Path) -> Mentions:
    content, project = json.loads(text_of(file)), Project(file)
    if isinstance(name := content.get("name"), str):
        yield Member(name)
    for group in _GROUPS:
        yield from (project.dependency(*item) for item in content.get(group, {}).items())
    # npm installs a peer too, unless it is optional or the project has it anyway.
    for name, wanted in content.get("peerDependencies", {}).items():
        is_optional = content.get("peerDependenciesMeta", {}).get(name, {}).get("optional")
        if not (is_optional or any(name in content.get(group, {}) for group in _GROUPS)):
            yield project.dependency(name, wanted)
    pnpm = content.get("pnpm", {})
    for overrides in (content.get("overrides"), content.get("resolutions"), pnpm.get("overrides")):
        for selector, wanted in (overrides or {}).items():
            name = "".join(_NAME_IN_SELECTOR.findall(selector)[-1:])
            if isinstance(wanted, str) and (replaced := project.dependency(name, wanted)).origin:
                yield replaced


def npm_lock(file: Path) -> Mentions:
    lock, project = json.loads(text_of(file)), Project(file)
    for path, package in lock.get("packages", {}).items():
        name = package.get("name") or path.rpartition("node_modules/")[2]
        if "node_modules/" not in path:
            yield Member(name)
        elif package.get("link"):
            yield Dependency(name, origin=LOCAL)
        elif package.get("inBundle") and "resolved" not in package:
            yield Dependency(name, origin=_BUNDLE)
        elif "version" in package:
            yield project.locked(name, package["version"], *_download_of(package))
    pending = [] if "packages" in lock else [lock]
    while pending:
        for name, package in pending.pop().get("dependencies", {}).items():
            pending.append(package)
            version = package["version"]
            if version.startswith("npm:"):
                name, version = _split(version.removeprefix("npm:"))
            if package.get("bundled"):
                yield Dependency(name, origin=_BUNDLE)
            else:
                yield project.locked(name, version, *_download_of(package))


def _download_of(package: dict[str, str]) -> tuple[str, str]:
    return package.get("resolved") or "", package.get("integrity") or ""


def yarn_lock(file: Path) -> Mentions:
    project = Project(file)
    for entry in re.split(r"\n(?=\S)", text_of(file)):
        heading = entry.partition("\n")[0]
        fields = dict(_YARN_FIELD.findall(entry))
        if heading.startswith(("#", "__metadata")) or "version" not in fields:
            continue
        descriptors = [part.strip('" ') for part in heading.removesuffix(":").split(",")]
        if "resolution" in fields:
            descriptors = [fields["resolution"]]
        yield from _yarn_entry(project, [*map(_split, descriptors)], fields)


def _yarn_entry(
    project: Project, descriptors: list[tuple[str, str]], fields: dict[str, str]
) -> Iterator[Dependency | Member]:
    name, wanted = next((d for d in descriptors if d[1].startswith("workspace:")), descriptors[0])
    wanted, _, parameters = wanted.partition("::")
    if wanted == "workspace:.":
        yield Member(name)
    elif not wanted.startswith("patch:"):  # what it patches has an entry too
        dependency = project.dependency(name, wanted)
        archive = re.search(r"__archiveUrl=([^&]+)", parameters)
        resolved = unquote(archive[1]) if archive else fields.get("resolved", "")
        if dependency.origin:
            yield dependency
        else:
            # From version 2, Yarn's checksum is of a zip that it makes, and so cannot be checked.
            integrity = fields.get("integrity", "")
            yield project.locked(dependency.name, fields["version"], resolved, integrity)


def pnpm_lock(file: Path) -> Mentions:
    lock, project = yaml_of(file), Project(file)
    # Before version 6, a slash comes before the version, and an underscore before the peers.
    slashed = re.compile(r"/((?:@[^/]+/)?[^/@]+)/(\d[^_]*)")
    for key, package in lock.get("packages", {}).items():
        match = slashed.match(key)
        name, version = match.groups() if match else _split(key.lstrip("/").partition("(")[0])
        name, resolution = package.get("name", name), package.get("resolution", {})
        if "repo" in resolution:
            yield Dependency(name, origin=REMOTE)
        elif "directory" in resolution:
            yield Dependency(name, origin=LOCAL)
        else:
            tarball, integrity = resolution.get("tarball", ""), resolution.get("integrity", "")
            yield project.locked(name, version, tarball, integrity)
    for importer in lock.get("importers", {".": lock}).values():
        for name, wanted in (item for group in _GROUPS for item in importer.get(group, {}).items()):
            version = wanted if isinstance(wanted, str) else wanted["version"]
            if version.startswith("link:"):
                yield Dependency(name, origin=LOCAL)


def bun_lock(file: Path) -> Mentions:
    """It is JSON with trailing commas, which YAML allows."""
    lock, project = yaml_of(file), Project(file)
    for workspace in lock.get("workspaces", {}).values():
        if "name" in workspace:
            yield Member(workspace["name"])
    for descriptor, *rest in lock["packages"].values():
        name, version = _split(descriptor)
        if not _EXACT_VERSION.fullmatch(version):
            yield Dependency(name, origin=origin_of(version))
        elif rest[0] and "/-/" not in rest[0]:  # a registry's address, and not an archive's
            yield project.locked(name, version, f"{rest[0].rstrip('/')}/{name}/-/", rest[-1])
        else:
            yield project.locked(name, version, rest[0], rest[-1])
