"""From a document to its copies, each with its origin and licence."""

import hashlib
from collections.abc import Callable, Iterator

import numpy as np

from memlens.detectors.copies.novelty import EarlierCode, unmoved_lines
from memlens.findings.copies import Copy
from memlens.index.search.licensing import licence_of
from memlens.index.search.matches import Holder, Match, search
from memlens.index.search.origins import rank, source_of
from memlens.index.search.scoring import Query
from memlens.index.searcher import Searcher
from memlens.index.store.reader import File
from memlens.source.markup import only
from memlens.syntax.outline import Outline
from memlens.syntax.tokens import Tokens, tokenize

# A copy that has this share of a function takes in a few more tokens, to reach its start or end.
_WHOLE, _FEW = 0.7, 16


_Found = tuple[Query, Match]


def copies_in(
    outline: Outline, library: Searcher, is_own: Callable[[File], bool]
) -> Iterator[Copy]:
    """Find a text's copies. Under a change, those that its file had before are left out."""
    functions = [(function.start, function.end) for function in outline.searched_functions]
    found: list[_Found] = []
    for tokens in _readings(outline):
        query = Query(tokens, functions)
        matches = search(query, library.indexes, is_own)
        found += [(query, match) for match in matches if not _is_repeat((query, match), found)]
    if found and outline.predecessors:
        found = _new(found, outline)
    for query, match in sorted(found, key=lambda item: _lines(item).start):
        yield _describe(query, match, library)


def _readings(outline: Outline) -> Iterator[Tokens]:
    """Give a text's tokens, and then those of any functions that this first reading missed.

    The patterns behind tokens can take a stray quote for the start of a string that runs over
    whole functions. The parser knows better, and an index's tokens cannot change.
    """
    if not (outline.is_searchable and outline.language):
        return
    code, language = outline.code, outline.language.name
    yield (tokens := tokenize(code, language))
    missed = []
    for function in outline.searched_functions:
        # The text that stands before the function's body has at least one token.
        head = function.start, function.start + function.signature_span[1]
        first, last = np.searchsorted(tokens.starts, head)
        if first == last:
            missed.append((function.start, function.end))
    if missed:
        yield tokenize(only(code, tuple(missed)), language)


def _is_repeat(item: _Found, earlier: list[_Found]) -> bool:
    """Whether the first reading has matched all these lines with the same text."""
    lines, file = _lines(item), item[1].holders[0].file
    return any(
        other[0] is not item[0]
        and other[1].holders[0].file.text == file.text
        and lines[0] in _lines(other)
        and lines[-1] in _lines(other)
        for other in earlier
    )


def _new(found: list[_Found], outline: Outline) -> list[_Found]:
    earlier = EarlierCode(
        [tokens for old in version for tokens in _readings(old)] for version in outline.predecessors
    )
    if len(found) > 1:
        unmoved = unmoved_lines(outline)

        def share_unmoved(item: _Found) -> float:
            return len(unmoved.intersection(_lines(item))) / len(_lines(item))

        found = sorted(found, key=share_unmoved, reverse=True)
    return [
        (q, match) for q, match in found if not earlier.excuses(q.tokens, match.holders[0].runs)
    ]


def _lines(item: _Found) -> range:
    query, match = item
    return range(query.tokens.lines[match.start], query.tokens.lines[match.end - 1] + 1)


def _describe(query: Query, match: Match, library: Searcher) -> Copy:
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
        licence_of(file, source.start_line, source.end_line),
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
