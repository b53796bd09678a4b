"""The package URL that a project's own manifests give it."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from posixpath import splitext
from xml.etree import ElementTree

from packageurl import PackageURL

from memlens.source.manifests import MALFORMED, read_manifest

Manifests = Mapping[str, Callable[[], str]]  # how to read each of a source's manifests, by path

# For each type of package URL: the manifests that name such a package, and its code's suffixes.
_KINDS = {
    "cargo": ("Cargo.toml", ".rs"),
    "composer": ("composer.json", ".php"),
    "gem": ("*.gemspec", ".rb"),
    "golang": ("go.mod", ".go"),
    "maven": ("pom.xml", ".java .kt .scala .groovy"),
    "npm": ("package.json", ".js .mjs .cjs .jsx .ts .tsx"),
    "pypi": ("PKG-INFO pyproject.toml setup.cfg", ".py"),
}
# Anything else is a variable that a build fills in, or is no name.
_NAME = re.compile(r"@?[\w.~-]{1,100}(?:/[\w.~-]{1,100}){0,9}", re.ASCII)


def kind_of(path: str) -> str:
    """Give the type of package that a file's language is released in, or an empty string."""
    suffix = splitext(path)[1]
    return next((kind for kind, (_, suffixes) in _KINDS.items() if suffix in suffixes.split()), "")


def own_purl(kind: str, path: str, manifests: Manifests) -> PackageURL | None:
    """Name the package of this type that has the file at `path`, without a version."""
    patterns = _KINDS[kind][0].split() if kind in _KINDS else []
    for folder in _folders(kind, path):
        names = [
            name
            for name in sorted(m.removeprefix(folder) for m in manifests if m.startswith(folder))
            if "/" not in name and any(fnmatchcase(name, pattern) for pattern in patterns)
        ]
        found = set()
        for name in names:
            with suppress(*MALFORMED):
                found.add(_purl_in(kind, name, manifests[folder + name]()))
        if found := found - {None}:
            return found.pop() if len(found) == 1 else None  # as when one repository has two gems
    return None


def _folders(kind: str, path: str) -> Iterator[str]:
    """Give the folders whose manifest may be a file's: a Maven module's, and then the top."""
    module, is_in_src, _ = path.partition("/src/")
    if kind == "maven" and is_in_src and not path.startswith("src/"):
        yield f"{module}/"
    yield ""


def _purl_in(kind: str, filename: str, text: str) -> PackageURL | None:
    name: str | None
    if kind == "maven":
        root = ElementTree.fromstring(text.lstrip())
        group = root.findtext("{*}groupId") or root.findtext("{*}parent/{*}groupId") or ""
        artifact = root.findtext("{*}artifactId") or ""
        has_code = (root.findtext("{*}packaging") or "").strip() != "pom"
        name = f"{group.strip()}/{artifact.strip()}" if group and artifact and has_code else None
    elif kind in ("npm", "composer"):
        fields = json.loads(text)
        name = None if fields.get("private") else fields["name"]
    else:
        name = read_manifest(filename, text.encode(errors="replace")).name
    if not (name and _NAME.fullmatch(name)):
        return None
    namespace, _, name = name.rpartition("/")
    return PackageURL(kind, namespace, name)
