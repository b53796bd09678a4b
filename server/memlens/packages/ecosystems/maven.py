"""Java's libraries, as Maven names them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from memlens.packages.ecosystems.common import (
    LOCAL,
    Dependency,
    Login,
    Member,
    Mentions,
    existing,
    project_folders,
    settings_near,
    xml_of,
)

# How many properties may refer to one another, and how long the result may be, in characters.
_MAX_PROPERTY_DEPTH = 5
_MAX_PROPERTY_LENGTH = 500
_MAX_PARENTS = 10


def user_mirror() -> str | None:
    """Give the mirror that the user's Maven asks in place of the public repository."""
    for mirror in _in_user_settings("{*}mirrors/{*}mirror"):
        mirrored = _field(mirror, "mirrorOf").replace(" ", "").split(",")
        if {"*", "external:*", "central"} & {*mirrored} and "!central" not in mirrored:
            return _field(mirror, "url")
    return None


def user_registries() -> list[str]:
    return _urls(_in_user_settings(".//{*}mirror")) + user_repositories()


def user_repositories() -> list[str]:
    """Give those of the user's profiles, which Maven asks before the public one."""
    return _urls(_in_user_settings(".//{*}repository"))


def user_logins() -> Iterator[Login]:
    """A server's entry is for the mirror or repository with its id. None is decrypted."""
    entries = [*_in_user_settings(".//{*}mirror"), *_in_user_settings(".//{*}repository")]
    variables = {f"env.{name}": value for name, value in os.environ.items()}
    for server in _in_user_settings("{*}servers/{*}server"):
        user, password = (
            re.sub(r"\$\{([^}]+)\}", lambda m: variables.get(m[1], m[0]), _field(server, name))
            for name in ("username", "password")
        )
        if password and not re.fullmatch(r"\{.*\}", password):
            same = (entry for entry in entries if _field(entry, "id") == _field(server, "id"))
            yield from (Login(url, user, password) for url in _urls(same))


def _urls(entries: Iterator[Element]) -> list[str]:
    return [url for entry in entries if (url := _field(entry, "url")).startswith("http")]


def _in_user_settings(path: str) -> Iterator[Element]:
    for file in existing(Path.home() / ".m2/settings.xml"):
        yield from xml_of(file).iterfind(path)


def _field(element: Element, path: str) -> str:
    return element.findtext("/".join(f"{{*}}{name}" for name in path.split("/")), "").strip()


def pom(file: Path) -> Mentions:
    """Maven asks each repository for each library, so any library may be a private one's."""
    root = xml_of(file)
    parents = [root, *_parents(file, root)]
    lineage = [*parents, *map(xml_of, settings_near(file, "pom.xml", ".mvn/settings.xml"))]
    properties = {
        element.tag.rpartition("}")[2]: (element.text or "").strip()
        for project in reversed(lineage)
        for element in project.iterfind("{*}properties/*")
    }
    for name in ("groupId", "artifactId", "version"):
        properties[f"project.{name}"] = _field(root, name) or _field(root, f"parent/{name}")
        properties[f"project.parent.{name}"] = _field(root, f"parent/{name}")

    def value(element: Element, name: str) -> str:
        return _expanded(_field(element, name), properties)

    registries = tuple(_expanded(url, properties) for url in _repositories_in(lineage))
    yield Member(f"{properties['project.groupId']}:{properties['project.artifactId']}")

    def name_of(entry: Element) -> str:
        return f"{value(entry, 'groupId')}:{value(entry, 'artifactId')}"

    managed = {
        name_of(entry): value(entry, "version")
        for project in reversed(parents)
        for entry in project.iterfind(".//{*}dependencyManagement//{*}dependency")
    }
    # These only set versions, or serve the build.
    others = {
        entry
        for part in ("dependencyManagement", "plugin")
        for entry in root.iterfind(f".//{{*}}{part}//{{*}}dependency")
    }
    for entry in root.iterfind(".//{*}dependency"):
        if entry in others or value(entry, "type") == "pom":
            continue
        name = name_of(entry)
        version = value(entry, "version") or managed.get(name, "")
        if value(entry, "scope") == "system":
            yield Dependency(name, origin=LOCAL)
        elif not version or "${" in version:
            obstacle = "takes its version from a parent or an imported POM that is not here"
            yield Dependency(name, None, registries, obstacle=obstacle)
        else:
            yield released(name, version, registries)


def repositories(file: Path) -> tuple[str, ...]:
    """Give those that the POMs and settings around a file name."""
    return _repositories_in([*map(xml_of, settings_near(file, "pom.xml", ".mvn/settings.xml"))])


def _repositories_in(projects: list[Element]) -> tuple[str, ...]:
    return tuple(
        _field(repository, "url")
        for project in projects
        for path in (".//{*}repositories/{*}repository", "{*}mirrors/{*}mirror")
        for repository in project.iterfind(path)
        if _field(repository, "releases/enabled") != "false"
    )


def released(name: str, version: str, registries: tuple[str, ...]) -> Dependency:
    if version.endswith("-SNAPSHOT"):
        return Dependency(name, origin="a build that was never released")
    return Dependency(name, re.sub(r"^\[([^,]+)\]$", r"\1", version) or None, registries)


def _parents(file: Path, root: Element) -> Iterator[Element]:
    """Give the POMs that one inherits from, as far as they are in the project."""
    top = [*project_folders(file)][-1].resolve()
    for _ in range(_MAX_PARENTS):
        wanted = _field(root, "parent/artifactId")
        file = (file.parent / (_field(root, "parent/relativePath") or "..")).resolve()
        file = file / "pom.xml" if file.is_dir() else file
        if not (wanted and file.is_file() and file.is_relative_to(top)):
            return
        root = xml_of(file)
        if _field(root, "artifactId") != wanted:
            return
        yield root


def _expanded(text: str, properties: dict[str, str]) -> str:
    for _ in range(_MAX_PROPERTY_DEPTH):
        text = re.sub(r"\$\{([^}]+)\}", lambda m: properties.get(m[1], m[0]), text)
        text = text[:_MAX_PROPERTY_LENGTH]
    return text
