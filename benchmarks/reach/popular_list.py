"""Write packages/popular.tsv from lists of downloads and from apt's metadata. It asks no registry.

    python -m benchmarks.reach.popular_list PYPI.tsv NPM.tsv Sources Packages

PYPI.tsv has the columns `name`, `version` and `rank_among_15000_most_downloaded`. NPM.tsv has
`name`, `version` and `downloads_a_month`. Sources and Packages are those of one Debian suite's main
component, as `/usr/lib/apt/apt-helper cat-file` prints them from apt's lists.

A Debian source ranks by how many other sources depend on it, to build or to run. Nothing else
decides a rank. The starter's projects are left out, and so is what the rules below call no source.
"""

import csv
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from packageurl import PackageURL

from benchmarks.reach.apt_sources import DebianSource, read_suite
from memlens.packages import popular
from memlens.packages.starter import starter_projects

# How many of each ecosystem are listed, at most.
_COUNTS = {
    "pypi": 2000,
    "npm": 2000,
    "c": 1000,  # with C++, which apt's metadata does not tell from it
    "go": 600,
    "rust": 600,
    "java": 400,  # with the other languages of its virtual machine
    "ruby": 400,
    "perl": 300,
    "php": 200,
    "haskell": 200,
    "r": 200,
    "lua": 40,
    "objective-c": 10,
    "csharp": 10,
}
# One dependent is often only the program that a library was packaged for.
_MIN_DEPENDENTS = 2
# A larger archive is mostly data, or the other projects that it bundles.
_MAX_ARCHIVE_BYTES = 200_000_000

_PLATFORM = (
    r"(^|[-/])(linux|linuxmusl|darwin|win32|windows|android|freebsd|openbsd|netbsd|sunos|aix"
    r"|openharmony|wasi)-(x64|x86|64|ia32|arm|ppc|s390|riscv|loong|mips|universal)|wasm32"
)
_ASSETS = r"(^|[-/@])(fonts?|fontsource|icons?|emojis?|data|datasets?|locales?|dict-\w+)([-/]|$)"
# Type stubs, binaries for one platform, assets, and clients that are generated from a schema.
_NO_SOURCE = {
    "pypi": re.compile(
        r"^types-|-stubs$|^mypy-boto3|^typeshed|^nvidia-|^cuda-|-cu1\d$|-(bin|binary|binaries)$"
        r"|-qt[56]$|^(py)?tzdata$|^certifi$|-data$|^fonts?-|-protos?$|^azure-mgmt-(?!core)"
        r"|^google-cloud-(?!core$|storage$|bigquery$)|^tree-sitter-|-nspkg$"
    ),
    "npm": re.compile(
        rf"^@types/|[-/]types$|^@tsconfig/|^csstype$|^type-fest$|{_PLATFORM}|{_ASSETS}|-db$"
        r"|^caniuse-|^electron-to-chromium$|^node-releases$|^lucide|^@aws-sdk/client-"
    ),
    # Of GCC's and binutils' kin, the archive only wraps another, or is a second copy.
    "deb": re.compile(r"^fonts?-|-(data|docs?|defaults|cross|icons?|themes?)$|^gcc-\d|^binutils-"),
}
# An ecosystem's sources, by their names or else by the section of their binary packages.
_DEBIAN_NAMES = {
    "": r"python|pypy|node-|ocaml",  # PyPI and npm have the first, and memlens reads no OCaml
    "go": r"golang-",
    "rust": r"rust-|rustc$|cargo$",
    "ruby": r"ruby-",
    "perl": r"perl$|lib.*-perl$",
    "php": r"php",
    "haskell": r"haskell-|ghc$",
    "r": r"r-(cran|bioc|base)",
    "lua": r"lua-",
}
_DEBIAN_SECTIONS = {
    "golang": "go",
    "rust": "rust",
    "java": "java",
    "ruby": "ruby",
    "php": "php",
    "haskell": "haskell",
    "gnu-r": "r",
    "gnustep": "objective-c",
    "cli-mono": "csharp",
}


