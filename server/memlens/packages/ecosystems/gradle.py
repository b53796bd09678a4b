"""Gradle's lock files, and what its scripts say in so many words. No script is run."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memlens.packages.ecosystems.common import (
    Dependency,
    Mentions,
    Unread,
    settings_near,
    text_of,
    toml_of,
)
from memlens.packages.ecosystems.maven import released

_SCRIPTS = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_REPOSITORY = re.compile(
    r"""\b(?:maven|ivy)\s*(?:\([^"')]*|\{[^}]{0,500}?\b(?:url|setUrl)\b[^"'\n]*)["']?([^"'\s]*)"""
)
_COMMENT_OR_STRING = re.compile(r"""("[^"\n]*"|'[^'\n]*')|//.*|/\*[\s\S]*?(?:\*/|\Z)""")
_CONFIGURATION = (
    r"\b(?:\w*(?:[iI]mplementation|[cC]ompileOnly|[rR]untimeOnly|Api|Compile|[aA]nnotationProcessor)"
    r"|api|compile|runtime|kapt|ksp)\s*\(?\s*"
)
_COORDINATES = re.compile(_CONFIGURATION + r"""["']([\w.-]+:[\w.-]+)(?::([^"':@]+))?[^"'\n]*["']""")
_NAMED_PARTS = re.compile(
    _CONFIGURATION + r"""group\s*[:=]\s*["']([\w.-]+)["'],\s*name\s*[:=]\s*["']([\w.-]+)["']"""
    r"""(?:,\s*version\s*[:=]\s*["']([^"']+))?"""
)
_FROM_CATALOG = re.compile(_CONFIGURATION + r"libs\.([\w.]+)")


def lock(file: Path) -> Mentions:
    registries = repositories(file)
    for name, version in re.findall(r"^([\w.-]+:[\w.-]+):([^=\s]+)=", text_of(file), re.MULTILINE):
        yield Dependency(name, version, registries, is_locked=True)


def script(file: Path) -> Mentions:
    if (file.parent / "gradle.lockfile").is_file():
        return
    text, registries = _COMMENT_OR_STRING.sub(r"\1", text_of(file)), repositories(file)
    named = _COORDINATES.findall(text)
    named += ((f"{group}:{name}", version) for group, name, version in _NAMED_PARTS.findall(text))
    for catalog in map(toml_of, settings_near(file, "gradle/libs.versions.toml")[:1]):
        named += (item for alias in _FROM_CATALOG.findall(text) for item in _in(catalog, alias))
    for name, version in named:
        # A version such as 1.+ is a range.
        is_dynamic = version.endswith("+") or version.startswith("latest.")
        yield released(name, "" if is_dynamic else version, registries)
    if re.search(r"\bdependencies\b", text):
        yield Unread(
            "only the dependencies that a Gradle script spells out are read. "
            "A gradle.lockfile or a bill of materials has them all"
        )


def repositories(file: Path) -> tuple[str, ...]:
    scripts = map(text_of, settings_near(file, *_SCRIPTS))
    return tuple(url for text in scripts for url in _REPOSITORY.findall(text))


def _in(catalog: dict[str, Any], alias: str) -> Iterator[tuple[str, str]]:
    """Give the name and version of each library that a script means by `libs.ALIAS`."""
    libraries, bundles = (
        {_dotted(name): value for name, value in catalog.get(table, {}).items()}
        for table in ("libraries", "bundles")
    )
    aliases = bundles.get(alias.removeprefix("bundles."), []) if "bundles." in alias else [alias]
    for entry in filter(None, (libraries.get(_dotted(name)) for name in aliases)):
        if isinstance(entry, str):
            group, name, *rest = entry.split(":")
            yield f"{group}:{name}", "".join(rest[:1])
            continue
        version = entry.get("version", "")
        if isinstance(version, dict) and "ref" in version:
            version = catalog.get("versions", {}).get(version["ref"], "")
        if isinstance(version, dict):
            version = version.get("prefer") or version.get("strictly") or version.get("require", "")
        yield entry.get("module") or f"{entry['group']}:{entry['name']}", version


def _dotted(alias: str) -> str:
    return re.sub(r"[-_]", ".", alias)
