"""Finding the functions of valid code that its grammar misreads.

Each reader works on the bytes as Latin-1 text, so that its offsets are the parser's.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from memlens.syntax.c_scanning import scan
from memlens.syntax.definitions import Definition, find_definitions, spanning
from memlens.syntax.lexicons import blanked
from memlens.syntax.parsing import Parsed, is_too_deep, parse_bytes

_RUST = re.compile(
    r"^[ \t]*+((?:pub(?:\([\w :]*\))? |const |async |unsafe |extern (?:\"+ )?)*+fn \$?(\w+))", re.M
)
_JAVASCRIPT = re.compile(
    r"^[ \t]*+(?:export )?(?:default )?("
    r"(?:async )?function[* ]+([\w$]+)"
    r"|(?:const|let|var) ([\w$]+) = (?:async )?(?=function\b|[(<])"
    r"|(?:(?:static|async|get|set) )*+(?!(?:if|for|while|switch|catch|return|function)\b)"
    r"([\w$#]+)(?=(?:<[^()\n]*>)?\((?:[^()]|\([^()]*+\))*+\)(?::[^;\n]*)? \{$))",
    re.MULTILINE,
)
# A macro before a class's name, or a body after K&R declarations.
_C_SIGN = re.compile(r"\n[ \t]*(?:class|struct) \w+ (?!final\b)\w+\s*[:{]|;(?:\s*/\*.*\*/)?\n\{")
_RUST_MACRO = re.compile(r"\w!\s*(?:\w+\s*)?[({]\s*\n")
_BRACKET = re.compile(r"[()\[\]{}]")


def with_misread(parsed: Parsed, definitions: list[Definition]) -> list[Definition]:
    """Add those functions, in place of the broken or partial readings of them."""
    reader = _READERS.get(parsed.language.name)
    if not reader or not (parsed.tree.root_node.has_error or reader.sign(parsed.text)):
        return definitions
    known = {(d.label, d.end) for d in definitions}
    read = reader.read(parsed, parsed.data.decode("latin-1"))
    found = [d for d in read if (d.label, d.end) not in known]
    labels, ends = {d.label for d in found}, {d.end for d in found}
    return found + [
        d
        for d in definitions
        if d.label not in labels and d.end not in ends and not _swallows(d, found)
    ]


def _swallows(definition: Definition, found: list[Definition]) -> bool:
    """Whether it is a broken reading that ends within one of these."""
    return definition.broken and any(
        definition.start <= other.start < definition.end < other.end for other in found
    )


def _python(parsed: Parsed, text: str) -> list[Definition]:
    """Parse it with its brackets emptied: the grammar takes indentation within them to count."""
    parts, depth, taken = [], 0, 0
    for match in _BRACKET.finditer(blanked(text, "python")):
        opens = match[0] in "([{"
        depth += 1 if opens else -1
        if depth == opens:
            own, taken = text[taken : match.end()], match.end()
            parts.append(own if opens else ("_" * (len(own) > 1) + own[-1]).rjust(len(own)))
    if depth:
        return []
    root = parse_bytes(parsed.language, "".join([*parts, text[taken:]]).encode("latin-1")).root_node
    return [] if root.has_error or is_too_deep(root) else find_definitions(parsed.language, root)


def _by_layout(parsed: Parsed, text: str) -> Iterator[Definition]:
    """A function runs from its first line to a closing brace with the same indentation."""
    code = blanked(text, parsed.language.name)
    for match in (_RUST if parsed.language.name == "rust" else _JAVASCRIPT).finditer(code):
        indent = len(match[0]) - len(match[0].lstrip())
        line_end = code.find("\n", match.end())
        # A signature's later lines may be as shallow as its first.
        shallow = re.compile(rf"\n[ \t]{{0,{indent}}}(?!where\b|[>){{\"\s])(\S)")
        if line_end < 0 or code[line_end - 1] in ";}":
            continue
        closer = shallow.search(code, line_end)
        if closer and closer[1] == "}" and len(closer[0]) == indent + 2:
            body = code.find("{\n", match.end(), closer.end())
            if body >= 0 and ";" not in code[match.end() : body]:
                label = match.span(next(n for n in (2, 3, 4) if match[n]))
                yield spanning(match.start(1), closer.end(), label, body + 1)


class _Reader(NamedTuple):
    read: Callable[[Parsed, str], Iterable[Definition]]
    sign: Callable[[str], object] = lambda _: False  # of a misreading without an error


_C = _Reader(lambda parsed, text: scan(text), _C_SIGN.search)
_READERS = {
    "python": _Reader(_python),
    "javascript": _Reader(_by_layout),
    "typescript": _Reader(_by_layout),
    "rust": _Reader(_by_layout, _RUST_MACRO.search),
    "c": _C,
    "cpp": _C,
    "csharp": _Reader(_C.read),
}
