"""Whether the right origin comes first."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.copies.corpus import copies, index_of, kept, starter
from benchmarks.rates import share, table
from memlens.index.store.reader import Index
from memlens.index.store.store import File
from memlens.source.manifests import project_key
from memlens.syntax.languages import is_source
from memlens.syntax.outline import Outliner

_PIP = "pkg:pypi/pip@23.3.2"
# Projects that carry zlib, and the folder that it is in.
_CARRY_ZLIB = {
    "pkg:deb/debian/rsync@3.2.7?file_name=rsync_3.2.7.orig.tar.gz": "zlib/",
    "pkg:pypi/grpcio@1.60.0#third_party/zlib": "third_party/zlib/",
    "pkg:npm/nodegit@0.27.0#vendor/libgit2/deps": "vendor/libgit2/deps/zlib/",
    "pkg:pypi/blosc@1.11.1": "blosc/c-blosc/internal-complibs/zlib-1.2.11/",
    "pkg:deb/debian/freetype@2.12.1%2Bdfsg"
    "?file_name=freetype_2.12.1%2Bdfsg.orig.tar.xz": "src/gzip/",
    "pkg:deb/debian/perl@5.36.0?file_name=perl_5.36.0.orig.tar.xz#cpan": (
        "cpan/Compress-Raw-Zlib/zlib-src/"
    ),
}


def _vendored() -> Iterator[tuple[str, File, str]]:
    """Give each vendored file, after its kind and before the project that wrote it."""
    known = {name for about in starter().sources.values() for name in about.names}
    for number, about in starter().sources.items():
        for file in starter().files_in(number) if about.name in ("pip", "setuptools") else ():
            inner = re.search(r"_vendor/([^/]+?)(/|\.py)", file.path)
            if inner and project_key(inner[1]) in known:
                yield about.name, file, inner[1]
    hosts = index_of("carry-zlib", list(_CARRY_ZLIB))
    zlib = next(n for n, about in starter().sources.items() if about.name == "zlib")
    own = {file.path for file in starter().files_in(zlib)}
    for number in hosts.sources:
        for file in (f for folder in _CARRY_ZLIB.values() for f in hosts.files_in(number, folder)):
            if Path(file.path).name in own:
                yield "zlib", file, "zlib"


def _origins() -> list[list[Any]]:
    """Audit each file, with its host and its true origin both indexed."""
    indexes, rows = [starter(), index_of("carry-zlib", list(_CARRY_ZLIB))], []
    for kind, file, truth in _vendored():
        if is_source(file.path) and (found := copies(_outline(file), *indexes)):
            first = max(found, key=lambda copy: copy.tokens).source
            rows.append(
                [
                    kind,
                    project_key(first.as_indexed.name) == project_key(truth),
                    file.path,
                    str(first),
                ]
            )
    return rows


def _outline(file: File) -> Any:
    return Outliner(file.path).outline(file.read())


def report() -> Iterator[str]:
    rows = kept("origins", _origins)
    groups = {
        k: [row[1] for row in rows if k in (row[0], "all")]
        for k in ("pip", "setuptools", "zlib", "all")
    }
    yield table(
        ["vendored", "files", "right origin first"],
        [[k, len(v), share(sum(v), len(v))] for k, v in groups.items()],
    )
    yield "".join(
        f"Wrong: {path} is credited to {first}\n" for _, right, path, first in rows if not right
    )
    alone: Index = index_of("pip", [_PIP])
    (file,) = alone.files_in(
        next(iter(alone.sources)), "src/pip/_vendor/chardet/universaldetector.py"
    )
    (copy,) = copies(_outline(file), alone)
    yield f"With only pip indexed: {' '.join(copy.details())}\n"
