"""A text as the shapes of its tokens, and finding in it the ranges that fingerprints stand for.

An entry that has no `shapes` says nothing of where its code starts and ends, and matches are not
cut as they were when it was written. So likely ranges are hashed until one gives its fingerprint.
"""

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from memlens.findings.copied_lines import fingerprint_of
from memlens.findings.copies import Copy, MatchedLine
from memlens.findings.entries import Shapes
from memlens.findings.provenance import Lines
from memlens.syntax.outline import Outline
from memlens.syntax.tokens import shapes, tokenize

# A range may have reached this many tokens beyond today's matches and their functions.
_MARGIN_TOKENS = 150
# An end that was only trimmed or widened lies within this many tokens of today's.
_NEAR_TOKENS = 20
# Hashing this many tokens takes about as long as trying one fingerprint.
_TOKENS_PER_TRY = 250


class Span(NamedTuple):
    """Tokens from `start` up to `end`."""

    start: int
    end: int

    def overlap(self, other: "Span") -> int:
        """Count the tokens that two spans share."""
        return max(min(self.end, other.end) - max(self.start, other.start), 0)


class Grid(NamedTuple):
    """Every range from one of these starts to one of these ends."""

    starts: Collection[int]
    ends: Collection[int]


class ShapedText:
    """One text's tokens, with their lines and functions."""

    def __init__(self, outline: Outline, read_as: str = "") -> None:
        assert outline.language
        tokens = tokenize(outline.code, read_as or outline.language.name)
        self.shapes = shapes(tokens.codes).astype("<u2").tobytes()
        self._lines: list[int] = tokens.lines.tolist()
        offsets = tokens.starts.tolist()
        self._functions = [
            (f.name, Span(bisect_left(offsets, f.start), bisect_left(offsets, f.end)))
            for f in outline.searched_functions
        ]

    def span_of_line(self, line: MatchedLine) -> Span:
        """Give the tokens that a match has on one line."""
        start, end = bisect_left(self._lines, line.number), bisect_right(self._lines, line.number)
        start = next(self._starts_of(line.shapes, start, end), start)
        return Span(start, start + len(line.shapes) // 2)

    def span_of(self, copy: Copy) -> Span:
        first, last = copy.matched[0], copy.matched[-1]
        return Span(self.span_of_line(first).start, self.span_of_line(last).end)

    def lines_of(self, span: Span) -> Lines:
        return self._lines[span.start], self._lines[span.end - 1]

    def span_of_lines(self, lines: Lines) -> Span:
        return Span(bisect_left(self._lines, lines[0]), bisect_right(self._lines, lines[1]))

    def function_names(self, spans: Sequence[Span]) -> set[str]:
        """Name the functions that these spans touch."""
        return {name for name, function in self._functions if _touches_any(function, spans)}

    def spans_named(self, name: str) -> list[Span]:
        """Give what a finding's name points to: the functions in it, or `lines 3 to 9`."""
        if lines := re.fullmatch(r"lines (\d{1,9}) to (\d{1,9})", name):
            first, last = map(int, lines.groups())
            return [Span(bisect_left(self._lines, first), bisect_right(self._lines, last))]
        words = name.split()
        return [span for function, span in self._functions if function in words]

    def occurrences(self, wanted: Shapes) -> Iterator[Span]:
        for start in self._starts_of(wanted.opening, 0, len(self._lines)):
            if self.digest(span := Span(start, start + wanted.tokens)) == wanted.digest:
                yield span

    def repeats(self, span: Span) -> Iterator[Span]:
        """Give each span that has the same shapes, and this one among them."""
        starts = self._starts_of(self.shapes[2 * span.start : 2 * span.end], 0, len(self._lines))
        return (Span(start, start + span.end - span.start) for start in starts)

    def digest(self, span: Span) -> bytes:
        return hashlib.sha256(self.shapes[2 * span.start : 2 * span.end]).digest()

    def likely_grids(self, matches: Sequence[Span]) -> Iterator[Grid]:
        """Give the ranges between the ends of matches, and then of their functions too."""
        yield _between(matches)
        yield _between([*matches, *(f for _, f in self._functions if _touches_any(f, matches))])

    def further_grids(self, matches: Sequence[Span]) -> Iterator[Grid]:
        """Give ever more ranges around each group of matches, the likeliest first."""
        spans = [*matches, *(f for _, f in self._functions if _touches_any(f, matches))]
        by_window = [self._grids_in(window, spans) for window in self._windows(spans)]
        for equally_likely in zip(*by_window, strict=True):
            yield from equally_likely

    def fingerprints(
        self, grids: Iterable[Grid], origins: Collection[bytes], max_tries: int
    ) -> Iterator[tuple[str, Span]]:
        """Give the fingerprint of each range under each origin, until the tries are used up."""
        view, tries = memoryview(self.shapes), 0
        for grid in grids:
            ends = sorted(grid.ends)
            for start in sorted(grid.starts):
                running, done = hashlib.sha256(), start
                for end in ends[bisect_right(ends, start) :]:
                    running.update(view[2 * done : 2 * end])
                    digest, done = running.digest(), end
                    for origin in origins:
                        yield fingerprint_of(digest, origin), Span(start, end)
                    tries += len(origins)
                tries += (done - start) // _TOKENS_PER_TRY
                if tries > max_tries:
                    return

    def _grids_in(self, window: Span, spans: Sequence[Span]) -> Iterator[Grid]:
        every = range(window.start, window.end + 1)
        known = _between([span for span in spans if span.start in every])
        functions = _between([f for _, f in self._functions if _touches_any(f, [window])])
        lines = self._lines
        line_ends = {n for n in every if n in (0, len(lines)) or lines[n - 1] != lines[n]}
        yield Grid({*known.starts, *functions.starts}, {*known.ends, *functions.ends})
        yield Grid(known.starts, every)
        yield Grid(every, known.ends)
        yield Grid(_near(known.starts, every), _near(known.ends, every))
        yield Grid(line_ends, line_ends)
        yield Grid(every, every)

    def _windows(self, spans: Sequence[Span]) -> list[Span]:
        windows: list[Span] = []
        for span in sorted(spans):
            start = max(span.start - _MARGIN_TOKENS, 0)
            end = min(span.end + _MARGIN_TOKENS, len(self._lines))
            if windows and start <= windows[-1].end:
                windows[-1] = Span(windows[-1].start, max(end, windows[-1].end))
            else:
                windows.append(Span(start, end))
        return windows

    def _starts_of(self, wanted: bytes, start: int, end: int) -> Iterator[int]:
        at = self.shapes.find(wanted, 2 * start, 2 * end)
        while at >= 0:
            if at % 2 == 0:  # or else it starts in the middle of a token
                yield at // 2
            at = self.shapes.find(wanted, at + 1, 2 * end)


def _touches_any(span: Span, others: Sequence[Span]) -> bool:
    return any(span.start < other.end and other.start < span.end for other in others)


def _between(spans: Sequence[Span]) -> Grid:
    return Grid({span.start for span in spans}, {span.end for span in spans})


def _near(ends: Collection[int], window: range) -> set[int]:
    steps = range(-_NEAR_TOKENS, _NEAR_TOKENS + 1)
    return {end + step for end in ends for step in steps if end + step in window}
