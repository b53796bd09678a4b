"""Python's packages: pip, uv, Poetry, PDM and Pipenv."""

import configparser
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from memlens.packages.ecosystems.common import (
    LOCAL,
    REMOTE,
    Dependency,
    Member,
    Mentions,
    existing,
    origin_of,
    project_folders,
    public_registry,
    settings_near,
    text_of,
    toml_of,
)
from memlens.source.discovery import repository_root

_INDEX_OPTION = re.compile(r"(?:-[if]|--(?:(?:extra-)?index-url|find-links|pypi-url))[ =]*(\S+)")
_INCLUDE_OPTION = re.compile(r"(-r|-c|--requirement|--constraint)[ =]*(.+)")
_ARCHIVE_SUFFIXES = (".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2")
# How the public index, and so any mirror of it, lays out its files.
_PUBLIC_FILE = re.compile(r"/packages/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{60}/")
# Stands for an index that has no address, and so is none of the user's.
_UNNAMED_INDEX = "unnamed"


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
    return [*extra, *uv.get("extra-index-url", []), next(filter(None, main))]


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


def _project_indexes(file: Path) -> tuple[str, ...]:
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


def _index_named(name: str, file: Path) -> tuple[str]:
    tables = map(toml_of, settings_near(file, "pyproject.toml", "uv.toml"))
    urls = (i.get("url") for t in tables for i in _declared_indexes(t) if i.get("name") == name)
    fallback = public_registry("pypi") if name.lower() == "pypi" else _UNNAMED_INDEX
    return (next(filter(None, urls), fallback),)


def requirements(file: Path) -> Mentions:
    """An index option applies to the whole file, and to the files that it includes."""
    lines = [*_lines(file, repository_root(file) or [*project_folders(file)][:2][-1], set())]
    named = [match[1].strip("\"'") for line in lines if (match := _INDEX_OPTION.match(line))]
    if "--no-index" in lines and not named:
        named = [_UNNAMED_INDEX]
    yield from _requirements(lines, tuple(named) or _project_indexes(file))


def _lines(file: Path, top: Path, seen: set[Path]) -> Iterator[str]:
    seen.add(file.resolve())
    for line in text_of(file).replace("\\\n", " ").split("\n"):
        line = re.split(r"(?:^|\s)#", line)[0].strip()
        if not (include := _INCLUDE_OPTION.match(line)):
            yield line
            continue
        included = (file.parent / include[2]).resolve()
        # The lines of any file on the machine would otherwise be sent out as names.
        is_inside = included.is_relative_to(top.resolve()) and included.suffix in (".txt", ".in")
        if not is_inside or not included.is_file():
            raise ValueError(f"it includes {include[2]}, which is no requirements file here")
        if included not in seen:
            is_constraint = include[1] in ("-c", "--constraint")
            inner = _lines(included, top, seen)
            yield from filter(_INDEX_OPTION.match, inner) if is_constraint else inner


def _requirements(lines: Iterable[str], indexes: tuple[str, ...]) -> Iterator[Dependency]:
    for line in lines:
        editable = re.match(r"(?:-e|--editable)[ =]*(.+)", line)
        line = editable[1] if editable else re.split(r"\s--", line)[0]
        if not line or line.startswith("-") or re.fullmatch(r"\./?(?:\[.*\])?", line):
            continue
        try:
            wanted = Requirement(line)
        except InvalidRequirement:
            egg = re.search(r"[#&]egg=([\w.-]+)", line)
            if egg or "/" in line or line.startswith("."):
                yield Dependency(egg[1] if egg else line, origin=origin_of(line))
            else:
                yield Dependency(line)
            continue
        if wanted.url or editable or wanted.name.endswith(_ARCHIVE_SUFFIXES):
            yield Dependency(wanted.name, origin=origin_of(wanted.url or ""))
        else:
            pins = (s for s in wanted.specifier if "==" in s.operator and "*" not in s.version)
            yield Dependency(wanted.name, next((pin.version for pin in pins), None), indexes)


