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
from memlens.source.decoding import MAX_FILE_BYTES, decode

MALFORMED = (
    *(Unscorable, ValueError, KeyError, TypeError, AttributeError, RecursionError),
    *(ElementTree.ParseError, OSError, EOFError, zlib.error),
)


class Manifest(NamedTuple):
    name: str | None = None
    version: str | None = None
    licence: str | None = None  # in its own words, which may not be SPDX's


def is_manifest(filename: str) -> bool:
    return bool(_PATTERN.fullmatch(filename))


def read_manifest(filename: str, content: bytes) -> Manifest:
    """A malformed one says nothing."""
    reader = next(read for pattern, read in _READERS.items() if fnmatchcase(filename, pattern))
    try:
        if filename.endswith(".gz"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES)
        return Manifest(
            *(v.strip() or None if isinstance(v, str) else None for v in reader(decode(content)))
        )
    except MALFORMED:
        return Manifest()


def project_key(name: str) -> str:
    """Spell a project's name so that its package, repository and folder agree."""
    name = re.sub(r"(\.git|/v\d+)?/*$", "", name.lower())
    name = name if name.startswith("@") else re.split("[/:]", name)[-1]
    name = re.sub(r"^(python3?|node|ruby|rust|golang-github-[^-]+)-|-(java|perl)$|\.js$", "", name)
    return re.sub(r"[\W_]", "", name)


def _npm(text: str) -> tuple[Any, ...]:
    own = json.loads(text)
    listed = own.get("license") or own.get("licenses") or []
    each = listed if isinstance(listed, list) else [listed]
    licences = (item["type"] if isinstance(item, dict) else item for item in each)
    return own.get("name"), own.get("version"), " OR ".join(licences)


def _python(text: str) -> tuple[Any, ...]:
    own = message_from_string(text)
    classified = (c for c in own.get_all("Classifier", ()) if c.startswith("License ::"))
    words = [own["License"] or "", *(c.rpartition("::")[2].strip() for c in classified)]
    return own["Name"], own["Version"], own["License-Expression"] or "\n".join(words)[:2_000]


def _toml(text: str) -> tuple[Any, ...]:
    whole = tomllib.loads(text)
    own = whole.get("project") or whole.get("package") or whole["tool"]["poetry"]
    licence = own.get("license")
    licence = licence.get("text") if isinstance(licence, dict) else licence
    return own.get("name"), own.get("version"), licence and licence.replace("/", " OR ")


def _xml(*paths: str) -> Callable[[str], tuple[Any, ...]]:
    def read(text: str) -> tuple[Any, ...]:
        root = ElementTree.fromstring(text.lstrip())
        return tuple(root.findtext(re.sub(r"\w+", r"{*}\g<0>", path)) for path in paths)

    return read


def _found(*patterns: str) -> Callable[[str], tuple[Any, ...]]:
    return lambda text: tuple((m := re.search(p, text, re.MULTILINE)) and m[1] for p in patterns)


def _assigned(name: str) -> str:
    return rf"""\b{name} *= *\[?["']([^"'\n]+)["']"""


_READERS: dict[str, Callable[[str], tuple[Any, ...]]] = {
    "package.json": _npm,
    "PKG-INFO": _python,
    "METADATA": _python,
    "pyproject.toml": _toml,
    "Cargo.toml": _toml,
    "go.mod": _found(r"^module\s+(\S+)"),
    "pom.xml": _xml("artifactId", "version", "licenses/license/name"),
    "*.nuspec": _xml("metadata/id", "metadata/version", "metadata/license"),
    "*.gemspec": _found(*map(_assigned, ("name", "version", "licen[cs]es?"))),
    "metadata.gz": _found(r"^name: (\S+)", r"^  version: '?([\w.]+)", r"^licenses:\n- (.+)"),
    "setup.py": _found(*map(_assigned, ("name", "version", "license"))),
    "CMakeLists.txt": _found(r"(?i)^project\s*\(\s*([\w.+-]+)"),
}
_PATTERN = re.compile("|".join(re.escape(name).replace(r"\*", ".+") for name in _READERS))
