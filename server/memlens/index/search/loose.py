"""Functions that keep most of a source's shapes, in runs too short to make a match.

That is what a light rewrite leaves of a function that has few rare words. Its n-grams still make a
candidate, so nothing more is looked up.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from memlens.base.alignment import Span
from memlens.index.search.candidates import Candidate
from memlens.index.search.query import Query
from memlens.syntax.tokens import Codes, shape_string

# A shorter function has the shapes of many others. A longer one that was kept would be a match.
_FUNCTION_TOKENS = range(90, 601)
_MIN_CANDIDATE_BITS = 60
# A candidate's hits may stray this many tokens beyond its function.
_STRAY_TOKENS = 5
# The source has this share of the function's tokens in order, within a span this much longer.
_MIN_TOKEN_SHARE = 0.65
_LENGTH_RATIO = 1.15
# And its runs of this many tokens have this share of the function's bits.
_MIN_RUN_TOKENS = 3
_MIN_BIT_SHARE = 0.48
# The source's span is tried at steps of this many tokens.
_STEP_TOKENS = 16


class Loose(NamedTuple):
    """A span of an indexed text, and the share of a function's tokens that it has in order."""

    source_span: Span
    share: float


def by_function(query: Query, candidates: Iterable[Candidate]) -> dict[Span, list[Candidate]]:
    """Give each function's candidates, of those that lie within one."""
    found = defaultdict(list)
    for candidate in candidates:
        if candidate.bits >= _MIN_CANDIDATE_BITS:
            first, last = candidate.hits
            for start, end in query.functions_in(first, last):
                is_within = start - _STRAY_TOKENS <= first and last <= end + _STRAY_TOKENS
                if is_within and end - start in _FUNCTION_TOKENS:
                    found[start, end].append(candidate)
    return found


def loosely_aligned(query: Query, function: Span, source: Codes, near: Span) -> Loose | None:
    """Find the span near a candidate that has most of a function, if it has enough."""
    from rapidfuzz.distance import LCSseq  # slow to import, and most code has no candidate

    ours, bits = query.shape_string[slice(*function)], query.bits[slice(*function)]
    low, width = max(near[0] - len(ours), 0), int(_LENGTH_RATIO * len(ours))
    theirs = shape_string(source[low : near[1] + len(ours)])
    starts = range(0, max(len(theirs) - width + _STEP_TOKENS, 1), _STEP_TOKENS)
    common, at = max((LCSseq.similarity(ours, theirs[at : at + width]), at) for at in starts)
    if common < _MIN_TOKEN_SHARE * len(ours):
        return None
    blocks = LCSseq.editops(ours, theirs[at : at + width]).as_matching_blocks()
    runs = [block for block in blocks if block.size >= _MIN_RUN_TOKENS]
    if not runs or sum(bits[r.a : r.a + r.size].sum() for r in runs) < _MIN_BIT_SHARE * bits.sum():
        return None
    span = low + at + runs[0].b, low + at + runs[-1].b + runs[-1].size
    return Loose(span, common / len(ours))
