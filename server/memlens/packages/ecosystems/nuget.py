""".NET's packages."""

import json
import os
from fnmatch import fnmatchcase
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

_SETTINGS_FILES = ("nuget.config", "NuGet.config", "NuGet.Config", "Nuget.config", "Nuget.Config")


def user_registries() -> list[str]:
    feeds = _feeds([*map(xml_of, _user_files())])
    return [url for url in feeds.values() if url.startswith(("http://", "https://"))]


def _user_files() -> list[Path]:
    return existing(Path(os.environ.get("APPDATA") or Path.home() / ".nuget", "NuGet/NuGet.Config"))


def _feeds(settings: list[Element]) -> dict[str, str]:
    """Give each feed's address by its key. The nearest file comes first, and has the last word."""
    feeds: dict[str, str] = {}
    for entry in (e for root in reversed(settings) for e in root.iterfind("packageSources/*")):
        if entry.tag == "clear":
            feeds.clear()
        elif entry.tag == "add":
            feeds[entry.attrib["key"]] = entry.attrib["value"]
    return feeds


class _Project:
    """The feeds that NuGet would ask for a project, and the packages that are mapped to each."""

    def __init__(self, file: Path) -> None:
        settings = [*map(xml_of, settings_near(file, *_SETTINGS_FILES) + _user_files())]
        self._feeds = _feeds(settings)
        self._patterns = [
            (package.attrib["pattern"].lower(), source.attrib["key"])
            for root in settings
            for source in root.iterfind("packageSourceMapping/packageSource")
            for package in source.iterfind("package")
        ]
        builds = [*file.parent.glob("*.csproj"), *settings_near(file, "Directory.Build.props")]
        self._restore_sources = [
            url.strip()
            for root in map(xml_of, builds)
            for tag in ("RestoreSources", "RestoreAdditionalProjectSources")
            for element in root.iterfind(f".//{{*}}{tag}")
            for url in (element.text or "").split(";")
            if url.strip() not in ("", f"$({tag})")
        ]

    def registries(self, name: str) -> tuple[str, ...]:
        """The longest pattern that matches decides. With none, NuGet asks every feed."""
        matching = [(len(p), key) for p, key in self._patterns if fnmatchcase(name.lower(), p)]
        if not matching:
            return *self._feeds.values(), *self._restore_sources
        longest = max(matching)[0]
        return tuple(self._feeds.get(key, key) for length, key in matching if length == longest)


def csproj(file: Path) -> Mentions:
    root, project = xml_of(file), _Project(file)
    package_id = root.findtext(".//{*}PackageId") or file.stem
    referenced = set()
    for reference in root.iter():
        if reference.tag.endswith("PackageReference") and (name := reference.get("Include")):
            version = reference.get("Version") or reference.findtext("{*}Version")
            referenced.add(name.lower())
            yield Dependency(name, version, project.registries(name))
    # A sample is often named after the package that it shows.
    if package_id.lower() not in referenced:
        yield Member(package_id)


def packages_lock(file: Path) -> Mentions:
    project = _Project(file)
    for target in json.loads(text_of(file))["dependencies"].values():
        for name, entry in target.items():
            if "resolved" in entry:
                yield Dependency(name, entry["resolved"], project.registries(name), is_locked=True)
            else:
                yield Dependency(name, origin=LOCAL)
