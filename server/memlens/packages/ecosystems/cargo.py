"""Rust's crates."""

import os
import re
from pathlib import Path

from memlens.packages.ecosystems.common import (
    LOCAL,
    REMOTE,
    Dependency,
    Mentions,
    existing,
    toml_of,
)

# Marks a registry whose config.json says where its crates are.
SPARSE = "sparse+"


def user_registries() -> list[str]:
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    urls = [
        v for name, v in os.environ.items() if re.fullmatch(r"CARGO_REGISTRIES_\w+_INDEX", name)
    ]
    for file in existing(home / "config.toml", home / "config"):
        urls += (entry.get("index", "") for entry in toml_of(file).get("registries", {}).values())
    return [url for url in urls if url.startswith(SPARSE)]


def cargo_lock(file: Path) -> Mentions:
    for package in toml_of(file).get("package", []):
        name, source = package["name"], package.get("source", "")
        if source.startswith(("registry+", SPARSE)):
            yield Dependency(name, package["version"], (source,), is_locked=True)
        else:
            yield Dependency(name, origin=REMOTE if source else LOCAL)
