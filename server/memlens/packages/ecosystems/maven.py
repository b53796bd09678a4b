"""Java's libraries: Maven and Gradle."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from memlens.packages.ecosystems.common import (
    LOCAL,
    Dependency,
    Member,
    Mentions,
    existing,
    settings_near,
    text_of,
    xml_of,
)

# How many properties may refer to one another, and how long the result may be, in characters.
_MAX_PROPERTY_DEPTH = 5
_MAX_PROPERTY_LENGTH = 500
_GRADLE_SCRIPTS = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_GRADLE_REPOSITORY = re.compile(
    r"""\b(?:maven|ivy)\s*(?:\([^"')]*|\{[^}]{0,500}?\b(?:url|setUrl)\b[^"'\n]*)["']?([^"'\s]*)"""
)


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
    lineage = [*map(xml_of, settings_near(file, "pom.xml", ".mvn/settings.xml"))]
    properties = {
        element.tag.rpartition("}")[2]: (element.text or "").strip()
        for project in reversed(lineage)
        for element in project.iterfind("{*}properties/*")
    }
    for name in ("groupId", "artifactId", "version"):
        properties[f"project.{name}"] = _field(root, name) or _field(root, f"parent/{name}")

    def value(element: Element, name: str) -> str:
        return _expanded(_field(element, name), properties)

    registries = tuple(
        value(repository, "url")
        for project in lineage
        for path in (".//{*}repositories/{*}repository", "{*}mirrors/{*}mirror")
        for repository in project.iterfind(path)
        if _field(repository, "releases/enabled") != "false"
    )
    yield Member(f"{properties['project.groupId']}:{properties['project.artifactId']}")
    for entry in root.iterfind(".//{*}dependency"):
        name, scope = (
            f"{value(entry, 'groupId')}:{value(entry, 'artifactId')}",
            value(entry, "scope"),
        )
        version = value(entry, "version") or None
        if scope == "system":
            yield Dependency(name, origin=LOCAL)
        elif version and version.endswith("-SNAPSHOT"):
            yield Dependency(name, origin="a build that was never released")
        elif scope != "import":  # which only manages versions
            yield Dependency(name, version, registries)


def _expanded(text: str, properties: dict[str, str]) -> str:
    for _ in range(_MAX_PROPERTY_DEPTH):
        text = re.sub(r"\$\{([^}]+)\}", lambda m: properties.get(m[1], m[0]), text)
        text = text[:_MAX_PROPERTY_LENGTH]
    return text


def gradle_lock(file: Path) -> Mentions:
    scripts = map(text_of, settings_near(file, *_GRADLE_SCRIPTS))
    registries = tuple(url for script in scripts for url in _GRADLE_REPOSITORY.findall(script))
    for name, version in re.findall(r"^([\w.-]+:[\w.-]+):([^=\s]+)=", text_of(file), re.MULTILINE):
        yield Dependency(name, version, registries, is_locked=True)
