"""What a package's own metadata says of it. The files are read as data, and never run."""

import gzip
import io
import json
import re
import tomllib
import zlib
from collections.abc import Callable
from email import message_from_string
from fnmatch import fnmatchcase
from typing import Any, NamedTuple
from xml.etree import ElementTree

from memlens.base.errors import Unscorable
from memlens.base.wording import visible
from memlens.source.decoding import MAX_FILE_BYTES, decode

MALFORMED = (
    *(Unscorable, ValueError, KeyError, TypeError, AttributeError, RecursionError),
    *(ElementTree.ParseError, OSError, EOFError, zlib.error),
)
# Some packages put their whole licence, and those of all that they bundle, in the field.
_MAX_LICENCE_CHARACTERS = 2_000
_MAX_NAME_CHARACTERS = 214  # npm's limit
_Fields = tuple[Any, ...]  # those of a Manifest, as they were written
SEE_FILE = "SEE LICENSE IN "  # npm's words for a licence that is in a file


class Manifest(NamedTuple):
    """What a manifest says."""

    name: str | None = None
    version: str | None = None
    # In its own words, which may not be SPDX's. Licences on several lines may all apply.
    licence: str | None = None


def is_manifest(filename: str) -> bool:
    return bool(_PATTERN.fullmatch(filename))


def states_a_licence(filename: str) -> bool:
    """Whether it is a manifest in plain text that has a field for the licence."""
    return is_manifest(filename) and filename not in ("go.mod", "CMakeLists.txt", "metadata.gz")


def read_manifest(filename: str, content: bytes) -> Manifest:
    """A malformed one says nothing."""
    reader = next(read for pattern, read in _READERS.items() if fnmatchcase(filename, pattern))
    try:
        if filename.endswith(".gz"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES)
        fields = reader(decode(content))
    except MALFORMED:
        return Manifest()
    name, version, licence = Manifest(*(f.strip() if isinstance(f, str) else None for f in fields))
    return Manifest(_one_line(name), _one_line(version), licence or None)


def _one_line(field: str | None) -> str | None:
    """A line break in a name must not start a line of its own in a report."""
    return " ".join(visible(word) for word in (field or "").split())[:_MAX_NAME_CHARACTERS] or None


def project_key(name: str) -> str:
    """Spell a project's name so that its package, repository and folder agree."""
    name = re.sub(r"(\.git|/v\d+)?/*$", "", name.lower())
    name = name if name.startswith("@") else re.split("[/:]", name)[-1]
    name = re.sub(r"^(python3?|node|ruby|rust|golang-github-[^-]+)-|-(java|perl)$|\.js$", "", name)
    return re.sub(r"[\W_]", "", name)


def _npm(text: str) -> _Fields:
    package = json.loads(text)
    listed = package.get("license") or package.get("licenses") or []
    each = listed if isinstance(listed, list) else [listed]
    licences = (item["type"] if isinstance(item, dict) else item for item in each)
    return package.get("name"), package.get("version"), " OR ".join(licences)


def _python(text: str) -> _Fields:
    fields = message_from_string(text)
    words = _with_classifiers(fields["License"], fields.get_all("Classifier", []))
    return fields["Name"], fields["Version"], fields["License-Expression"] or words


def _with_classifiers(licence: str | None, classifiers: list[str]) -> str:
    named = (c.rpartition("::")[2].strip() for c in classifiers if c.startswith("License ::"))
    return "\n".join([(licence or "")[:_MAX_LICENCE_CHARACTERS], *named])


def _toml(text: str) -> _Fields:
    whole = tomllib.loads(text)
    package: Any = whole.get("project") or whole.get("package") or whole["tool"]["poetry"]
    field = package.get("license")
    table = field if isinstance(field, dict) else {"text": field}
    licence, file = table.get("text"), table.get("file") or package.get("license-file")
    if licence and "package" in whole:
        licence = licence.replace("/", " OR ")  # Cargo's older way to offer a choice
    words = _with_classifiers(licence, package.get("classifiers", []))
    return package.get("name"), package.get("version"), SEE_FILE + file if file else words


