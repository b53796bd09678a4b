""".NET's packages."""

import json
import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from xml.etree.ElementTree import Element

from memlens.packages.checksums import NUGET_CONTENT, from_base64
from memlens.packages.ecosystems.common import (
    LOCAL,
    Dependency,
    Member,
    Mentions,
    existing,
    host_of,
    public_registry,
    settings_near,
    text_of,
    xml_of,
)

_SETTINGS_FILES = ("nuget.config", "NuGet.config", "NuGet.Config", "Nuget.config", "Nuget.Config")


def user_registries() -> list[str]:
    feeds = feeds_in([*map(xml_of, user_files())])
    return [url for url in feeds.values() if url.startswith(("http://", "https://"))]


def public_feed() -> str:
    return f"https://api.{host_of(public_registry('nuget')).removeprefix('www.')}/v3/index.json"


def normalized(version: str) -> str:
    """Spell a version as a feed's paths do: with three numbers, or four if the last is not 0."""
    release, dash, label = version.partition("+")[0].partition("-")
    numbers = [part.lstrip("0") or "0" for part in release.split(".")] + ["0"] * 3
    return ".".join(numbers[: 3 if numbers[3] == "0" else 4]) + dash + label


def user_files() -> list[Path]:
    return existing(Path(os.environ.get("APPDATA") or Path.home() / ".nuget", "NuGet/NuGet.Config"))


def feeds_in(settings: list[Element]) -> dict[str, str]:
    """Give each feed's address by its key. The nearest file comes first, and has the last word."""
    feeds: dict[str, str] = {}
    for entry in (e for root in reversed(settings) for e in root.iterfind("packageSources/*")):
        if entry.tag == "clear":
            feeds.clear()
        elif entry.tag == "add":
            feeds[entry.attrib["key"]] = entry.attrib["value"]
    return feeds


class Project:
    """The feeds that NuGet would ask for a project, and the packages that are mapped to each."""

    def __init__(self, file: Path) -> None:
        settings = [*map(xml_of, settings_near(file, *_SETTINGS_FILES) + user_files())]
        self._feeds = feeds_in(settings)
        self._patterns = [
            (package.attrib["pattern"].lower(), source.attrib["key"])
            for root in settings
            for source in root.iterfind("packageSourceMapping/packageSource")
            for package in source.iterfind("package")
        ]
        builds = [*file.parent.glob("*.??proj"), *settings_near(file, "Directory.Build.props")]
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
    root, project = xml_of(file), Project(file)
    package_id = root.findtext(".//{*}PackageId") or file.stem
    central = [*map(xml_of, settings_near(file, "Directory.Packages.props"))]
    shared = [*map(xml_of, settings_near(file, "Directory.Build.props")[:1])]
    documents = [*shared, *reversed(central), root]  # the last has the last word
    properties = {
        element.tag.rpartition("}")[2]: (element.text or "").strip()
        for document in documents
        for element in document.iterfind(".//{*}PropertyGroup/*")
    }
    managed = {
        (entry.get("Include") or entry.get("Update") or "").lower(): _version_in(entry)
        for document in documents
        for entry in document.iterfind(".//{*}PackageVersion")
    }
    referenced = set()
    for reference in (element for document in documents for element in document.iter()):
        if reference.tag.endswith("PackageReference") and (name := reference.get("Include")):
            referenced.add(name.lower())
            wanted = _version_in(reference) or managed.get(name.lower(), "")
            wanted = re.sub(r"\$\((\w+)\)", lambda m: properties.get(m[1], m[0]), wanted)
            if wanted or central:
                yield _dependency(name, wanted, project.registries(name))
            else:
                obstacle = "takes its version from a Directory.Packages.props, which is not here"
                yield Dependency(name, None, project.registries(name), obstacle=obstacle)
    # A sample is often named after the package that it shows.
    if package_id.lower() not in referenced:
        yield Member(package_id)


def _version_in(entry: Element) -> str:
    names = ("VersionOverride", "Version", "version")
    found = (entry.get(name) or entry.findtext(f"{{*}}{name}") for name in names)
    return next(filter(None, found), "").strip()


def _dependency(name: str, wanted: str, registries: tuple[str, ...]) -> Dependency:
    if "*" in wanted or "," in wanted:
        return Dependency(name, None, registries, range=wanted)
    return Dependency(name, wanted.strip("[] ") or None, registries)


def packages_config(file: Path) -> Mentions:
    project = Project(file)
    for package in xml_of(file).iterfind("package"):
        name = package.attrib["id"]
        yield _dependency(name, _version_in(package), project.registries(name))


def packages_lock(file: Path) -> Mentions:
    project = Project(file)
    for target in json.loads(text_of(file))["dependencies"].values():
        for name, entry in target.items():
            if "resolved" in entry:
                version, feeds = entry["resolved"], project.registries(name)
                checksums = from_base64(NUGET_CONTENT, entry.get("contentHash", ""))
                yield Dependency(name, version, feeds, is_locked=True, checksums=checksums)
            else:
                yield Dependency(name, origin=LOCAL)
