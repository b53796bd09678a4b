"""From a document to its copies, each with its origin and licence."""

import hashlib
from collections.abc import Callable, Iterator

import numpy as np

from memlens.findings.copies import Copy
from memlens.index.library import Library
from memlens.index.licences import licence_of
from memlens.index.origins import rank, source_of
from memlens.index.scoring import Query
from memlens.index.search import Holder, Match, search
from memlens.index.store import File
from memlens.syntax.outline import Outline
from memlens.syntax.tokens import tokenize

# A copy that has this share of a function takes in a few more tokens, to reach its start or end.
_WHOLE, _FEW = 0.7, 16


def copies_in(outline: Outline, library: Library, is_own: Callable[[File], bool]) -> Iterator[Copy]:
    """With an earlier text, a copy is left out unless one of its lines is new."""
    assert outline.language
    functions = [(function.start, function.end) for function in outline.whole.functions]
    query = Query(tokenize(outline.code, outline.language.name), functions)
    for match in search(query, library.indexes, is_own):
        if outline.earlier is None or _has_a_new_line(outline, query, match):
            yield _describe(query, match, library)


def _has_a_new_line(outline: Outline, query: Query, match: Match) -> bool:
    lines, known = (
        outline.text.split("\n"),
        {s.strip() for s in (outline.earlier or "").split("\n")},
    )
    copied = {n for run in match.holders[0].runs for n in query.tokens.lines[run.start : run.end]}
    return any(lines[number - 1].strip() not in known for number in copied)


def _describe(query: Query, match: Match, library: Library) -> Copy:
    start, end = match.start, match.end
    for a, b in query.functions_in(start, end):
        if min(b, match.end) - max(a, match.start) >= _WHOLE * (b - a):
            start = a if 0 < match.start - a <= _FEW else start
            end = b if 0 < b - match.end <= _FEW else end
    (origin, *others), why = rank(match.holders)
    source, file = source_of(origin, library.indexes), origin.file
    lines = file.index.text(file.text).split("\n")[source.start_line - 1 : source.end_line]
    return Copy(
        (int(query.tokens.lines[start]), int(query.tokens.lines[end - 1])),
        hashlib.sha256(query.shapes[start:end].astype("<u2").tobytes()).digest(),
        source,
        licence_of(file),
        "\n".join(lines),
        why,
        tuple(source_of(other, library.indexes) for other in others),
        round(origin.bits),
        end - start,
        sum(run.size for run in origin.runs),
        _renamed(query, origin),
    )


def _renamed(query: Query, holder: Holder) -> int:
    source, runs = holder.file.index.codes(holder.file.text), holder.runs
    ours = np.concatenate([query.tokens.codes[run.start : run.end] for run in runs])
    theirs = np.concatenate([source[at : at + size] for _, at, size in runs])
    return len(set(ours[ours != theirs].tolist()))
