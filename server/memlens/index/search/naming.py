"""The name, version and package URL under which a finding cites an indexed file."""

import re
from collections.abc import Callable, Iterable
from posixpath import basename

from memlens.findings.provenance import Source
from memlens.index.search.fixtures import project_in_fixture
from memlens.index.search.matches import Holder
from memlens.index.search.stretches import source_ranges
from memlens.index.store.store import File, IndexedSource
from memlens.source.manifests import project_key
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
        return Source(metadata.name, metadata.version, metadata.purl, file.path, ranges, file.row)
    version = inner.version or _listed_version(file, inner)
    return Source(inner.name, version, None, file.path, ranges, None, metadata.title, metadata.purl)


def _carried_project(file: File, sources_named: _SourcesNamed) -> Vendored | None:
    """Notice a folder that has the name of another indexed project, and mostly its files' names."""
    folders = file.path.split("/")[:-1]
    for depth, (name, version) in enumerate(map(split_version, folders), start=1):
        key, folder = project_key(name.removesuffix("-src")), "/".join(folders[:depth]) + "/"
        if key in file.about.names:
            continue
        for namesake in sources_named(key):
            in_folder = {basename(f.path) for f in file.source.files(folder)}
            shared = in_folder & {basename(f.path) for f in namesake.files()}
            if len(shared) > max(2, len(in_folder) / 2):
                return Vendored(namesake.about.name, version, folder, folder)
    return None


def _listed_version(file: File, inner: Vendored) -> str | None:
    """Read a vendored project's version from the list that Python's vendoring tools keep."""
    for listing in file.source.files(inner.container + "vendor"):
        for name, version in re.findall(r"([\w.-]+)==([\w.]+)", listing.read()):
            if project_key(name) == project_key(inner.name):
                return str(version)
    return None
