"""Python's lock files: uv's, Poetry's, PDM's, Pipenv's and the standard one."""

import json
import re
from pathlib import Path
from typing import Any

from memlens.packages.checksums import from_hex
from memlens.packages.ecosystems.common import (
    LOCAL,
    UNNAMED_REGISTRY,
    Dependency,
    Member,
    Mentions,
    origin_of,
    public_registry,
    text_of,
    toml_of,
)
from memlens.packages.ecosystems.pip_settings import project_indexes
from memlens.packages.ecosystems.pypi import origin_in

# How the public index, and so any mirror of it, lays out its files.
_PUBLIC_FILE = re.compile(
    r"/packages/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{60}/|^https://files\.pythonhosted\.org/"
)


def uv_lock(file: Path) -> Mentions:
    for package in toml_of(file).get("package", []):
        source = package.get("source", {})
        if "." in (source.get("editable"), source.get("virtual")):
            yield Member(package["name"])
        else:
            yield _locked(package, (source.get("registry", UNNAMED_REGISTRY),), origin_in(source))


def poetry_lock(file: Path) -> Mentions:
    lock = toml_of(file)
    older_files = lock.get("metadata", {}).get("files", {})
    for entry in lock.get("package", []):
        package = {"files": older_files.get(entry["name"], [])} | entry
        source = package.get("source", {"type": "legacy", "url": public_registry("pypi")})
        is_indexed = source.get("type", "").lower() in ("legacy", "pypi")
        yield _locked(package, (source["url"],), None if is_indexed else origin_of(source["url"]))


def pdm_lock(file: Path) -> Mentions:
    indexes = project_indexes(file)
    for package in toml_of(file).get("package", []):
        yield _locked(package, _hosts(package.get("files", [])) or indexes, origin_in(package))


def pylock(file: Path) -> Mentions:
    indexes = project_indexes(file)
    for package in toml_of(file).get("packages", []):
        files = [*filter(None, [package.get("sdist")]), *package.get("wheels", [])]
        if "index" in package:
            yield _locked(package, (package["index"],), origin_in(package))
        elif files and all("path" in entry for entry in files):
            yield _locked(package, (), LOCAL)
        else:
            yield _locked(package, _hosts(files) or indexes, origin_in(package))


def registry_of(url: str) -> str:
    """Give what stands for the index that has a file."""
    return public_registry("pypi") if _PUBLIC_FILE.search(url) else url


def _hosts(files: list[dict[str, Any]]) -> tuple[str, ...]:
    urls = [entry["url"] for entry in files if "url" in entry][:1]
    return tuple(map(registry_of, urls))


def pipfile_lock(file: Path) -> Mentions:
    lock = json.loads(text_of(file))
    sources = {source["name"]: source["url"] for source in lock.get("_meta", {}).get("sources", [])}
    indexes = tuple(sources.values()) or project_indexes(file)
    for group in (group for name, group in lock.items() if name != "_meta"):
        for name, package in group.items():
            version = package.get("version", "").lstrip("=") or None
            registries = (
                (sources[package["index"]],) if package.get("index") in sources else indexes
            )
            files = [{"hash": checksum} for checksum in package.get("hashes", [])]
            entry = {"name": name, "version": version, "files": files}
            yield _locked(entry, registries, origin_in(package))


def _locked(package: dict[str, Any], registries: tuple[str, ...], origin: str | None) -> Dependency:
    files = [package.get("sdist", {}), *package.get("wheels", []), *package.get("files", [])]
    written = [entry.get("hash", "") for entry in files]
    written += (f"{name}:{digest}" for e in files for name, digest in e.get("hashes", {}).items())
    name, version, checksums = package["name"], package.get("version"), from_hex(*written)
    return Dependency(name, version, registries, origin, is_locked=True, checksums=checksums)
