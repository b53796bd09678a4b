"""A document's rewrites and ports, as copies beside those that match token by token."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

from memlens.base.alignment import Run, Span
from memlens.detectors.copies.rewrite_judging import RewriteJudge
from memlens.detectors.copies.sourcing import Sourcing
from memlens.findings.copies import Closest, Copy, MatchedLine, MatchKind
from memlens.findings.provenance import Lines
from memlens.index.search.candidates import Candidate
from memlens.index.search.definitions import definition_lines
from memlens.index.search.matches import Holder
from memlens.index.search.naming import source_of
from memlens.index.search.passages import Worded, functions_of, parts_of
from memlens.index.search.query import Query
from memlens.index.search.resemblance import Resemblance
from memlens.index.search.rewrites import Rewrite, RewriteSearch
from memlens.index.search.windows import Bar, Windows, windows
from memlens.index.searcher import Searcher
from memlens.index.store.store import File
from memlens.syntax.outline import Outline

# For the closest sources of one function, a window is read if it has two or three rare words.
_CLOSEST_BAR = Bar(bits=7, share=0)
# This many windows of each passage are read, and this many sources are listed.
_CLOSEST_WINDOWS = 12
_CLOSEST_SOURCES = 3
# No more passages of a very long function are read: those nearest to the line.
_CLOSEST_PASSAGES = 4
# A header may be either.
_ONE_LANGUAGE = {"c", "cpp"}


class Wording(NamedTuple):
    """A reading of a text, with its rare words and the windows that have them."""

    query: Query
    worded: Worded
    windows: Windows


class Rewritten(NamedTuple):
    """A rewrite, with the reading of the text whose tokens it counts."""

    query: Query
    rewrite: Rewrite

    @property
    def lines(self) -> range:
        first, last = _lines(self.query, self.rewrite.likest.span)
        return range(first, last + 1)


def rewrites_in(
    wording: Wording,
    candidates: Sequence[Candidate],
    is_own: Callable[[File], bool],
    copied: Sequence[Lines],
    matched: Sequence[Lines],
) -> list[Rewritten]:
    """Find the rewrites outside the lines that are `copied`. `matched` has the similar ones too."""
    query = wording.query

    def is_outside(taken: Sequence[Lines], span: Span) -> bool:
        lines = _lines(query, span)
        return not any(_overlap(lines, other) for other in taken)

    search = RewriteSearch(query, wording.worded, is_own)
    found = search.by_words(wording.windows, partial(is_outside, copied))
    known = [*matched, *(_lines(query, rewrite.likest.span) for rewrite in found)]
    found += search.by_shapes(candidates, partial(is_outside, known))
    return [Rewritten(query, rewrite) for rewrite in found]


def with_rewrite(
    copies: list[Copy], found: Rewritten, judge: RewriteJudge, sourcing: Sourcing, language: str
) -> list[Copy]:
    """Add a rewrite to a text's matches. As a finding, it takes the place of similar ones."""
    (query, rewrite), lines = found, (found.lines[0], found.lines[-1])
    beside = [copy for copy in copies if _overlap(copy.lines, lines)]
    if any(copy.declaration or not copy.is_similar for copy in beside):
        return copies  # minified code has many rewrites on one line
    judgement = judge.judge(rewrite)
    named = {(s.indexed_name or s.name) for copy in beside for s in (copy.source, *copy.others)}
    if not judgement.is_copy and rewrite.holders[0][0].about.name in named:
        return copies
    likes = dict(reversed(rewrite.holders))
    holders = [_holder(file, like) for file, like in likes.items()]
    holders.sort(key=lambda holder: (-holder.bits, holder.file.order))
    copy, origin = sourcing.sourced(found.lines, holders, judgement)
    like = likes[origin.file]
    copy = replace(
        copy,
        kind=_kind(language, like.excerpt.language),
        source_language=like.excerpt.language,
        matched=list(_matched_lines(query, like)),
    )
    if copy.is_similar and not copy.declaration:
        return copies if copy.source in [other.source for other in beside] else [*copies, copy]
    kept = [other for other in copies if not _overlap(other.lines, lines)]
    for other in beside:
        parts = other.part(other.lines[0], lines[0] - 1), other.part(lines[1] + 1, other.lines[1])
        kept += filter(None, parts)
    return [*kept, copy]


def closest_sources(
    outline: Outline, query: Query, line: int, searcher: Searcher, is_own: Callable[[File], bool]
) -> list[Closest]:
    """List the indexed code that has most of the rare words of the function on a line."""
    on_line = (span for span in functions_of(query) if _overlap(_lines(query, span), (line, line)))
    if not query.tokens.words or (function := next(on_line, None)) is None:
        return []
    worded = Worded(query.tokens)
    parts = sorted(parts_of(function), key=lambda p: abs(sum(_lines(query, p.span)) - 2 * line))
    (found,) = windows([(worded, parts[:_CLOSEST_PASSAGES])], searcher.stores, _CLOSEST_BAR)
    search, judge = RewriteSearch(query, worded, is_own), RewriteJudge(outline, "", worded)
    read = [like for p, own in found.items() for like in search.read(p.span, own, _CLOSEST_WINDOWS)]
    closest: dict[str, Closest] = {}
    for like in sorted(read, key=lambda r: (-r.likeness * r.bits, r.excerpt.file.order, r.span)):
        if len(closest) < _CLOSEST_SOURCES:
            source = source_of(_holder(like.excerpt.file, like), searcher.sources_named)
            closest.setdefault(source.name, Closest(source, judge.what_is_shared(like, [])))
    return list(closest.values())


def _holder(file: File, like: Resemblance) -> Holder:
    """Describe a file as the holder of a match, whose one run is all the source's lines."""
    start, end = file.tokens_on(*definition_lines(file.read(), like.source_lines))
    return Holder(file, like.bits + len(like.pairs), [Run(like.span[0], start, end - start)], ())


def _kind(language: str, source_language: str) -> MatchKind:
    is_same = language == source_language or {language, source_language} == _ONE_LANGUAGE
    return "rewrite" if is_same else "port"


def _matched_lines(query: Query, like: Resemblance) -> Iterator[MatchedLine]:
    """Sum up each line. A step that the source has too is worth its bits, as in any match."""
    partners = dict(like.pairs)
    for number, own in groupby(range(*like.span), query.tokens.lines.__getitem__):
        places = list(own)
        paired = [at for at in places if at in partners]
        theirs = [like.excerpt.line_of(partners[at]) for at in paired]
        yield MatchedLine(
            int(number),
            query.shapes[places].astype("<u2").tobytes(),
            len(paired),
            float(query.bits[paired].sum()) + sum(like.words.get(at, 0) for at in places),
            (min(theirs), max(theirs)) if theirs else None,
        )


def _lines(query: Query, span: Span) -> Lines:
    return int(query.tokens.lines[span[0]]), int(query.tokens.lines[span[1] - 1])


def _overlap(one: Lines, other: Lines) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]
