"""The name, version and package URL under which a finding cites an indexed file."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from posixpath import basename

from memlens.findings.provenance import Source
from memlens.index.search.fixtures import project_in_fixture
from memlens.index.search.matches import Holder
from memlens.index.search.stretches import source_ranges
from memlens.index.store.store import File, IndexedSource
from memlens.packages.own_names import kind_of
from memlens.packages.upstreams import Upstream, is_from_debian, upstream_of
from memlens.source.manifests import is_manifest, project_key
from memlens.source.vendoring import Vendored, split_version, vendored

# Finds the indexed sources that have a name, as `project_key` spells it.
_SourcesNamed = Callable[[str], Iterable[IndexedSource]]


def source_of(holder: Holder, sources_named: _SourcesNamed) -> Source:
    """Describe a holder. A vendored file is credited to the project that wrote it."""
    file, metadata = holder.file, holder.file.about
    spans = source_ranges(holder.runs)
    lines = file.lines_of(*(token for start, end in spans for token in (start, end - 1)))
    ranges = tuple(zip(lines[::2], lines[1::2], strict=True))
    inner = None
    if not file.row:
        inner = vendored(file.path) or project_in_fixture(file)
        inner = inner or _carried_project(file, sources_named)
    if inner is None:
        source = Source(*project_of(file), file.path, ranges, file.row)
        if not is_from_debian(metadata):
            return source
        # The lines are those of Debian's archive, which may have been repacked.
        return replace(
            source, found_in=metadata.title, found_in_purl=metadata.purl, indexed_name=metadata.name
        )
    version = inner.version or _listed_version(file, inner)
    return Source(inner.name, version, None, file.path, ranges, None, metadata.title, metadata.purl)


def project_of(file: File) -> Upstream:
    """Name the project that a file's source is a release of."""
    if not is_from_debian(file.about):
        return upstream_of(file.about)
    described = [notice for notice in file.source.notices() if is_manifest(basename(notice.path))]
    if kind_of(file.path) == "gem" or file.about.name.startswith("ruby-"):
        # A gem's manifest is Ruby, so it is among the code.
        described += (other for other in file.source.files() if other.path.endswith(".gemspec"))
    return upstream_of(file.about, file.path, {other.path: other.read for other in described})


def _carried_project(file: File, sources_named: _SourcesNamed) -> Vendored | None:
    """Notice a folder that has the name of another indexed project, and mostly its files' names."""
    folders = file.path.split("/")[:-1]
    for depth, (name, version) in enumerate(map(split_version, folders), start=1):
        key, folder = project_key(name.removesuffix("-src")), "/".join(folders[:depth]) + "/"
        if key in file.about.names:
            continue
        for namesake in sources_named(key):
            in_folder = _file_names(file.source, folder)
            shared = in_folder & _file_names(namesake, "")
            if len(shared) > max(2, len(in_folder) / 2):
                return Vendored(namesake.about.name, version, folder, folder)
    return None


@lru_cache(maxsize=64)
def _file_names(source: IndexedSource, folder: str) -> set[str]:
    return {basename(file.path) for file in source.files(folder)}


def _listed_version(file: File, inner: Vendored) -> str | None:
    """Read a vendored project's version from the list that Python's vendoring tools keep."""
    for listing in file.source.files(inner.container + "vendor"):
        for name, version in re.findall(r"([\w.-]+)==([\w.]+)", listing.read()):
            if project_key(name) == project_key(inner.name):
                return str(version)
    return None
