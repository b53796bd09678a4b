"""Whether some copies account for all the code that a declaration covers."""

from collections.abc import Collection

from memlens.findings.provenance import Lines
from memlens.syntax.outline import Outline

# The rest may be imports and the like, which no match takes in.
_MIN_SHARE_OF_LINES = 0.5


def account_for(copies: Collection[Lines], declared: Lines, outline: Outline) -> bool:
    """Whether they have most of its lines of code, and some of each of its functions."""
    first, last = declared
    copied = {line for start, end in copies for line in range(start, end + 1)}
    code = [line for line in outline.code_lines if first <= line <= last]
    functions = (f for f in outline.searched_functions if first <= f.start_line <= last)
    if any(copied.isdisjoint(range(f.start_line, f.end_line + 1)) for f in functions):
        return False
    return len(copied.intersection(code)) >= _MIN_SHARE_OF_LINES * len(code)
