"""Rust's crates."""

import os
import re
from pathlib import Path
from typing import Any

from memlens.packages.checksums import from_hex
from memlens.packages.ecosystems.common import (
    LOCAL,
    REMOTE,
    UNNAMED_REGISTRY,
    Dependency,
    Member,
    Mentions,
    existing,
    host_of,
    public_registry,
    settings_near,
    toml_of,
)

# Marks a registry whose config.json says where its crates are.
SPARSE = "sparse+"
_PUBLIC = "crates-io"  # what Cargo's settings call the public registry
_GROUPS = ("dependencies", "dev-dependencies", "build-dependencies")


def home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")


def variable_name(registry: str) -> str:
    return registry.upper().replace("-", "_")


def public_index() -> str:
    return f"{SPARSE}https://index.{host_of(public_registry('cargo'))}/"


def prefix(name: str) -> str:
    """Give the folder of an index that lists a crate."""
    return {1: "1", 2: "2", 3: f"3/{name[0]}"}.get(len(name), f"{name[:2]}/{name[2:4]}")


def named_registries() -> dict[str, str]:
    """Give the user's registries, each under its name as variables spell it."""
    urls = _registries_in(_user_files())
    for name, url in os.environ.items():
        if match := re.fullmatch(r"CARGO_REGISTRIES_(\w+)_INDEX", name):
            urls[match[1]] = url
    return urls


def user_registries() -> list[str]:
    return [url for url in named_registries().values() if url.startswith(SPARSE)]


def user_mirror() -> str | None:
    """Give the sparse registry that the user's Cargo asks in place of the public one."""
    for settings in map(toml_of, _user_files()):
        if name := settings.get("source", {}).get(_PUBLIC, {}).get("replace-with"):
            url = named_registries().get(variable_name(name), "")
            return url if url.startswith(SPARSE) else None
    return None


def _user_files() -> list[Path]:
    return existing(home() / "config.toml", home() / "config")


def _registries_in(files: list[Path]) -> dict[str, str]:
    urls: dict[str, str] = {}
    for settings in map(toml_of, reversed(files)):
        for table, key in (("source", "registry"), ("registries", "index")):
            entries = settings.get(table, {}).items()
            urls |= {variable_name(name): entry[key] for name, entry in entries if key in entry}
    return urls


def cargo_lock(file: Path) -> Mentions:
    lock = toml_of(file)
    for package in lock.get("package", []):
        name, source = package["name"], package.get("source", "")
        if not source.startswith(("registry+", SPARSE)):
            yield Dependency(name, origin=REMOTE if source else LOCAL)
            continue
        version = package["version"]
        # The first format keeps checksums in a table apart.
        apart = lock.get("metadata", {}).get(f"checksum {name} {version} ({source})", "")
        checksums = from_hex(f"sha256:{package.get('checksum', apart)}")
        yield Dependency(name, version, (source,), is_locked=True, checksums=checksums)


def manifest(file: Path) -> Mentions:
    table = toml_of(file)
    if name := table.get("package", {}).get("name"):
        yield Member(name)
    workspace = next(
        (t for t in map(toml_of, settings_near(file, file.name)) if "workspace" in t), table
    )
    inherited = workspace.get("workspace", {}).get("dependencies", {})
    patches = workspace.get("patch", {}).get(_PUBLIC, {})
    for part in (table, *table.get("target", {}).values()):
        for key, wanted in (item for group in _GROUPS for item in part.get(group, {}).items()):
            if isinstance(wanted, dict) and wanted.get("workspace"):
                wanted = inherited.get(key, {"path": ""})
            details = {"version": wanted} if isinstance(wanted, str) else wanted
            name = details.get("package", key)
            yield _dependency(name, details | patches.get(name, {}), file)


def _dependency(name: str, details: dict[str, Any], file: Path) -> Dependency:
    if details.keys() & {"git", "path"}:
        return Dependency(name, origin=REMOTE if "git" in details else LOCAL)
    registries: tuple[str, ...] = ()
    if (registry := details.get("registry", _PUBLIC)) != _PUBLIC:
        in_project = _registries_in(settings_near(file, ".cargo/config.toml", ".cargo/config"))
        known = named_registries() | in_project
        registries = (known.get(variable_name(registry), UNNAMED_REGISTRY),)
    wanted = details.get("version", "*")
    if exact := re.fullmatch(r"= *(\d+\.\d+\.\d+[\w.+-]*)", wanted):
        return Dependency(name, exact[1], registries)
    return Dependency(name, None, registries, range=wanted)