def _maven(text: str) -> _Fields:
    """Maven's reference says that a user may choose among the licences."""
    root = ElementTree.fromstring(text.lstrip())
    names = (name.text or "" for name in root.iterfind("{*}licenses/{*}license/{*}name"))
    licences = " OR ".join(" ".join(name.split()) for name in names)
    return root.findtext("{*}artifactId"), root.findtext("{*}version"), licences


def _nuget(text: str) -> _Fields:
    root = ElementTree.fromstring(text.lstrip())
    name, version, licence = (
        root.findtext(f"{{*}}metadata/{{*}}{field}") for field in ("id", "version", "license")
    )
    is_a_file = root.find("{*}metadata/{*}license[@type='file']") is not None
    address = root.findtext("{*}metadata/{*}licenseUrl")
    return name, version, f"{SEE_FILE}{licence}" if is_a_file else licence or address


def _msbuild(text: str) -> _Fields:
    root = ElementTree.fromstring(text.lstrip())
    return None, None, root.findtext(".//{*}PackageLicenseExpression")


def _composer(text: str) -> _Fields:
    """Composer's schema says that a list offers a choice."""
    listed = json.loads(text).get("license", [])
    return None, None, listed if isinstance(listed, str) else " OR ".join(listed)


def _gemspec(text: str) -> _Fields:
    """RubyGems does not say how a gem's licences combine."""
    listed = _first(r"""\.licen[cs]es? *= *(%w[\[(][^\])]*|\[[^\]]*|["'][^\n]*)""", text) or ""
    names = (
        listed[3:].split() if listed[:1] == "%" else re.findall(r"""["']([^"'\n]+)["']""", listed)
    )
    return _assigned("name", text), _assigned("version", text), "\n".join(names)


def _gem_metadata(text: str) -> _Fields:
    listed = _first(r"^licenses:\n((?:- .+\n)+)", text) or ""
    names = re.findall(r"- ['\"]?([^'\"\n]+)", listed)
    return _first(r"^name: (\S+)", text), _first(r"^  version: '?([\w.]+)", text), "\n".join(names)


def _setup_py(text: str) -> _Fields:
    classifiers = re.findall(r"""["'](License ::[^"'\n]+)""", text)
    licence = _with_classifiers(_assigned("license", text), classifiers)
    return _assigned("name", text), _assigned("version", text), licence


def _setup_cfg(text: str) -> _Fields:
    section = text.partition("[metadata]")[2].partition("\n[")[0]
    name, licence = (_first(rf"^{key} *= *(.+)", section) for key in ("name", "license"))
    return name, None, _with_classifiers(licence, re.findall(r"License ::.+", section))


def _first(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else None


def _assigned(name: str, text: str) -> str | None:
    return _first(rf"""\b{name} *= *\[?["']([^"'\n]+)["']""", text)


_READERS: dict[str, Callable[[str], _Fields]] = {
    "package.json": _npm,
    "PKG-INFO": _python,
    "METADATA": _python,
    "pyproject.toml": _toml,
    "Cargo.toml": _toml,
    "go.mod": lambda text: (_first(r"^module\s+(\S+)", text),),
    "pom.xml": _maven,
    "*.nuspec": _nuget,
    "*.csproj": _msbuild,
    "Directory.Build.props": _msbuild,
    "composer.json": _composer,
    "__manifest__.py": lambda text: (None, None, _first(r"""license["']: *["']([^"']+)""", text)),
    "*.gemspec": _gemspec,
    "metadata.gz": _gem_metadata,
    "setup.py": _setup_py,
    "setup.cfg": _setup_cfg,
    "CMakeLists.txt": lambda text: (_first(r"(?i)^project\s*\(\s*([\w.+-]+)", text),),
}
_PATTERN = re.compile("|".join(re.escape(name).replace(r"\*", ".+") for name in _READERS))