def pyproject(file: Path) -> Mentions:
    table, indexes = toml_of(file), _project_indexes(file)
    project, poetry = table.get("project", {}), table.get("tool", {}).get("poetry", {})
    if name := project.get("name") or poetry.get("name"):
        yield Member(name)
    groups = [project.get("dependencies", []), *project.get("optional-dependencies", {}).values()]
    groups += table.get("dependency-groups", {}).values()
    lines = [line for group in groups for line in group if isinstance(line, str)]
    sources = _uv_sources(file)
    for dependency in _requirements(lines, indexes):
        if source := sources.get(canonicalize_name(dependency.name)):
            yield from _from_tables(dependency.name, dependency.version, source, file, indexes)
        else:
            yield dependency
    tables = [poetry.get("dependencies", {}), poetry.get("dev-dependencies", {})]
    tables += (group.get("dependencies", {}) for group in poetry.get("group", {}).values())
    for name, wanted in (item for group in tables for item in group.items()):
        if name != "python":
            details = {"version": wanted} if isinstance(wanted, str) else wanted
            yield from _from_tables(name, None, details, file, indexes)


def _uv_sources(file: Path) -> dict[str, Any]:
    """A workspace's members inherit its sources."""
    tables = map(toml_of, reversed(settings_near(file, "pyproject.toml")))
    sources = (table.get("tool", {}).get("uv", {}).get("sources", {}) for table in tables)
    return {canonicalize_name(name): value for part in sources for name, value in part.items()}


def _from_tables(
    name: str, version: str | None, tables: Any, file: Path, indexes: tuple[str, ...]
) -> Iterator[Dependency]:
    """Read a source of uv's or a dependency of Poetry's. Either may be a list of several."""
    for table in tables if isinstance(tables, list) else [tables]:
        exact = re.fullmatch(r"(?:==)? *(\d[\w.!+]*)", table.get("version", ""))
        index = table.get("index") or table.get("source")
        registries = _index_named(index, file) if index else indexes
        yield Dependency(name, exact[1] if exact else version, registries, _origin(table))


def _origin(table: dict[str, Any]) -> str | None:
    if table.keys() & {"git", "hg", "svn", "bzr", "vcs", "url", "archive"}:
        return REMOTE
    if table.keys() & {"path", "file", "directory", "workspace", "editable", "virtual"}:
        return LOCAL
    return None


def uv_lock(file: Path) -> Mentions:
    for package in toml_of(file).get("package", []):
        source = package.get("source", {})
        if "." in (source.get("editable"), source.get("virtual")):
            yield Member(package["name"])
        else:
            yield _locked(package, (source.get("registry", _UNNAMED_INDEX),), _origin(source))


def poetry_lock(file: Path) -> Mentions:
    for package in toml_of(file).get("package", []):
        source = package.get("source", {"type": "legacy", "url": public_registry("pypi")})
        is_indexed = source.get("type", "").lower() in ("legacy", "pypi")
        yield _locked(package, (source["url"],), None if is_indexed else origin_of(source["url"]))


def pdm_lock(file: Path) -> Mentions:
    indexes = _project_indexes(file)
    for package in toml_of(file).get("package", []):
        yield _locked(package, _hosts(package.get("files", [])) or indexes, _origin(package))


def pylock(file: Path) -> Mentions:
    indexes = _project_indexes(file)
    for package in toml_of(file).get("packages", []):
        files = [*filter(None, [package.get("sdist")]), *package.get("wheels", [])]
        if "index" in package:
            yield _locked(package, (package["index"],), _origin(package))
        elif files and all("path" in entry for entry in files):
            yield _locked(package, (), LOCAL)
        else:
            yield _locked(package, _hosts(files) or indexes, _origin(package))


def _hosts(files: list[dict[str, Any]]) -> tuple[str, ...]:
    urls = [entry["url"] for entry in files if "url" in entry][:1]
    return tuple(public_registry("pypi") if _PUBLIC_FILE.search(url) else url for url in urls)


def pipfile_lock(file: Path) -> Mentions:
    lock = json.loads(text_of(file))
    sources = {source["name"]: source["url"] for source in lock.get("_meta", {}).get("sources", [])}
    indexes = tuple(sources.values()) or _project_indexes(file)
    for group in (group for name, group in lock.items() if name != "_meta"):
        for name, package in group.items():
            version = package.get("version", "").lstrip("=") or None
            registries = (
                (sources[package["index"]],) if package.get("index") in sources else indexes
            )
            yield _locked({"name": name, "version": version}, registries, _origin(package))


def _locked(package: dict[str, Any], registries: tuple[str, ...], origin: str | None) -> Dependency:
    return Dependency(package["name"], package.get("version"), registries, origin, is_locked=True)
