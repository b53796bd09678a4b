"""Finding the intact functions in a file that does not parse.

One unclosed bracket can make a parser misread all that follows. Indentation still shows where
each definition begins, so the file is cut there and each block is parsed alone, inside the
opening and closing lines of the blocks around it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

from memlens.syntax.definitions import Definition, find_definitions
from memlens.syntax.parsing import Parsed, is_too_deep, parse_bytes

_MAX_LEVELS = 4
_CLOSER = re.compile(rb"\s*(?:[})\]]|end\b)")
_CONTINUATION = re.compile(rb"\s*(?:[{})\]]|(?:end|else|elsif|rescue|ensure|where)\b)")
_KEYWORD_OPENER = re.compile(rb"\s*(?:(?:export|async|pub)\s+)*(?:def|func|fn|function)\b")
_ACCESS_LABEL = re.compile(rb"\s*(?:#|(?:public|private|protected)\s*:)")


def recover(parsed: Parsed, definitions: list[Definition]) -> list[Definition]:
    """Add what the parser lost, and cut a broken function short of the neighbours it swallowed."""
    lines = re.findall(rb"[^\n]*\n|[^\n]+", parsed.data)
    starts = [0, *accumulate(map(len, lines))]
    # Keyed by the name's place: a function that was read twice, once wrongly, is one function.
    found = {definition.label: definition for definition in definitions}
    for definition in _intact(parsed, lines, starts, range(len(lines)), b"", b"", _MAX_LEVELS):
        if not _is_commented_out(parsed, definition):
            found[definition.label] = definition
    # A stray bracket can part a module's closure from the call that shows it to be one.
    for label, definition in found.items():
        if not definition.named and definition.role == "plain":
            found[label] = replace(definition, role="callback")
    intact = sorted((d for d in found.values() if not d.broken), key=lambda d: d.start)
    broken = [_cut_short(parsed.data, d, intact) for d in found.values() if d.broken]
    return intact + [d for d in broken if d.end >= d.label[1]]


def _intact(
    parsed: Parsed,
    lines: list[bytes],
    starts: list[int],
    span: range,
    before: bytes,
    after: bytes,
    levels: int,
) -> Iterator[Definition]:
    for block in _blocks(lines, span):
        start, end = starts[block.start], starts[block.stop]
        root = parse_bytes(parsed.language, before + parsed.data[start:end] + after).root_node
        if not root.has_error and not is_too_deep(root):
            definitions = find_definitions(parsed.language, root, start - len(before))
            yield from (d for d in definitions if start <= d.start and d.end <= end)
        elif levels > 1 and (body := _body(lines, block)):
            opening = before + parsed.data[start : starts[body.start]]
            closing = parsed.data[starts[body.stop] : end] + b"\n" + after
            yield from _intact(parsed, lines, starts, body, opening, closing, levels - 1)


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip(b" \t"))


def _code_lines(lines: list[bytes], span: range) -> list[int]:
    return [i for i in span if lines[i].strip() and not _ACCESS_LABEL.match(lines[i])]


def _blocks(lines: list[bytes], span: range) -> list[range]:
    code = _code_lines(lines, span)
    if not code:
        return []
    level = _indent(lines[code[0]])
    cuts = [span.start]
    for previous, index in pairwise(code):
        line, above = lines[index], lines[previous]
        if _indent(line) > level or _CONTINUATION.match(line):
            continue
        set_apart = not lines[index - 1].strip() or _indent(above) > level
        ended = _CLOSER.match(above) or above.rstrip().endswith((b"}", b";"))
        if set_apart or ended or _KEYWORD_OPENER.match(line):
            cuts.append(index)
    return [range(start, stop) for start, stop in pairwise([*cuts, span.stop])]


def _body(lines: list[bytes], block: range) -> range | None:
    code = _code_lines(lines, block)
    deeper = [i for i in code if _indent(lines[i]) > _indent(lines[code[0]])]
    return range(deeper[0], deeper[-1] + 1) if deeper else None


def _is_commented_out(parsed: Parsed, definition: Definition) -> bool:
    node = parsed.tree.root_node.descendant_for_byte_range(definition.start, definition.end)
    return node is not None and "comment" in node.type


def _cut_short(data: bytes, broken: Definition, intact: list[Definition]) -> Definition:
    def line_start(offset: int) -> int:
        return data.rfind(b"\n", 0, offset) + 1

    def indent(offset: int) -> int:
        return _indent(data[line_start(offset) : offset])

    own_line, own_indent = line_start(broken.start), indent(broken.start)
    first, last = (
        bisect_left(intact, at, key=lambda other: other.start) for at in (broken.start, broken.end)
    )
    for other in intact[first:last]:
        if line_start(other.start) == own_line:
            continue
        if indent(other.start) <= own_indent or other.end >= broken.end:
            return replace(broken, end=len(data[: line_start(other.start)].rstrip()))
    return broken
