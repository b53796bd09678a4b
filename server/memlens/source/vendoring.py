"""What a file's path says about who wrote it."""

import re
from typing import NamedTuple

from memlens.source.manifests import project_key

_VENDOR = re.compile(
    r"(?i)(?:^|/)(?:_?vendor(?:ed|s)?|(?:third|3rd)[-_]?part(?:y|ies)|extern(?:als?)?|_?deps"
    r"|node_modules|bower_components|site-packages|_?bundled)/"
)
_HOSTED = re.compile(
    r"(?:gopkg\.in|go\.[\w.]+|[\w.]+\.io)/[^/]+/|[\w-]+\.[\w.]+/[^/]+/[^/]+/|@[^/]+/[^/]+/"
)
_VERSIONED = re.compile(r"(.+?)[-_]v?(\d+(?:\.\d+)+\w*)")
_DERIVED = re.compile(
    r"(?i)(?:^|/)(?:dist|build|umd|static|assets|fixtures?|testdata|docs?)/|bundle"
)


class Vendored(NamedTuple):
    name: str
    version: str | None
    folder: str  # in which its licence may be
    container: str  # the folder of vendored projects


def vendored(path: str) -> Vendored | None:
    """Name the project that a path in a folder of other people's code belongs to."""
    if not _VENDOR.search(path):
        return None
    marks = [m for at in range(len(path)) if (m := _VENDOR.match(path, at))]
    if not marks:
        return None
    container, rest = path[: marks[-1].end()], path[marks[-1].end() :]
    own = hosted[0] if (hosted := _HOSTED.match(rest)) else rest[: rest.find("/") + 1]
    name, version = split_version(own.rstrip("/") or rest.rpartition(".")[0])
    return Vendored(name, version, container + own, container)


def split_version(name: str) -> tuple[str, str | None]:
    match = _VERSIONED.fullmatch(name)
    return (match[1], match[2]) if match else (name, None)


def names_in(path: str) -> set[str]:
    """List the projects that a path's folders and file could be named after."""
    parts = path.rpartition(".")[0].split("/")
    keys = {project_key(split_version(part)[0]) for part in parts}
    return keys | {f"lib{key}" for key in keys}


def is_derived(path: str) -> bool:
    """Whether it looks like a build's output or an asset, which often bundle others' code."""
    return bool(_DERIVED.search(path))
