"""The indexes that the settings of Python's package managers name: the user's, and a project's."""

import configparser
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memlens.packages.ecosystems.common import (
    UNNAMED_REGISTRY,
    Login,
    existing,
    public_registry,
    settings_near,
    toml_of,
)


def user_registries() -> list[str]:
    """Give the indexes of the user's pip and uv, in the order to ask them.

    Extra ones come first: they hold the private packages, whose names the main one must not hear.
    """
    pip, uv = _pip_settings(_user_pip_files()), _user_uv_settings()
    variables = ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")
    main = [*(os.environ.get(name) for name in variables), pip.get("index-url")]
    extra = (os.environ.get("PIP_EXTRA_INDEX_URL") or pip.get("extra-index-url", "")).split()
    for name in ("UV_INDEX", "UV_EXTRA_INDEX_URL"):
        extra += (re.sub(r"^[\w-]+=", "", url) for url in os.environ.get(name, "").split())
    for index in uv.get("index", []):
        (main if index.get("default") else extra).append(index["url"])
    main += uv.get("index-url"), public_registry("pypi")
    first = re.sub(r"^[\w-]+=", "", next(filter(None, main)))
    return [*extra, *uv.get("extra-index-url", []), first]


def user_logins() -> Iterator[Login]:
    """Give those that uv takes from variables, for the indexes that the user has named."""
    named = {index.get("name", ""): index["url"] for index in _user_uv_settings().get("index", [])}
    for variable in ("UV_INDEX", "UV_DEFAULT_INDEX"):
        named |= dict(re.findall(r"(?:^|\s)([\w-]+)=(\S+)", os.environ.get(variable, "")))
    for name, url in named.items():
        stem = f"UV_INDEX_{re.sub(r'[^A-Z0-9]', '_', name.upper())}"
        user, password = (os.environ.get(f"{stem}_{part}", "") for part in ("USERNAME", "PASSWORD"))
        if user or password:
            yield Login(url, user, password)


def _user_pip_files() -> list[Path]:
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    folders = [Path("/etc"), Path.home() / ".pip", _config_home() / "pip", Path(sys.prefix)]
    folders.append(Path(os.environ.get("APPDATA", "/"), "pip"))
    return [*(folder / name for folder in folders), Path(os.environ.get("PIP_CONFIG_FILE", ""))]


def _user_uv_settings() -> dict[str, Any]:
    files = existing(Path(os.environ.get("APPDATA") or _config_home(), "uv/uv.toml"))
    return toml_of(files[0]) if files else {}


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _pip_settings(files: list[Path]) -> dict[str, str]:
    parser = configparser.RawConfigParser()
    parser.read(files, "utf-8-sig")
    sections = (parser[name] for name in ("global", "install") if parser.has_section(name))
    return {key.replace("_", "-"): value for section in sections for key, value in section.items()}


def project_indexes(file: Path) -> tuple[str, ...]:
    """Give the indexes that the project's settings would ask for any package."""
    pip = _pip_settings(settings_near(file, "pip.conf", "pip.ini"))
    urls = f"{pip.get('index-url', '')} {pip.get('extra-index-url', '')}".split()
    for settings in settings_near(file, "pyproject.toml", "uv.toml", "pdm.toml", "Pipfile"):
        table = toml_of(settings)
        uv = table.get("tool", {}).get("uv", table)
        for options in (uv, uv.get("pip", {})):
            urls += [options.get("index-url"), *options.get("extra-index-url", [])]
            urls += options.get("find-links", [])
        for index in _declared_indexes(table):
            if not index.get("explicit") and index.get("priority") != "explicit":
                urls.append(index.get("url", ""))
    return tuple(filter(None, urls))


def _declared_indexes(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    tools = table.get("tool", {})
    for part in (table, *(tools.get(name, {}) for name in ("uv", "poetry", "pdm"))):
        yield from (*part.get("index", []), *part.get("source", []))
    yield from table.get("pypi", {}).values()


def index_named(name: str, file: Path) -> tuple[str]:
    tables = map(toml_of, settings_near(file, "pyproject.toml", "uv.toml", "Pipfile"))
    urls = (i.get("url") for t in tables for i in _declared_indexes(t) if i.get("name") == name)
    fallback = public_registry("pypi") if name.lower() == "pypi" else UNNAMED_REGISTRY
    return (next(filter(None, urls), fallback),)
