"""Whether the right origin comes first, and whether the licence is right."""

import csv
import io
import lzma
import random
import re
import tarfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

import httpx2
from packageurl import PackageURL
from packageurl.contrib.purl2url import get_download_url

from benchmarks.copies.corpus import Half, copies, index_of, indexed, kept, starter
from benchmarks.rates import share, table
from memlens.corpora.manifests import project_key
from memlens.index.licences import licence_of
from memlens.index.store import File, Index
from memlens.syntax.languages import TITLES, is_source
from memlens.syntax.outline import Outliner

# Model-labelled: files that Debian describes otherwise, and whose own words bear memlens out.
_LABELS = Path(__file__).with_name("licences.tsv")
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
                [kind, project_key(first.name) == project_key(truth), file.path, str(first)]
            )
    return rows


def _outline(file: File) -> Any:
    return Outliner(file.path).outline(file.index.text(file.text))


def _debian_copyright(purl: PackageURL) -> list[tuple[list[str], str]]:
    """Read the licences that Debian's maintainers give to each pattern of paths."""
    url = _packaging().get(purl.name)
    answer = url and httpx2.get(url, timeout=60)
    if not answer or answer.status_code != 200:
        return []
    with tarfile.open(fileobj=io.BytesIO(answer.content)) as archive:
        file = (
            archive.extractfile("debian/copyright")
            if "debian/copyright" in archive.getnames()
            else None
        )
        text = file.read().decode(errors="replace") if file else ""
    stanzas = [
        (
            re.search(r"^Files:(.*(?:\n[ \t].*)*)", part, re.M),
            re.search(r"^License: *(.+)", part, re.M),
        )
        for part in re.split(r"\n\s*\n", text)
    ]
    return [
        (files[1].split(), licence[1].strip()) for files, licence in stanzas if files and licence
    ]


@cache
def _packaging() -> dict[str, str]:
    """Find each source package's archive of Debian's own files."""
    pooled = get_download_url("pkg:deb/debian/a@1")  # type: ignore[no-untyped-call]
    mirror = pooled.partition("/pool/")[0]
    listing = httpx2.get(f"{mirror}/dists/bookworm/main/source/Sources.xz", timeout=300).content
    return {
        name[1]: f"{mirror}/{folder[1]}/{file[0]}"
        for part in lzma.decompress(listing).decode().split("\n\n")
        if (name := re.match(r"Package: (\S+)", part))
        and (folder := re.search(r"^Directory: (\S+)", part, re.M))
        and (file := re.search(r"\S+\.debian\.tar\.\w+", part))
    }


def _licences(half: Half) -> list[list[str]]:
    """Take a file from each project in turn, until there are 100."""
    projects = []
    for language in TITLES:
        for _, files in indexed(half, language):
            purl = PackageURL.from_string(files[0].about.location)
            if purl.type == "deb" and (stanzas := _debian_copyright(purl)):
                projects.append([_beside_debians(file, stanzas) for file in files[:3]])
    random.Random(0).shuffle(projects)
    return [row for rows in zip_longest(*projects) for row in rows if row][:100]


def _beside_debians(file: File, stanzas: list[tuple[list[str], str]]) -> list[str] | None:
    stated = [
        name for patterns, name in stanzas if any(fnmatchcase(file.path, p) for p in patterns)
    ]
    ours = licence_of(file)
    return (
        [f"{file.about.name}/{file.path}", ours.expression, stated[-1], ours.where]
        if stated
        else None
    )


def _spelled_alike(expression: str) -> set[str]:
    """Reduce SPDX's spelling and Debian's to the same words."""
    text = re.sub(r" with .*|-only|\.0\b|[(),]|licenseref-scancode-", "", expression.lower())
    text = text.replace("-or-later", "+").replace("expat", "mit").replace("-clause", "")
    return set(re.split(r" (?:or|and) ", text))


def report(half: Half) -> Iterator[str]:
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
    sample = kept(f"licences-{half}", lambda: _licences(half))
    apart = [row for row in sample if _spelled_alike(row[1]) != _spelled_alike(row[2])]
    with _LABELS.open(encoding="utf-8") as labels:
        right = {(row["file"], row["licence"]) for row in csv.DictReader(labels, delimiter="\t")}
    wrong = [row for row in apart if (row[0], row[1]) not in right]
    yield f"Of {len(sample)} licences, {len(apart)} differ from Debian's. These are wrong:\n"
    yield table(["file", "memlens", "Debian", "from"], wrong)
    alone: Index = index_of("pip", [_PIP])
    (file,) = alone.files_in(
        next(iter(alone.sources)), "src/pip/_vendor/chardet/universaldetector.py"
    )
    (copy,) = copies(_outline(file), alone)
    yield f"With only pip indexed: {' '.join(copy.details())}\n"
