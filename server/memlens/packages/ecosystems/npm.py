"""JavaScript's packages: npm, Yarn and pnpm."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml

from memlens.packages.ecosystems.common import (
    LOCAL,
    REMOTE,
    Dependency,
    Member,
    Mentions,
    existing,
    is_public,
    origin_of,
    settings_near,
    text_of,
    toml_of,
)

_SETTINGS_FILES = (".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml")
# `registry=URL` and `@scope:registry=URL`, or the same as .yarnrc spells them.
_REGISTRY_SETTING = re.compile(
    r"""^[ \t]*"?(?:--(?:install\.)?)?(?:(@[^:\s]+):)?registry"?[ \t=]+["']?([^\s"']+)""",
    re.MULTILINE,
)
_GROUPS = ("dependencies", "devDependencies", "optionalDependencies")
_EXACT_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*")
_BUNDLE = "another package's archive"
_CATALOG = "a catalog that memlens does not read"

# The URL of each scope's registry. The empty scope stands for all other packages.
_Registries = dict[str, str]


def user_registry(scope: str | None) -> str | None:
    """Only the user's own settings count. A project's .npmrc must not choose a host."""
    settings = _user_settings()
    found = (registries[key] for key in (scope, "") for registries in settings if key in registries)
    return next(found, None)


def user_registries() -> list[str]:
    return [url for registries in _user_settings() for url in registries.values()]


def _user_settings() -> list[_Registries]:
    variables = {name.lower(): value for name, value in os.environ.items() if value}
    pattern = re.compile(r"(?:npm_config_(?:(@.+):)?|yarn_|yarn_npm_)registry(?:_server)?")
    matches = ((pattern.fullmatch(name), value) for name, value in variables.items())
    from_variables = {match[1] or "": value for match, value in matches if match}
    if "npm_config_registry" in variables:
        from_variables[""] = variables["npm_config_registry"]
    npmrc = Path(variables.get("npm_config_userconfig") or Path.home() / ".npmrc")
    files = existing(npmrc, Path.home() / ".yarnrc", Path.home() / ".yarnrc.yml")
    from_files = (
        {scope: os.path.expandvars(url) for scope, url in _registries_in(file).items()}
        for file in files
    )
    return [from_variables, *from_files]


def _registries_in(file: Path) -> _Registries:
    if file.suffix == ".yml":
        settings = _yaml_of(file)
        scopes = {f"@{name}": scope for name, scope in settings.get("npmScopes", {}).items()}
        urls = {
            name: part.get("npmRegistryServer") for name, part in (scopes | {"": settings}).items()
        }
    elif file.suffix == ".toml":
        install = toml_of(file).get("install", {})
        urls = {f"@{name.lstrip('@')}": url for name, url in install.get("scopes", {}).items()}
        urls[""] = install.get("registry")
        urls = {
            name: url.get("url") if isinstance(url, dict) else url for name, url in urls.items()
        }
    else:
        urls = dict(_REGISTRY_SETTING.findall(text_of(file)))
    return {scope: url for scope, url in urls.items() if url}


def _yaml_of(file: Path) -> dict[str, Any]:
    """Every value stays a string. pnpm may put its lock in the last of several documents."""
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    documents = [document for document in yaml.load_all(text_of(file), loader) if document]
    return dict(documents[-1]) if documents else {}


class _Project:
    """The registries that a project's own settings name."""

    def __init__(self, file: Path) -> None:
        self._settings = [*map(_registries_in, settings_near(file, *_SETTINGS_FILES))]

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
        version = wanted if _EXACT_VERSION.fullmatch(wanted) else None
        return Dependency(name, version, self._registries(name))

    def locked(self, name: str, version: str, resolved: str = "") -> Dependency:
        """Read a lock file's entry, with the address that it was resolved to, if it gives one."""
        if not _EXACT_VERSION.fullmatch(version):
            return Dependency(name, origin=origin_of(resolved or version))
        if resolved and not re.match(r"https?://.*/(?:-|download)/", resolved):
            return Dependency(name, origin=origin_of(resolved))
        # To npm, the public registry's address in a lock file means whichever is configured.
        if resolved and not is_public("npm", resolved):
            return Dependency(name, version, (resolved,), is_locked=True)
        return Dependency(name, version, self._registries(name), is_locked=True)

    def _registries(self, name: str) -> tuple[str, ...]:
        scope = name.partition("/")[0]
        scoped = tuple(settings[scope] for settings in self._settings if scope in settings)
        return scoped or tuple(settings[""] for settings in self._settings if "" in settings)


def _split(descriptor: str) -> tuple[str, str]:
    """Split `@scope/name@rest`."""
    name, _, rest = descriptor[1:].partition("@")
    return descriptor[:1] + name, rest


def manifest(file: Path) -> Mentions:
    content, project = json.loads(text_of(file)), _Project(file)
    if isinstance(name := content.get("name"), str):
        yield Member(name)
    for group in _GROUPS:
        yield from (project.dependency(*item) for item in content.get(group, {}).items())
    pnpm = content.get("pnpm", {})
    for overrides in (content.get("overrides"), content.get("resolutions"), pnpm.get("overrides")):
        for selector, wanted in (overrides or {}).items():
            name = _split(selector.removeprefix("**/"))[0]
            if isinstance(wanted, str) and (replaced := project.dependency(name, wanted)).origin:
                yield replaced


def npm_lock(file: Path) -> Mentions:
    lock, project = json.loads(text_of(file)), _Project(file)
    for path, package in lock.get("packages", {}).items():
        name = package.get("name") or path.rpartition("node_modules/")[2]
        if "node_modules/" not in path:
            yield Member(name)
        elif package.get("link"):
            yield Dependency(name, origin=LOCAL)
        elif package.get("inBundle") and "resolved" not in package:
            yield Dependency(name, origin=_BUNDLE)
        elif "version" in package:
            yield project.locked(name, package["version"], package.get("resolved") or "")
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
                yield project.locked(name, version, package.get("resolved") or "")


def yarn_lock(file: Path) -> Mentions:
    project = _Project(file)
    for entry in re.split(r"\n(?=\S)", text_of(file)):
        heading = entry.partition("\n")[0]
        fields = dict(re.findall(r'^  (version|resolved|resolution):? "?([^"\n]+)', entry, re.M))
        if heading.startswith(("#", "__metadata")) or "version" not in fields:
            continue
        descriptors = [part.strip('" ') for part in heading.removesuffix(":").split(",")]
        if "resolution" in fields:
            descriptors = [fields["resolution"]]
        yield from _yarn_entry(project, [*map(_split, descriptors)], fields)


def _yarn_entry(
    project: _Project, descriptors: list[tuple[str, str]], fields: dict[str, str]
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
            yield project.locked(dependency.name, fields["version"], resolved)


def pnpm_lock(file: Path) -> Mentions:
    lock, project = _yaml_of(file), _Project(file)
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
            yield project.locked(name, version, resolution.get("tarball", ""))
    for importer in lock.get("importers", {".": lock}).values():
        for name, wanted in (item for group in _GROUPS for item in importer.get(group, {}).items()):
            version = wanted if isinstance(wanted, str) else wanted["version"]
            if version.startswith("link:"):
                yield Dependency(name, origin=LOCAL)
