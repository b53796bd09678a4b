"""Where lines of comment can go without changing the program."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from memlens.syntax.languages import Language
from memlens.syntax.outline import Outline
from memlens.syntax.parsing import parse_bytes

_COMMENT_NODE = re.compile(r" \((?:line_)?comment\)")
# These work only on a file's or a cell's first lines.
_PINNED = re.compile(r"\A(?:#!|%%|(?:[^\n]*\n)?[ \t]*#[^\n]*coding[:=])[^\n]*")
_TRIES = 40  # lines to look beyond a copy for the end of a literal or a macro


class Insertion(NamedTuple):
    line: int  # from 1: the text goes before it, or after the last line if there is no such line
    text: str


def above(outline: Outline, line: int, comments: Sequence[str]) -> Insertion | None:
    """Put comments just above a line, if they would be comments there."""
    return _first_safe(outline, [line], line, comments)


def around(
    outline: Outline, first: int, last: int, head: Sequence[str], foot: Sequence[str]
) -> list[Insertion] | None:
    """Put comments as near as is safe before and after some lines."""
    assert outline.language
    lines, top = outline.text.split("\n"), first
    # A function keeps its own comments and decorators next to it.
    own = outline.language.comment, "/*", "*", "@", "#["
    while top > 1 and lines[top - 2].lstrip().startswith(own) and "SPDX-" not in lines[top - 2]:
        top -= 1
    before = _first_safe(outline, [*range(top, first), *range(first, 0, -1)], first, head)
    after = _first_safe(outline, range(last + 1, len(lines) + 2), first, foot)
    return [before, after] if before and after else None


def inserted(text: str, insertions: Iterable[Insertion], newline: str = "\n") -> str:
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
    for line, added in sorted(insertions, key=lambda own: own.line)[::-1]:
        lines.insert(line - 1, added.replace("\n", newline))
    return "".join(lines)


def _first_safe(
    outline: Outline, places: Iterable[int], like: int, comments: Sequence[str]
) -> Insertion | None:
    if not outline.language:
        return None
    lines, mark = outline.text.split("\n"), outline.language.comment
    indent = lines[like - 1].removesuffix(lines[like - 1].lstrip(" \t"))
    text = "".join(f"{indent}{mark} {comment}\n" for comment in comments)
    for line in islice(places, _TRIES):
        found = Insertion(line, text if line <= len(lines) else f"\n{text}")
        if _is_safe(outline, found, len(indent)):
            return found
    return None


def _is_safe(outline: Outline, insertion: Insertion, indent: int) -> bool:
    assert outline.language
    code, lines = outline.code, outline.text.split("\n")
    at = min(sum(len(line) + 1 for line in lines[: insertion.line - 1]), len(code))
    pinned = _PINNED.match(outline.text)
    is_script = outline.scripts is None or any(a < at <= b for a, b in outline.scripts)
    is_continued = insertion.line > 1 and lines[insertion.line - 2].rstrip().endswith("\\")
    if (pinned and at <= pinned.end()) or not is_script or is_continued:
        return False
    before = code[:at].encode()
    data = before + (insertion.text + code[at:]).encode()
    root = parse_bytes(outline.language, data).root_node
    start = len(before) + indent + insertion.text.startswith("\n")
    node = root.descendant_for_byte_range(start, start + 1)
    node = node.parent if node and not node.is_named else node
    is_comment = bool(node and "comment" in node.type and node.start_byte == start)
    return is_comment and _COMMENT_NODE.sub("", str(root)) == _shape(outline.language, code)


@lru_cache(maxsize=1)
def _shape(language: Language, code: str) -> str:
    return _COMMENT_NODE.sub("", str(parse_bytes(language, code.encode()).root_node))
