"""From a document to its copies, each with its origin and licence."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from memlens.base.sequences import batches
from memlens.detectors.copies.judging import Found, Judge
from memlens.detectors.copies.rewrite_judging import RewriteJudge
from memlens.detectors.copies.rewriting import (
    Rewritten,
    Wording,
    closest_sources,
    rewrites_in,
    with_rewrite,
)
from memlens.detectors.copies.sourcing import Sourcing
from memlens.findings.copies import Closest, Copy, MatchedLine
from memlens.findings.declarations import Declaration
from memlens.index.search.candidates import Candidate
from memlens.index.search.matches import Holder, find_matches
from memlens.index.search.passages import Worded, passages
from memlens.index.search.query import Query
from memlens.index.search.rewrites import BAR
from memlens.index.search.windows import windows
from memlens.index.searcher import Searcher
from memlens.index.store.store import File
from memlens.source.markup import only
from memlens.syntax.outline import Document, Outline
from memlens.syntax.tokens import Tokens, tokenize

# A match that has this share of a function is widened to its start or end, if that is near.
_MOST_OF_A_FUNCTION = 0.7
# Near means within this many tokens: about a signature that was changed.
_MAX_WIDENING_TOKENS = 16
# A lookup reads much of a large index however few hashes it has, so it is given this many tokens.
_BATCH_TOKENS = 400_000

_Described = tuple[Copy, Holder]  # with the holder that is named as its origin
_Match = TypeVar("_Match", Found, Rewritten)


class Search(NamedTuple):
    """A document that has been looked up: each reading of its text, with that one's candidates."""

    document: Document
    readings: list[tuple[Query, list[Candidate]]]
    wording: Wording | None  # of the first reading, if it has any


def looked_up(documents: Iterable[Document], searcher: Searcher) -> Iterator[Search]:
    """Look up documents, several at a time."""
    queried = ((document, _queries(document.outline)) for document in documents)
    for batch in batches(queried, _BATCH_TOKENS, lambda d: sum(len(q.shapes) for q in d[1])):
        found = searcher.candidates([query for _, queries in batch for query in queries])
        wordings = _wordings([queries[0] for _, queries in batch if queries], searcher)
        for document, queries in batch:
            readings = [(query, next(found)) for query in queries]
            yield Search(document, readings, next(wordings) if queries else None)


def _wordings(queries: Sequence[Query], searcher: Searcher) -> Iterator[Wording]:
    worded = [Worded(query.tokens) for query in queries]
    asked = [(words, passages(query, words)) for query, words in zip(queries, worded, strict=True)]
    return map(Wording, queries, worded, windows(asked, searcher.stores, BAR))


def _queries(outline: Outline) -> list[Query]:
    functions = [(function.start, function.end) for function in outline.searched_functions]
    return [Query(tokens, functions) for tokens in _readings(outline)]


def copies_in(
    search: Search,
    searcher: Searcher,
    is_own: Callable[[File], bool],
    declarations: Sequence[Declaration] = (),
) -> Iterator[Copy]:
    """Find a text's matches, and judge them. Under a change, those it had before are left out."""
    document, outline = search.document, search.document.outline
    found: list[Found] = []
    for query, candidates in search.readings:
        matches = find_matches(query, candidates, is_own)
        found += [new for match in matches if not _is_repeat(new := Found(query, match), found)]
    name = document.path.name if document.path else ""
    judge, sourcing = Judge(outline, name, found), Sourcing(outline.text, declarations, searcher)
    copies = [
        copy
        for one in sorted(_added_by_change(found, outline), key=lambda item: item.lines.start)
        for copy in _with_stricter_parts(one, partial(_describe, judge, sourcing))
    ]
    if search.wording and outline.language:
        # A copy that a change did not add explains its lines all the same.
        copied = [(one.lines[0], one.lines[-1]) for one in found if judge.judge(one).is_copy]
        copied += [copy.lines for copy in copies if copy.declaration or not copy.is_similar]
        matched = [(one.lines[0], one.lines[-1]) for one in found]
        rewrites = rewrites_in(search.wording, search.readings[0][1], is_own, copied, matched)
        rewrite_judge = RewriteJudge(outline, name, search.wording.worded)
        for rewrite in _added_by_change(rewrites, outline):
            copies = with_rewrite(copies, rewrite, rewrite_judge, sourcing, outline.language.name)
    yield from sorted(copies, key=lambda copy: copy.lines[0])


