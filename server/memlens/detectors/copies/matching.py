"""From a document to its copies, each with its origin and licence."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from memlens.base.sequences import batches
from memlens.detectors.copies.citations import cites, covering, is_about, names_origin
from memlens.detectors.copies.grounds import CITED
from memlens.detectors.copies.judging import Found, Judge
from memlens.findings.copies import Copy, MatchedLine
from memlens.findings.declarations import Declaration
from memlens.findings.provenance import Source
from memlens.index.search.candidates import Candidate
from memlens.index.search.matches import Holder, find_matches
from memlens.index.search.naming import source_of
from memlens.index.search.origins import rank
from memlens.index.search.query import Query
from memlens.index.search.releases import Releases, by_project
from memlens.index.searcher import Searcher
from memlens.index.store.store import File
from memlens.licences.licence import Licence
from memlens.source.markup import only
from memlens.syntax.outline import Document, Outline
from memlens.syntax.tokens import Tokens, tokenize

# A match that has this share of a function is widened to its start or end, if that is near.
_MOST_OF_A_FUNCTION = 0.7
# Near means within this many tokens: about a signature that was changed.
_MAX_WIDENING_TOKENS = 16
# A lookup reads much of a large index however few hashes it has, so it is given this many tokens.
_BATCH_TOKENS = 150_000

_Described = tuple[Copy, Holder]  # with the holder that is named as its origin


class Search(NamedTuple):
    """A document that has been looked up: each reading of its text, with that one's candidates."""

    document: Document
    readings: list[tuple[Query, list[Candidate]]]


def looked_up(documents: Iterable[Document], searcher: Searcher) -> Iterator[Search]:
    """Look up documents, several at a time."""
    queried = ((document, _queries(document.outline)) for document in documents)
    for batch in batches(queried, _BATCH_TOKENS, lambda d: sum(len(q.shapes) for q in d[1])):
        found = searcher.candidates([query for _, queries in batch for query in queries])
        for document, queries in batch:
            yield Search(document, [(query, next(found)) for query in queries])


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
    judge = Judge(outline, document.path.name if document.path else "", found)
    if found and outline.predecessors:
        found = _added_by_change(found, outline)
    for one in sorted(found, key=lambda item: item.lines.start):
        yield from _with_stricter_parts(one, partial(_describe, judge, declarations, searcher))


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


def _added_by_change(found: list[Found], outline: Outline) -> list[Found]:
    """Leave out the matches that the text had before. Of two alike, the unmoved one is the old."""
    from memlens.detectors.copies.novelty import EarlierCode, unmoved_lines  # slow to import

    earlier = EarlierCode(
        [tokens for old in version for tokens in _readings(old)] for version in outline.predecessors
    )
    if len(found) > 1:
        unmoved = unmoved_lines(outline)
        found = sorted(found, key=lambda f: -len(unmoved.intersection(f.lines)) / len(f.lines))
    return [f for f in found if not earlier.excuses(f.query.tokens, f.match.holders[0].runs)]


def _describe(
    judge: Judge, declared: Sequence[Declaration], searcher: Searcher, found: Found
) -> _Described:
    from memlens.index.search.licensing import licence_of  # slow to import, and seldom needed

    (query, match), judgement = found, judge.judge(found)
    declarations = covering(declared, found.lines)
    start, end = match.start, match.end
    for first, last in query.functions_in(start, end):
        if min(last, match.end) - max(first, match.start) >= _MOST_OF_A_FUNCTION * (last - first):
            if 0 < match.start - first <= _MAX_WIDENING_TOKENS:
                start = first
            if 0 < last - match.end <= _MAX_WIDENING_TOKENS:
                end = last
    projects, why = rank(
        by_project(match.holders, judge.text), lambda f: any(cites(d, f) for d in declarations)
    )
    origin, *others = (project.cited for project in projects)
    files = [holder.file for holder in (origin, *others)]
    # A comment that names the source makes a copy of a match. Any other is evidence only for one.
    evidence = [d for d in declarations if any(cites(d, file) for file in files)]
    if judgement.is_copy:
        evidence += (d for d in declarations if is_about(d, found.lines))
    declaration = next(iter(evidence), None)
    grounds = CITED if evidence and not judgement.is_copy else judgement.grounds
    source, *other_sources = (_source_of(project, searcher) for project in projects)
    first_line, last_line = source.ranges[0][0], source.ranges[-1][1]
    licence = licence_of(origin.file, first_line, last_line)
    copy = Copy(
        lines=(int(query.tokens.lines[start]), int(query.tokens.lines[end - 1])),
        source=source,
        licence=licence,
        matched=list(_matched_lines(query, origin, start, end)),
        text="\n".join(origin.file.read().split("\n")[first_line - 1 : last_line]),
        why=why,
        others=tuple(other_sources),
        relicensed=_relicensed(projects[0], licence, searcher),
        renamed=_renamed(query, origin),
        grounds=grounds,
        weight=judgement.strength,
        is_similar=not judgement.is_copy,
        declaration=declaration,
        replaces_declaration=declaration is not None
        and (
            is_about(declaration, found.lines)
            or any(map(partial(names_origin, declaration), files))
        ),
    )
    return copy, origin


def _source_of(project: Releases, searcher: Searcher) -> Source:
    """Cite one release, with the versions of all that have the same code."""
    source = source_of(project.cited, searcher.sources_named)
    if len(project.alike) == 1:
        return source
    each = (source_of(holder, searcher.sources_named).version for holder in project.alike)
    versions = tuple(dict.fromkeys(filter(None, each)))
    return replace(source, versions=versions if len(versions) > 1 else ())


def _relicensed(project: Releases, licence: Licence, searcher: Searcher) -> str:
    """Say so, if the first or the last release that has the same code has another licence."""
    from memlens.index.search.licensing import licence_of

    for holder in (project.alike[0], project.alike[-1]):
        if holder is not project.cited:
            source = source_of(holder, searcher.sources_named)
            other = licence_of(holder.file, source.ranges[0][0], source.ranges[-1][1])
            if other.expression != licence.expression:
                return f"In {source.title} its licence is {other.expression}."
    return ""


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
