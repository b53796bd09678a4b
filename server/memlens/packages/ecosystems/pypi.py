"""Python's manifests: requirements, pyproject.toml and Pipfile."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from memlens.packages.checksums import from_hex
from memlens.packages.ecosystems.common import (
    LOCAL,
    REMOTE,
    UNNAMED_REGISTRY,
    Dependency,
    Member,
    Mentions,
    origin_of,
    project_folders,
    settings_near,
    text_of,
    toml_of,
)
from memlens.packages.ecosystems.pip_settings import index_named, project_indexes
from memlens.source.discovery import repository_root

_INDEX_OPTION = re.compile(r"(?:-[if]|--(?:(?:extra-)?index-url|find-links|pypi-url))[ =]*(\S+)")
_INCLUDE_OPTION = re.compile(r"(-r|-c|--requirement|--constraint)[ =]*(.+)")
# Marks a line of a file of constraints, which narrows a requirement and is none itself.
_CONSTRAINT = "--constrains "
_ARCHIVE_SUFFIXES = (".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2")


def requirements(file: Path) -> Mentions:
    """An index option applies to the whole file, and to the files that it includes."""
    lines = [*_lines(file, repository_root(file) or [*project_folders(file)][:2][-1], set())]
    named = [match[1].strip("\"'") for line in lines if (match := _INDEX_OPTION.match(line))]
    if "--no-index" in lines and not named:
        named = [UNNAMED_REGISTRY]
    indexes = tuple(named) or project_indexes(file)
    constraining = (line.removeprefix(_CONSTRAINT) for line in lines if _CONSTRAINT in line)
    constraints = {canonicalize_name(c.name): c for c in _requirements(constraining, indexes)}
    for dependency in _requirements(lines, indexes):
        constraint = constraints.get(canonicalize_name(dependency.name))
        if not constraint or dependency.version or dependency.origin:
            yield dependency
        elif constraint.version or constraint.origin:
            yield constraint
        else:
            both = ",".join(filter(None, (dependency.range, constraint.range)))
            yield replace(dependency, range=both or None)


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
            for inner in _lines(included, top, seen):
                yield _CONSTRAINT + inner if is_constraint and inner[:1].isalnum() else inner


def _requirements(lines: Iterable[str], indexes: tuple[str, ...]) -> Iterator[Dependency]:
    for line in lines:
        checksums = from_hex(*re.findall(r"--hash[ =]+(\S+)", line))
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
            if pin := next(pins, None):
                yield Dependency(wanted.name, pin.version, indexes, checksums=checksums)
            else:
                yield Dependency(wanted.name, None, indexes, range=str(wanted.specifier) or None)


def pyproject(file: Path) -> Mentions:
    table, indexes = toml_of(file), project_indexes(file)
    project, poetry = table.get("project", {}), table.get("tool", {}).get("poetry", {})
    if name := project.get("name") or poetry.get("name"):
        yield Member(name)
    groups = [project.get("dependencies", []), *project.get("optional-dependencies", {}).values()]
    groups += table.get("dependency-groups", {}).values()
    groups.append(table.get("tool", {}).get("uv", {}).get("dev-dependencies", []))
    groups += table.get("tool", {}).get("pdm", {}).get("dev-dependencies", {}).values()
    lines = [line for group in groups for line in group if isinstance(line, str)]
    sources = _uv_sources(file)
    for dependency in _requirements(lines, indexes):
        if source := sources.get(canonicalize_name(dependency.name)):
            yield from _from_tables(dependency, source, file)
        else:
            yield dependency
    tables = [poetry.get("dependencies", {}), poetry.get("dev-dependencies", {})]
    tables += (group.get("dependencies", {}) for group in poetry.get("group", {}).values())
    for name, wanted in (item for group in tables for item in group.items()):
        if name != "python":
            details = {"version": wanted} if isinstance(wanted, str) else wanted
            yield from _from_tables(Dependency(name, None, indexes), details, file)


def pipfile(file: Path) -> Mentions:
    table, indexes = toml_of(file), project_indexes(file)
    for name, wanted in (table.get("packages", {}) | table.get("dev-packages", {})).items():
        details = {"version": wanted} if isinstance(wanted, str) else wanted
        yield from _from_tables(Dependency(name, None, indexes), details, file)


def _uv_sources(file: Path) -> dict[str, Any]:
    """A workspace's members inherit its sources."""
    tables = map(toml_of, reversed(settings_near(file, "pyproject.toml")))
    sources = (table.get("tool", {}).get("uv", {}).get("sources", {}) for table in tables)
    return {canonicalize_name(name): value for part in sources for name, value in part.items()}


def _from_tables(dependency: Dependency, tables: Any, file: Path) -> Iterator[Dependency]:
    """Read a source of uv's or a dependency of Poetry's. Either may be a list of several."""
    for table in tables if isinstance(tables, list) else [tables]:
        index = table.get("index") or table.get("source")
        registries = index_named(index, file) if index else dependency.registries
        found = replace(dependency, registries=registries, origin=origin_in(table))
        wanted = table.get("version", "*").strip()
        if exact := re.fullmatch(r"={0,2} *(\d[\w.!+]*)", wanted):
            yield replace(found, version=exact[1])
        else:
            yield found if wanted == "*" else replace(found, range=_poetry_range(wanted))


def _poetry_range(wanted: str) -> str:
    """Spell Poetry's `^1.2`, `~1.2` and `1.*` as pip would. Alternatives stay apart by `||`."""

    def specifiers(sign: str, version: str) -> str:
        if sign not in ("^", "~"):
            return f"{'==' if sign in ('', '=') else sign}{version}"
        numbers = [int(n) for n in re.split(r"[^\d.]", version)[0].split(".") if n]
        if sign == "~":
            kept = min(1, len(numbers) - 1)
        else:
            kept = next((n for n, number in enumerate(numbers) if number), len(numbers) - 1)
        limit = ".".join(map(str, [*numbers[:kept], numbers[kept] + 1]))
        return f">={version.removesuffix('.*')},<{limit}"

    terms = (re.findall(r"([<>=!~^]*) *(\d[\w.!+*-]*)", part) for part in re.split(r"\|+", wanted))
    return "||".join(",".join(specifiers(*term) for term in part) for part in terms)


def origin_in(table: dict[str, Any]) -> str | None:
    if table.keys() & {"git", "hg", "svn", "bzr", "vcs", "url", "archive"}:
        return REMOTE
    if table.keys() & {"path", "file", "directory", "workspace", "editable", "virtual"}:
        return LOCAL
    return None
