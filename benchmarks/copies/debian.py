"""Licence reading on the starter's Debian sources, against their `debian/copyright`."""

import csv
import io
import lzma
import re
import tarfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import httpx2
from packageurl import PackageURL
from packageurl.contrib.purl2url import get_download_url

from benchmarks.copies.corpus import Half, index_of, kept
from benchmarks.rates import share, table
from memlens.detectors.membership.samples.sampling import seeded_rank
from memlens.index.search.licensing import licence_of
from memlens.index.store.reader import Index
from memlens.index.store.store import File
from memlens.licences.licence import CONFLICTING, UNKNOWN
from memlens.licences.obligations import is_permissive
from memlens.licences.reuse import dep5_paragraphs
from memlens.packages.locations import location_of
from memlens.packages.starter import starter_projects
from memlens.syntax.languages import is_source

_SOURCES = 40
_FILES = 500
_EACH = 40  # the most from one source
# Model-labelled: a verdict on each kind of disagreement, from reading the files' own words.
_VERDICTS = Path(__file__).with_name("licences.tsv")
_RIGHT = ("same", "memlens")
# Debian's short names for licences that are not permissive.
_STRICT = re.compile(
    r"gpl|gfdl|mpl|epl|cddl|cpl|artistic|ruby|cc-by-(sa|nc)|eupl|osl|qpl|sleepycat"
)


class Reading(NamedTuple):
    """One file's licence, by memlens and by Debian."""

    source: str
    path: str
    ours: str
    debians: str
    where: str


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


def _copyright_file(name: str) -> str:
    if name not in _packaging():
        return ""
    answer = httpx2.get(_packaging()[name], timeout=60)
    if answer.status_code == 404:  # Debian's pool has dropped that revision
        return ""
    with tarfile.open(fileobj=io.BytesIO(answer.raise_for_status().content)) as archive:
        is_there = "debian/copyright" in archive.getnames()
        file = archive.extractfile("debian/copyright") if is_there else None
        return file.read().decode(errors="replace") if file else ""


@cache
def _paragraphs(source: str) -> list[dict[str, str]]:
    name = PackageURL.from_string(source).name
    return [*dep5_paragraphs(kept(f"debian-copyright/{name}", partial(_copyright_file, name)))]


def sources(half: Half) -> list[str]:
    """Of those with a machine-readable file, 40 are measured and the rest are tuned on."""
    every = [p.source for p in starter_projects() if p.source.startswith("pkg:deb/")]
    usable = [source for source in sorted(every, key=seeded_rank) if _paragraphs(source)]
    return usable[:_SOURCES] if half == "test" else usable[_SOURCES:]


def readings(index: Index, chosen: list[str], count: int) -> list[Reading]:
    """Take a file from each source in turn, in a seeded order."""
    numbers = {about.location: number for number, about in index.sources.items()}
    each = []
    for source in chosen:
        files = [f for f in index.files_in(numbers[location_of(source)]) if is_source(f.path)]
        files.sort(key=lambda file: seeded_rank(file.path))
        stated = ((file, _stated(file.path, _paragraphs(source))) for file in files[:_EACH])
        each.append([(file, name) for file, name in stated if name])
    turns = (pair for pairs in zip_longest(*each) for pair in pairs if pair)
    taken = sorted(islice(turns, count), key=lambda pair: pair[0].source.about.location)
    return [_read(*pair) for pair in taken]


def _stated(path: str, paragraphs: list[dict[str, str]]) -> str:
    for fields in reversed(paragraphs):
        if any(fnmatchcase(path, p.removeprefix("./")) for p in fields["files"].split()):
            return fields.get("license", "").partition("\n")[0].strip()
    return ""


def _read(file: File, debians: str) -> Reading:
    licence = licence_of(file, 1, file.read().count("\n") + 1)
    return Reading(file.about.name, file.path, licence.expression, debians, licence.where)


def spelled_alike(expression: str) -> set[str]:
    """Reduce SPDX's spelling and Debian's to the same words."""
    text = re.sub(r"-only|\.0\b|[(),]|licenseref-scancode-", "", expression.lower())
    text = re.sub(r" with (\w+).*?exception\S*", r"-\1", text)
    text = text.replace("-or-later", "+").replace("expat", "mit").replace("-clause", "")
    words = set(text.split())
    return words - {"and"}


def _is_strict(debians: str) -> bool:
    return all(_STRICT.search(choice) for choice in debians.lower().split(" or "))


def report(half: Half) -> Iterator[str]:
    chosen = sources(half)
    every = readings(index_of(f"debian-{half}", chosen), chosen, _FILES)
    with _VERDICTS.open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        verdicts = {(r["source"], r["memlens"], r["debian"]): r["right"] for r in rows}
    apart = [r for r in every if spelled_alike(r.ours) != spelled_alike(r.debians)]
    judged = [(r, verdicts.get((r.source, r.ours, r.debians), "not read")) for r in apart]
    wrong = [reading for reading, verdict in judged if verdict not in _RIGHT]
    milder = [r for r in every if is_permissive(r.ours) and _is_strict(r.debians)]
    counts = {
        "agree with Debian": len(every) - len(apart),
        "the same licence by another name": sum(verdict == "same" for _, verdict in judged),
        "the file's own words bear memlens out": sum(v == "memlens" for _, v in judged),
        "right": len(every) - len(wrong),
        "unknown or conflicting": sum(r.ours in (UNKNOWN, CONFLICTING) for r in every),
        "permissive, where Debian's is stricter": len(milder),
        "of those, wrongly": sum(reading in wrong for reading in milder),
    }
    yield table(
        [f"{len(every)} files of {len(chosen)} sources", "files", "share"],
        [[name, count, share(count, len(every))] for name, count in counts.items()],
    )
    yield table(["source", "file", "memlens", "Debian", "from"], [list(r) for r in wrong])
