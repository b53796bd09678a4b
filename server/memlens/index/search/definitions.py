"""The lines of the definition that some lines lie in, by indentation alone.

A rewrite shows only roughly where its source begins and ends, and a parser would take too long.
"""

import re

from memlens.findings.provenance import Lines

# A definition's edge is looked for within this many lines.
_REACH_LINES = 15
# A line that opens a block, at the top or within a class, and is no statement.
_DEFINITION = re.compile(
    r"(?:\t| {0,4})(?!(?:if|el\w+|for|while|switch|case|try|catch|except|with|match|return|do)\b)"
    r"(?:(?:\w+ )*(?:def|fn|func|function|fun|sub) |\w[^=;]{0,200}\([^;]{0,200}[{),]\s*$)"
)
_CLOSING = re.compile(r"\s*(?:[)}\]]|end\b)")


def definition_lines(text: str, lines: Lines) -> Lines:
    """Widen lines to the start and the end of their definitions, where those are near."""
    first, last = lines
    texts = text.split("\n", last + _REACH_LINES)[: last + _REACH_LINES]
    depths = [_depth(line) for line in texts[first - 1 : last] if line.strip()]
    if not depths:
        return lines
    least = min(depths)
    above = range(first, max(first - _REACH_LINES, 0), -1)
    top = next((n for n in above if texts[n - 1].strip() and _depth(texts[n - 1]) < least), first)
    if _DEFINITION.match(texts[top - 1]):
        first, least = top, _depth(texts[top - 1])
    bottom = last
    for number, line in enumerate(texts[last:], start=last + 1):
        if line.strip() and _depth(line) <= least:
            return first, number if _CLOSING.match(line) and _depth(line) == least else bottom
        if line.strip():
            bottom = number
    return first, last


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
