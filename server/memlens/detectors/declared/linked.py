"""What an index adds to a declaration: the licence and lines of the file that its link leads to.

This needs no match, so it also serves code that was ported or rewritten.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from memlens.findings.declarations import Declaration
from memlens.index.searcher import Searcher
from memlens.index.store.store import File, IndexedSource
from memlens.licences.licence import Licence
from memlens.packages.citations import CitedPackage, CitedRepository, NotFetched, cited_by
from memlens.source.manifests import project_key

# Of a linked folder, the licences of no more files are read.
_MAX_FILES_READ = 10
_files_of = lru_cache(16)(IndexedSource.files)


def with_linked_file(declaration: Declaration, searcher: Searcher) -> Declaration:
    """Terms that the comment itself states are kept."""
    link = cited_by(declaration.source.url or "")
    if isinstance(link, NotFetched):
        return declaration
    places = (
        _releases(link, searcher) if isinstance(link, CitedPackage) else _revisions(link, searcher)
    )
    # The order of adding must not decide among them.
    ranked = sorted(places, key=lambda place: (place[0], place[1].about.location))
    if not ranked:
        return declaration
    _, indexed, path = ranked[-1]
    # The path is a comment's text, which a served index must not be sent.
    files = [file for file in _files_of(indexed) if f"{file.path}/".startswith(f"{path}/")]
    if path and not files:
        return declaration
    source = replace(declaration.source, version=indexed.about.version, path=path or None)
    lines = None
    if files and files[0].path == path and link.lines:
        # A branch may have moved since the link was written.
        lines = link.lines if link.lines[1] <= files[0].read().count("\n") + 1 else None
        source = replace(source, ranges=(lines,) if lines else ())
    if declaration.states_terms:
        return replace(declaration, source=source)
    licence = _licence(indexed, files, lines) or declaration.licence
    return replace(declaration, source=source, licence=licence)


_Place = tuple[list[int], IndexedSource, str]  # what ranks it, the source, and the path in that


def _revisions(link: CitedRepository, searcher: Searcher) -> Iterator[_Place]:
    """The revision that the link names comes before the default branch."""
    for source in searcher.sources_named(project_key(link.url)):
        url, _, revision = source.about.location.partition("@")
        if url.lower().removeprefix("git+").removesuffix(".git") != link.url.lower():
            continue
        rest = link.place.partition("/")[2]
        if revision and (path := link.path_at(revision)) is not None:
            yield [len(revision)], source, path
        elif link.commit and revision.startswith(link.commit):
            yield [len(revision)], source, rest
        elif link.means_head and not revision:
            yield [0], source, rest


def _releases(link: CitedPackage, searcher: Searcher) -> Iterator[_Place]:
    """A link with no version means the latest."""
    for source in searcher.sources_named(project_key(link.name)):
        purl, _, version = (source.about.purl or "").partition("@")
        wanted, _, wanted_version = link.purl.partition("@")
        is_same = re.sub(r"[_.]", "-", purl.lower()) == re.sub(r"[_.]", "-", wanted.lower())
        if is_same and wanted_version in ("", version):
            yield [*map(int, re.findall(r"\d{1,18}", version))], source, link.path


def _licence(
    source: IndexedSource, files: list[File], lines: tuple[int, int] | None
) -> Licence | None:
    """Give the one licence that the linked files have, or with none the whole source's."""
    from memlens.index.search.licensing import licence_of, licence_of_source  # slow to import

    notices = {notice.path for notice in source.notices()}
    code = [file for file in files if file.path not in notices][:_MAX_FILES_READ]
    found = [licence_of(file, *(lines or (1, file.read().count("\n") + 1))) for file in code]
    if not found:
        # A licence file in a folder need not be the whole source's.
        if any("/" in file.path for file in files):
            return None
        found = [Licence(licence_of_source(source), "the project's own files", None, list)]
    first = found[0]
    if not first.is_named or any(other.expression != first.expression for other in found):
        return None
    return replace(first, where=f"{first.where}, at the link")