class _Row(NamedTuple):
    source: PackageURL
    evidence: str
    upstream: str = ""
    kilobytes: int | None = None


def _table(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)


def _pypi(path: Path) -> Iterator[_Row]:
    column = "rank_among_15000_most_downloaded"
    ranked = sorted((int(r[column]), r["name"], r["version"]) for r in _table(path) if r[column])
    for rank, name, version in ranked:
        if version and not _NO_SOURCE["pypi"].search(name):
            yield _Row(PackageURL("pypi", None, name, version), f"number {rank} by downloads")


def _npm(path: Path) -> Iterator[_Row]:
    column = "downloads_a_month"
    ranked = sorted((-int(r[column]), r["name"], r["version"]) for r in _table(path) if r[column])
    for downloads, full_name, version in ranked:
        if version and not _NO_SOURCE["npm"].search(full_name):
            scope, _, name = full_name.rpartition("/")
            evidence = f"{-downloads / 1e6:.0f} million downloads a month"
            yield _Row(PackageURL("npm", scope, name, version), evidence)


def _ecosystem(source: DebianSource) -> str:
    if "Go-Import-Path" in source.fields:
        return "go"
    for ecosystem, pattern in _DEBIAN_NAMES.items():
        if re.match(pattern, source.name):
            return ecosystem
    sections = [binary["Section"] for binary in source.binaries if binary["Section"] != "doc"]
    if source.fields["Section"] == "gnustep":
        return "objective-c"
    if "libdevel" in sections or "libs" in sections:
        return "c"
    for section, ecosystem in _DEBIAN_SECTIONS.items():
        if sections.count(section) > len(sections) / 2:
            return ecosystem
    tags = " ".join(binary.get("Tag", "") for binary in source.binaries)
    return "c" if re.search(r"implemented-in::c(\+\+)?(?![\w-])", tags) else ""


def _debian(suite: dict[str, DebianSource]) -> dict[str, list[_Row]]:
    def use(source: DebianSource) -> tuple[int, int, str]:
        """Ties go to the source whose dependents have more of their own."""
        indirect = sum(len(suite[name].dependents) for name in source.dependents)
        return -len(source.dependents), -indirect, source.name

    rows = defaultdict(list)
    for source in sorted(suite.values(), key=use):
        archive = source.archive()
        if not archive or len(source.dependents) < _MIN_DEPENDENTS:
            continue
        sha256, size, file_name = archive
        if size <= _MAX_ARCHIVE_BYTES and not _NO_SOURCE["deb"].search(source.name):
            qualifiers = {"file_name": file_name, "checksum": f"sha256:{sha256}"}
            purl = PackageURL("deb", "debian", source.name, source.version, qualifiers)
            evidence = f"{len(source.dependents)} Debian sources depend on it"
            row = _Row(purl, evidence, str(source.upstream() or ""), -(-size // 1000))
            rows[_ecosystem(source)].append(row)
    return rows


def _beyond_the_starter(rows: Iterable[_Row]) -> Iterator[_Row]:
    def project(purl: PackageURL) -> tuple[str, str | None, str]:
        return purl.type, purl.namespace or None, purl.name.replace(".", "-")

    starter = {project(PackageURL.from_string(p.source)) for p in starter_projects()}
    return (row for row in rows if project(row.source) not in starter)


def main(pypi: Path, npm: Path, sources: Path, packages: Path) -> None:
    ranked: dict[str, Iterable[_Row]] = {"pypi": _pypi(pypi), "npm": _npm(npm)}
    ranked |= _debian(read_suite(sources, packages))
    with popular.LIST.open("w", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(popular.PopularPackage._fields)
        for ecosystem, count in _COUNTS.items():
            listed = islice(_beyond_the_starter(ranked.get(ecosystem, ())), count)
            for rank, row in enumerate(listed, start=1):
                writer.writerow(
                    (ecosystem, rank, row.source, row.upstream, row.kilobytes, row.evidence)
                )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