def closest_to(
    document: Document, line: int, searcher: Searcher, is_own: Callable[[File], bool]
) -> list[Closest]:
    """List the indexed code that is most like the function on a line, however unlike that is."""
    queries = _queries(document.outline)
    return closest_sources(document.outline, queries[0], line, searcher, is_own) if queries else []


def _with_stricter_parts(found: Found, describe: Callable[[Found], _Described]) -> list[Copy]:
    """Describe a match, and apart from it what only a source with stricter terms has.

    A fork that adds to its origin's code may do so under its own licence.
    """
    from memlens.licences.obligations import is_stricter  # slow to import, and seldom needed

    whole, origin = describe(found)
    lacking = (describe(Found(found.query, part))[0] for part in found.match.beyond(origin))
    parts = [
        part
        for part in lacking
        if not part.is_similar and is_stricter(part.licence.expression, whole.licence.expression)
    ]
    if not parts:
        return [whole]
    first, last = found.query.tokens.lines[[origin.runs[0].start, origin.runs[-1].end - 1]].tolist()
    return sorted([whole.part(first, last) or whole, *parts], key=lambda copy: copy.lines)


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


def _is_repeat(new: Found, earlier: list[Found]) -> bool:
    """Whether an earlier reading has matched all these lines with the same text."""
    return any(
        old.match.holders[0].file.has_text_of(new.match.holders[0].file)
        and new.lines[0] in old.lines
        and new.lines[-1] in old.lines
        for old in earlier
    )


def _added_by_change(found: list[_Match], outline: Outline) -> list[_Match]:
    """Leave out the matches that the text had before. Of two alike, the unmoved one is the old."""
    if not (found and outline.predecessors):
        return found
    from memlens.detectors.copies.novelty import EarlierCode, unmoved_lines  # slow to import

    earlier = EarlierCode(
        [tokens for old in version for tokens in _readings(old)] for version in outline.predecessors
    )

    def is_old(one: Found | Rewritten) -> bool:
        if isinstance(one, Rewritten):
            return earlier.excuses_most(one.query.tokens, one.rewrite.likest.span)
        return earlier.excuses(one.query.tokens, one.match.holders[0].runs)

    if len(found) > 1:
        unmoved = unmoved_lines(outline)
        found = sorted(found, key=lambda f: -len(unmoved.intersection(f.lines)) / len(f.lines))
    return [one for one in found if not is_old(one)]


def _describe(judge: Judge, sourcing: Sourcing, found: Found) -> _Described:
    query, match = found
    start, end = match.start, match.end
    for first, last in query.functions_in(start, end):
        if min(last, match.end) - max(first, match.start) >= _MOST_OF_A_FUNCTION * (last - first):
            if 0 < match.start - first <= _MAX_WIDENING_TOKENS:
                start = first
            if 0 < last - match.end <= _MAX_WIDENING_TOKENS:
                end = last
    copy, origin = sourcing.sourced(found.lines, match.holders, judge.judge(found))
    copy = replace(
        copy,
        lines=(int(query.tokens.lines[start]), int(query.tokens.lines[end - 1])),
        matched=list(_matched_lines(query, origin, start, end)),
        renamed=_renamed(query, origin),
    )
    return copy, origin


def _matched_lines(query: Query, holder: Holder, start: int, end: int) -> Iterator[MatchedLine]:
    """Sum up each line of a match. `start` and `end` count tokens."""
    source_tokens = holder.partners(start, end)
    source_lines = np.array(holder.file.lines_of(*source_tokens.tolist()))
    lines, shapes = query.tokens.lines[start:end], query.shapes[start:end].astype("<u2")
    gains = holder.gains_in(start, end)
    edges = [0, *(np.flatnonzero(np.diff(lines)) + 1).tolist(), end - start]
    for first, last in pairwise(edges):
        theirs = source_lines[first:last][source_tokens[first:last] >= 0].tolist()
        yield MatchedLine(
            int(lines[first]),
            shapes[first:last].tobytes(),
            len(theirs),
            float(gains[first:last].sum()),
            (min(theirs), max(theirs)) if theirs else None,
        )


def _renamed(query: Query, holder: Holder) -> int:
    """Count the distinct names that the holder spells differently."""
    source, runs = holder.file.codes(), holder.runs
    ours = np.concatenate([query.tokens.codes[run.start : run.end] for run in runs])
    theirs = np.concatenate([source[at : at + size] for _, at, size in runs])
    return len(set(ours[ours != theirs].tolist()))
