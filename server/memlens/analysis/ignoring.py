"""How far an ignore comment reaches among the matches below it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from memlens.findings.copies import Copy
from memlens.findings.rules import COPIED
from memlens.syntax.ignores import ignored_lines
from memlens.syntax.outline import Outline

# One stretch of copied code has no more lines of other code before it, or between its matches.
MAX_GAP_LINES = 8


def ignored_stretches(outline: Outline, copies: Sequence[Copy]) -> Iterator[tuple[str, range]]:
    """Give the reason of each comment that accepts a copy, and the lines that it accepts.

    Those go on through the matches that follow closely and are from the same file, so a comment
    does not depend on where one match ends and the next begins. The lowest comment comes first.
    """
    assert outline.language
    for line, reasons in reversed([*ignored_lines(outline.text, outline.language.comment)]):
        below = sorted((c for c in copies if c.lines[1] >= line), key=lambda copy: copy.lines)
        if COPIED not in reasons or not below or not _leads_into(outline, line, below[0]):
            continue
        last = below[0]
        for copy in below[1:]:
            gap = _code_lines_between(outline, last.lines[1] + 1, copy.lines[0])
            if gap > MAX_GAP_LINES or _files(last).isdisjoint(_files(copy)):
                break
            last = copy
        yield reasons[COPIED], range(line, last.lines[1] + 1)


def _leads_into(outline: Outline, line: int, copy: Copy) -> bool:
    """Whether a line is in a match, or just before it with no function ending in between."""
    first = copy.lines[0]
    is_of_another = any(line <= f.end_line < first for f in outline.searched_functions)
    return not is_of_another and _code_lines_between(outline, line, first) <= MAX_GAP_LINES


def _code_lines_between(outline: Outline, start: int, end: int) -> int:
    return bisect_left(outline.code_lines, end) - bisect_left(outline.code_lines, start)


def _files(copy: Copy) -> set[tuple[str, str | None]]:
    return {(source.name, source.path) for source in (copy.source, *copy.others)}
