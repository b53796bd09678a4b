"""Which of the files that hold some code most likely wrote it.

Popular code is in many sources, and most of them only carry it. Each holder is described by
`_Signs`, and holders are sorted by those, the weightiest sign first. The first sign that tells the
winner from the runner-up is the reason that a finding gives.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from memlens.index.search.fixtures import is_fixture
from memlens.index.search.releases import Releases
from memlens.index.store.store import File
from memlens.source.manifests import project_key
from memlens.source.vendoring import is_derived, names_in, vendored
from memlens.syntax.languages import detect_language
from memlens.syntax.tokens import tokenize

# Every project is ranked, and no more than this many are named.
_MAX_LISTED = 40
# A header is the comments among this many tokens, so that it may follow a guard or a package line.
_HEADER_TOKENS = 40
# No more of a file is tokenized to find them.
_HEADER_CHARACTERS = 5_000
# A holder with this share of the closest one's bits is as close: releases differ by a few tokens.
_AS_CLOSE_SHARE = 0.97


class _Signs(NamedTuple):
    """What speaks against a holder being the origin, in order of weight. The least sorts first."""

    is_fixture: bool
    is_vendored: bool
    is_training_data: bool
    is_vendored_by_none: bool  # no other holder has the code in a folder named after this project
    is_named_after_another: bool  # its path has another holder's name
    credits_another: bool  # its header has
    is_built: bool  # minified, bundled, or among assets
    is_uncited: bool  # by the examined code's own comments
    lacks_own_name: bool  # in its header
    is_further: bool  # from the examined text than the closest holder
    date: str
    depth: int  # of its path
    missing_bits: int  # that the closest holder has
    tokens: int  # of its file, since a fork more often adds than cuts


# One for each field of `_Signs`, in the same order.
_REASONS = (
    "the others keep it only to test with",
    "the others have it in a folder of vendored code",
    "the others are training data",
    "another source has it among this project's vendored files",
    "the others keep it under this project's name",
    "the others' headers name this project",
    "the others have it among built files or assets",
    "your own comment names it",
    "its header names its own project",
    "it is the closest match",
    "it is the earliest release",
    "it is nearest to the top of its project",
    "it is the closest match",
    "the others' files have more code around it",
)


def rank(
    projects: Sequence[Releases], is_cited: Callable[[File], bool]
) -> tuple[list[Releases], str]:
    """Put the likeliest origin first, and say why it is first. They come closest first."""
    if len(projects) == 1:
        return list(projects), "no other indexed source has it"
    records = [project for project in projects if project.cited.file.row]
    kept = [*(p for p in projects if not p.cited.file.row), *records[:_MAX_LISTED]]
    files = [project.cited.file for project in kept]
    names = {name for file in files for name in file.about.names}
    vendored_names = {project_key(inner.name) for f in files if (inner := vendored(f.path))}
    most_bits = max(project.cited.bits for project in kept)
    signs = (
        _signs(p, names, vendored_names, most_bits, is_cited=is_cited(p.cited.file)) for p in kept
    )
    ranked = sorted(zip(signs, kept, strict=True), key=itemgetter(0))[:_MAX_LISTED]
    compared = zip(_REASONS, ranked[0][0], ranked[1][0], strict=True)
    reasons = (reason for reason, first, second in compared if first != second)
    return [project for _, project in ranked], next(reasons, "nothing tells the sources apart")


def _signs(
    project: Releases,
    names: set[str],
    vendored_names: set[str],
    most_bits: float,
    *,
    is_cited: bool,
) -> _Signs:
    """Weigh a holder against the names of all holders, and of the projects that they vendor."""
    holder = project.cited
    file, own_names = holder.file, set(holder.file.about.names)
    other_names, in_path = names - own_names, names_in(file.path)
    words = re.findall(r"[a-z]\w+", _header(file).lower())
    in_header = {*map(project_key, words), *map("".join, pairwise(words))}
    return _Signs(
        is_fixture=is_fixture(file.path) and file.row is None,
        is_vendored=vendored(file.path) is not None,
        is_training_data=file.row is not None,
        is_vendored_by_none=own_names.isdisjoint(vendored_names),
        is_named_after_another=bool(other_names & in_path) and own_names.isdisjoint(in_path),
        credits_another=bool(other_names & in_header) and own_names.isdisjoint(in_header),
        is_built=is_derived(file.path),
        is_uncited=not is_cited,
        lacks_own_name=own_names.isdisjoint(in_header),
        is_further=holder.bits < _AS_CLOSE_SHARE * most_bits,
        date=project.date,
        depth=file.path.count("/"),
        missing_bits=round(most_bits - holder.bits),
        tokens=len(file.codes()),
    )


@lru_cache(maxsize=256)
def _header(file: File) -> str:
    """Give the comments and docstrings among a file's first tokens: what lies between those."""
    language = detect_language(file.path, text := file.read()[:_HEADER_CHARACTERS])
    tokens = tokenize(text, language.name if language else "python")
    gaps = zip([0, *tokens.ends.tolist()], [*tokens.starts.tolist(), len(text)], strict=True)
    return "\n".join(text[start:end] for start, end in list(gaps)[:_HEADER_TOKENS])
