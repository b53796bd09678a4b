"""Finding the indexed code that a text has rewritten, or ported from another language.

1. `passages` cuts the text into functions, and weighs their rare words.
2. `windows` looks those words up, and gives the few places that have many of one passage's.
3. `resemblance` reads such a place, and measures what the two share, and in what order.
4. `loose` adds the functions that kept their shapes, but too few words.

Here each passage's best windows are read. One that is like enough is a *rewrite*, and its holders
are all the indexed files that are nearly as like. Rewrites do not overlap.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, islice
from operator import itemgetter

import numpy as np

from memlens.base.alignment import Span
from memlens.index.search.candidates import Candidate
from memlens.index.search.generators import helper_lines
from memlens.index.search.loose import by_function, loosely_aligned
from memlens.index.search.passages import Passage, Worded
from memlens.index.search.query import Query
from memlens.index.search.resemblance import Excerpt, Resemblance, by_words, compared
from memlens.index.search.windows import Bar, Window, Windows
from memlens.index.store.families import MEMBER_BITS
from memlens.index.store.store import File, StoredText

# What a window must have to be read in an audit. About one function in a hundred has such a one.
BAR = Bar(bits=10, share=0.18)
# A passage is a rewrite at this likeness.
MIN_LIKENESS = 8.5
# The windows of this many families are tried, if they have this share of the best one's bits.
_MAX_TRIED_FAMILIES = 3
_TRIED_SHARE = 0.85
# Functions in a row are tried together if that finds this many times the bits of any one alone.
_JOINED_GAIN = 1.25
# Another text holds a rewrite too if it shares this much of what the likest does.
_HOLDER_SHARE = 0.8
# No more texts are read to find those, and each family has its turn before any has a second.
_MAX_HOLDER_TEXTS = 200
# A function of up to this many tokens is compared as a whole, once a part of it is a rewrite.
_MAX_WHOLE_TOKENS = 3_000


@dataclass(frozen=True)
class Rewrite:
    """A span of the examined text, and the indexed files that it resembles."""

    holders: Sequence[tuple[File, Resemblance]]  # the likest first
    shape_share: float = 0  # of its tokens, if it was found by their shapes and not by its words

    @property
    def likest(self) -> Resemblance:
        return self.holders[0][1]


class RewriteSearch:
    """The search for one text's rewrites. Files of the project itself are passed over."""

    def __init__(self, query: Query, worded: Worded, is_own: Callable[[File], bool]) -> None:
        self._query, self._worded, self._is_own = query, worded, is_own
        self._files = cache(self._others_files)

    def by_words(self, windows: Windows, is_free: Callable[[Span], bool]) -> list[Rewrite]:
        """Find the rewrites among the passages that `is_free` allows, in the text's order."""
        free = {passage: own for passage, own in windows.items() if is_free(passage.span)}
        tried = {passage: best for passage, own in free.items() if (best := self._tried(own))}
        alone = [(p.span, best[0].bits) for p, best in tried.items() if not p.is_joined]
        found: list[tuple[Resemblance, list[Window]]] = []
        for passage, best in tried.items():
            if passage.is_joined:
                parts = (bits for span, bits in alone if _overlap(span, passage.span))
                if best[0].bits < _JOINED_GAIN * max(parts, default=0):
                    continue
            likest = self._likest(passage.span, best)
            if likest and not _is_helper(likest):
                whole = self._as_whole(passage, free[passage]) if is_free(passage.whole) else None
                found.append(whole or (likest, free[passage]))
        is_taken, rewrites = np.zeros(len(self._query.shapes), bool), []
        for likest, own in sorted(found, key=lambda f: (-f[0].likeness * f[0].bits, f[0].span)):
            if not is_taken[slice(*likest.span)].any():
                is_taken[slice(*likest.span)] = True
                rewrites.append(Rewrite(self._holders(likest, own)))
        return sorted(rewrites, key=lambda rewrite: rewrite.likest.span)

    def by_shapes(
        self, candidates: Iterable[Candidate], is_free: Callable[[Span], bool]
    ) -> Iterator[Rewrite]:
        """Find the functions that are loosely aligned with a candidate."""
        for function, own in sorted(by_function(self._query, candidates).items()):
            if not is_free(function):
                continue
            near = [Window(c.text, c.signature, c.source_span, c.bits) for c in own]
            if not any(self._loose(function, window) for window in self._tried(near)):
                continue
            every = islice(self._ranked(near), _MAX_HOLDER_TEXTS)
            found = [holder for window in every for holder in self._loose(function, window)]
            found.sort(key=lambda item: (-item[0], item[1].order))
            if not _is_helper(found[0][2]):
                yield Rewrite([(file, like) for _, file, like in found], found[0][0])

    def read(self, span: Span, windows: Sequence[Window], count: int) -> list[Resemblance]:
        """Compare a span with this many of its best windows, however unlike they are."""
        best = islice(self._ranked(windows), count)
        return [like for window in best if (like := self._compare(span, window))]

    def _others_files(self, text: StoredText) -> list[File]:
        return sorted((f for f in text.files() if not self._is_own(f)), key=lambda f: f.order)

    def _ranked(self, windows: Iterable[Window]) -> Iterator[Window]:
        """Give the best window of each family first, and then each one's second best."""

        def by_content(window: Window) -> tuple[float, int]:
            return -window.bits, window.signature

        members, later = Counter[int](), list[tuple[int, Window]]()
        for (_, signature), equals in groupby(sorted(windows, key=by_content), by_content):
            others = [window for window in equals if self._files(window.text)]
            for window in sorted(others, key=lambda w: (self._files(w.text)[0].order, w.span)):
                members[signature >> MEMBER_BITS] += 1
                if (turn := members[signature >> MEMBER_BITS]) == 1:
                    yield window
                else:
                    later.append((turn, window))
        yield from (window for _, window in sorted(later, key=itemgetter(0)))

    def _tried(self, windows: Iterable[Window]) -> list[Window]:
        best: list[Window] = []
        for window in islice(self._ranked(windows), _MAX_TRIED_FAMILIES):
            if best and window.bits < _TRIED_SHARE * best[0].bits:
                break
            best.append(window)
        return best

    def _compare(self, span: Span, window: Window) -> Resemblance | None:
        return by_words(self._worded, span, Excerpt(self._files(window.text)[0], window.span))

    def _likest(self, span: Span, tried: Sequence[Window]) -> Resemblance | None:
        """Compare a span with some windows, and give the likest if it is a rewrite."""
        found = filter(None, (self._compare(span, window) for window in tried))
        enough = (like for like in found if like.likeness >= MIN_LIKENESS)
        return max(enough, key=lambda like: like.likeness, default=None)

    def _as_whole(
        self, part: Passage, windows: Sequence[Window]
    ) -> tuple[Resemblance, list[Window]] | None:
        """Compare all of a long function, if only a part of it was looked up."""
        (start, end), (first, last) = part.span, part.whole
        if part.span == part.whole or last - first > _MAX_WHOLE_TOKENS:
            return None
        wider = [
            window._replace(span=(window.span[0] - start + first, window.span[1] + last - end))
            for window in windows
        ]
        likest = self._likest(part.whole, self._tried(wider))
        return (likest, wider) if likest else None

    def _holders(
        self, likest: Resemblance, windows: Sequence[Window]
    ) -> list[tuple[File, Resemblance]]:
        holders = []
        least_bits = _HOLDER_SHARE * _TRIED_SHARE * self._tried(windows)[0].bits
        near = self._ranked(window for window in windows if window.bits >= least_bits)
        for window in islice(near, _MAX_HOLDER_TEXTS):
            is_likest = self._files(window.text)[0] == likest.excerpt.file
            like = likest if is_likest else self._compare(likest.span, window)
            if like and like.bits >= _HOLDER_SHARE * likest.bits and like.likeness >= MIN_LIKENESS:
                holders += [(file, like) for file in self._files(window.text)]
        return sorted(holders, key=lambda holder: (-holder[1].likeness, holder[0].order))

    def _loose(self, function: Span, window: Window) -> list[tuple[float, File, Resemblance]]:
        """Give a window's files, if it has most of a function's shapes."""
        loose = loosely_aligned(self._query, function, window.text.codes(), window.span)
        if loose is None:
            return []
        files, (start, end) = self._files(window.text), loose.source_span
        excerpt = Excerpt(files[0], loose.source_span)
        if not (span := excerpt.span_of(*files[0].lines_of(start, end - 1))):
            return []
        like = compared(self._worded, function, excerpt, span)
        return [(loose.share, file, like) for file in files]


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _is_helper(like: Resemblance) -> bool:
    """Whether the source's lines are mostly what a compiler wrote into it."""
    file, (first, last) = like.excerpt.file, like.source_lines
    helpers = helper_lines(file.path, file.read()).intersection(range(first, last + 1))
    return 2 * len(helpers) > last - first + 1
