"""Which of the files that hold some code most likely wrote it."""

import re
from collections.abc import Sequence
from itertools import pairwise
from operator import itemgetter
from posixpath import basename
from typing import NamedTuple

from memlens.findings.copies import Source
from memlens.index.search.matches import Holder
from memlens.index.store.reader import File, Index
from memlens.index.store.versions import label
from memlens.source.manifests import project_key
from memlens.source.vendoring import Vendored, is_derived, names_in, split_version, vendored
from memlens.syntax.languages import detect_language
from memlens.syntax.tokens import tokenize

_MOST_HOLDERS = 40
_HEADER_CHARACTERS = 5_000
_HEADER_TOKENS = 40
_AS_CLOSE = 0.97


class _Signs(NamedTuple):
    """In order of weight. False speaks for being the origin."""

    is_vendored: bool
    is_training_data: bool
    is_vendored_by_none: bool
    is_named_after_another: bool
    credits_another: bool
    is_derived: bool
    lacks_own_name: bool
    is_further: bool
    date: str
    depth: int


_REASONS = (
    "the others have it in a folder of vendored code",
    "the others are training data",
    "another source has it among this project's vendored files",
    "the others keep it under this project's name",
    "the others' headers name this project",
    "the others have it among built files or assets",
    "its header names its own project",
    "it is the closest match",
    "it is the earliest release",
    "it is nearest to the top of its project",
)


def rank(holders: Sequence[Holder]) -> tuple[list[Holder], str]:
    """Put the likeliest origin first, keep one file of each source, and say why it is first."""
    by_source: dict[tuple[object, ...], Holder] = {}
    for holder in holders:
        file = holder.file
        key = label(file.about), file.row, (inner := vendored(file.path)) and inner.folder
        best = by_source.setdefault(key, holder)
        if is_derived(best.file.path) and not is_derived(file.path):
            by_source[key] = holder
    kept = list(by_source.values())
    if len(kept) == 1:
        return kept, "no other indexed source has it"
    kept = sorted(kept, key=lambda holder: holder.file.row is not None)[:_MOST_HOLDERS]
    names, closest = {n for h in kept for n in h.file.about.names}, max(h.bits for h in kept)
    hosted = {project_key(inner.name) for h in kept if (inner := vendored(h.file.path))}
    signed = sorted(((_signs(h, names, hosted, closest), h) for h in kept), key=itemgetter(0))
    differences = zip(_REASONS, signed[0][0], signed[1][0], strict=True)
    reasons = (reason for reason, first, second in differences if first != second)
    return [holder for _, holder in signed], next(reasons, "nothing tells the sources apart")


def _signs(holder: Holder, names: set[str], hosted: set[str], closest: float) -> _Signs:
    file, about = holder.file, holder.file.about
    others, in_path = names - set(about.names), names_in(file.path)
    words = re.findall(r"[a-z]\w+", _header(file).lower())
    in_header = {*map(project_key, words), *map("".join, pairwise(words))}
    is_own = not in_header.isdisjoint(about.names)
    return _Signs(
        vendored(file.path) is not None,
        file.row is not None,
        hosted.isdisjoint(about.names),
        not others.isdisjoint(in_path) and in_path.isdisjoint(about.names),
        not others.isdisjoint(in_header) and not is_own,
        is_derived(file.path),
        not is_own,
        holder.bits < _AS_CLOSE * closest,
        about.date or "unknown",
        file.path.count("/"),
    )


def _header(file: File) -> str:
    """Give the comments and docstrings among a file's first tokens."""
    text, language = file.index.text(file.text)[:_HEADER_CHARACTERS], detect_language(file.path, "")
    tokens = tokenize(text, language.name if language else "python")
    starts, ends = [*tokens.starts.tolist(), len(text)], [0, *tokens.ends.tolist()]
    return "\n".join(text[a:b] for a, b in zip(ends[:_HEADER_TOKENS], starts, strict=False))


def source_of(holder: Holder, indexes: Sequence[Index]) -> Source:
    """Describe a holder. A vendored file is credited to the project that wrote it."""
    file, about = holder.file, holder.file.about
    first = min(run.source_start for run in holder.runs)
    last = max(run.source_start + run.size for run in holder.runs) - 1
    start, end = file.index.lines_of(file.text, first, last)
    inner = None if file.row else vendored(file.path) or _carried(file, indexes)
    if inner is None:
        return Source(about.name, about.version, about.purl, file.path, start, end, file.row)
    version = inner.version or _listed_version(file, inner)
    return Source(inner.name, version, None, file.path, start, end, None, about.title, about.purl)


def _carried(file: File, indexes: Sequence[Index]) -> Vendored | None:
    """Notice a folder that has the name of another indexed project, and mostly its files' names."""
    folders = file.path.split("/")[:-1]
    for depth, (name, version) in enumerate(map(split_version, folders), start=1):
        key, folder = project_key(name.removesuffix("-src")), "/".join(folders[:depth]) + "/"
        others = ((i, n, a) for i in indexes for n, a in i.sources.items() if key in a.names)
        for index, number, about in () if key in file.about.names else others:
            own = {basename(f.path) for f in file.index.files_in(file.source, folder)}
            shared = own & {basename(f.path) for f in index.files_in(number)}
            if len(shared) > max(2, len(own) / 2):
                return Vendored(about.name, version, folder, folder)
    return None


def _listed_version(file: File, inner: Vendored) -> str | None:
    """Read it from the list that Python's vendoring tools keep."""
    for listing in file.index.files_in(file.source, inner.container + "vendor"):
        for name, version in re.findall(r"([\w.-]+)==([\w.]+)", file.index.text(listing.text)):
            if project_key(name) == project_key(inner.name):
                return str(version)
    return None
