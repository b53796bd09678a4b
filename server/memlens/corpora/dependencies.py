"""The packages that a project's lock files and manifests name, as package URLs."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from packageurl import PackageURL
from packaging.requirements import InvalidRequirement, Requirement

from memlens.base.errors import MemlensError
from memlens.corpora.manifests import MALFORMED
from memlens.source.decoding import read_source
from memlens.source.discovery import discover

_MAX_BYTES = 50_000_000
_Named = Iterable[tuple[str, str | None]]  # names and versions


@dataclass(frozen=True)
class Dependencies:
    """The packages to fetch, and a sentence on each one that must not or cannot be fetched."""

    purls: list[str]
    skipped: list[str]


def read_dependencies(root: Path) -> Dependencies:
    """Read a lock file or manifest, or every such file under a folder."""
    return Dependencies(dependencies(root), [])


def dependencies(root: Path) -> list[str]:
    """List them for a file, or for every such file under a folder.

    A pinned version of a package stands in for any mention of it that is not pinned. Only names
    and versions are taken, so a project cannot choose where a download comes from.
    """
    found: set[PackageURL] = set()
    files = [f for f in discover([root], lambda f: bool(_reader(f.name))) if isinstance(f, Path)]
    for file in files:
        if not (reader := _reader(file.name)):
            raise MemlensError(f"{file} is none of {', '.join(_READERS)}.")
        try:
            named = reader[1](read_source(file, _MAX_BYTES))
            found.update(_purl(reader[0], name, version) for name, version in named)
        except MALFORMED as error:
            raise MemlensError(f"Cannot read the dependencies in {file}: {error}") from error
    if not found:
        raise MemlensError(f"No lock file or manifest in {root} names a dependency.")
    pinned = {purl._replace(version=None).to_string() for purl in found if purl.version}
    return sorted({purl.to_string() for purl in found} - pinned)


def _purl(kind: str, name: str, version: str | None) -> PackageURL:
    namespace, _, own = name.replace(":", "/").rpartition("/")
    return PackageURL(kind, namespace or None, own, version)


def _reader(filename: str) -> tuple[str, Callable[[str], _Named]] | None:
    return next((own for name, own in _READERS.items() if fnmatchcase(filename, name)), None)


def _requirements(lines: Iterable[str]) -> _Named:
    for line in lines:
        try:
            wanted = Requirement(re.split(r"\s(?:#|--)|\\$", line)[0])
        except InvalidRequirement:  # an option, a path or a comment
            continue
        pins = (s.version for s in wanted.specifier if "==" in s.operator and "*" not in s.version)
        if not wanted.url:
            yield wanted.name, next(pins, None)


def _pyproject(text: str) -> _Named:
    whole = tomllib.loads(text)
    own, poetry = whole.get("project", {}), whole.get("tool", {}).get("poetry", {})
    groups = [own.get("dependencies", []), *own.get("optional-dependencies", {}).values()]
    yield from _requirements(line for group in groups for line in group)
    yield from ((name, None) for name in poetry.get("dependencies", {}) if name != "python")


def _toml_lock(text: str, *, needs_source: bool = False) -> _Named:
    """A package from a folder or a repository is not the registry's package of that name."""
    whole = tomllib.loads(text)
    for own in whole.get("package", whole.get("packages", [])):
        source = str(own.get("source", "" if needs_source else "registry"))
        if "version" in own and re.search("registry|sparse|legacy", source):
            yield own["name"], own["version"]


def _pipfile(text: str) -> _Named:
    groups = (json.loads(text).get(name, {}).items() for name in ("default", "develop"))
    return [
        (name, own["version"][2:]) for group in groups for name, own in group if "version" in own
    ]


def _npm_lock(text: str) -> _Named:
    whole = json.loads(text)
    for path, own in whole.get("packages", {}).items():
        is_published = not own.get("resolved", "").startswith(("git", "file"))
        if "node_modules/" in path and "version" in own and is_published:
            yield own.get("name") or path.rpartition("node_modules/")[2], own["version"]
    pending = [] if "packages" in whole else [whole]
    while pending:
        for name, own in pending.pop().get("dependencies", {}).items():
            pending.append(own)
            yield from [(name, own["version"])] if own["version"][0].isdigit() else ()


def _npm_manifest(text: str) -> _Named:
    whole = json.loads(text)
    for name, wanted in (whole.get("dependencies", {}) | whole.get("devDependencies", {})).items():
        if not re.search("[:/]", wanted):
            yield name, wanted if re.fullmatch(r"\d+\.\d+\.\d+\S*", wanted) else None


def _pom(text: str) -> Iterator[tuple[str, str | None]]:
    root = ElementTree.fromstring(text.lstrip())
    values = {f"${{{p.tag.rpartition('}')[2]}}}": p.text for p in root.iterfind("{*}properties/*")}
    for own in root.iterfind(".//{*}dependency"):
        group, name, version = (
            own.findtext(f"{{*}}{n}") for n in ("groupId", "artifactId", "version")
        )
        yield f"{group}:{name}", values.get(version or "", version)


def _nuget_lock(text: str) -> _Named:
    targets = json.loads(text)["dependencies"].values()
    return [
        (n, own["resolved"]) for each in targets for n, own in each.items() if "resolved" in own
    ]


def _pairs(pattern: str) -> Callable[[str], _Named]:
    return re.compile(pattern, re.MULTILINE).findall


def _gems(text: str) -> _Named:
    published = "".join(part for part in text.split("\n\n") if part.startswith("GEM"))
    return _pairs(r"^ {4}(\S+) \(([^-)]+)")(published)


_READERS: dict[str, tuple[str, Callable[[str], _Named]]] = {
    "requirements*.txt": ("pypi", lambda text: _requirements(text.split("\n"))),
    "pyproject.toml": ("pypi", _pyproject),
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock*.toml"), ("pypi", _toml_lock)),
    "Pipfile.lock": ("pypi", _pipfile),
    "package.json": ("npm", _npm_manifest),
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), ("npm", _npm_lock)),
    "yarn.lock": ("npm", _pairs(r'^"?(@?[^@\s]+)@(?!workspace|patch).*:\n  version:? "?([^"\s]+)')),
    "pnpm-lock.yaml": ("npm", _pairs(r"^  '?/?(@?[^@\s']+)@(\d[^(:'\s]*)")),
    "Cargo.lock": ("cargo", partial(_toml_lock, needs_source=True)),
    "go.mod": ("golang", _pairs(r"^(?:require |[ \t]+)([\w.-]+\.\w+/\S+) (v\S+)(?: //.*)?$")),
    "Gemfile.lock": ("gem", _gems),
    "pom.xml": ("maven", _pom),
    "gradle.lockfile": ("maven", _pairs(r"^([\w.-]+:[\w.-]+):([^=\s]+)=")),
    "packages.lock.json": ("nuget", _nuget_lock),
    "*.csproj": ("nuget", _pairs(r'<PackageReference\s+Include="([^"]+)"\s+Version="([^"]+)"')),
}
