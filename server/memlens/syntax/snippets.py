"""A function's text apart from its file, and its tree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from tree_sitter import Node, QueryCursor

from memlens.source.jsonl import shown
from memlens.syntax.languages import LANGUAGES, TITLES, Language, function_query
from memlens.syntax.parsing import is_too_deep, parse_bytes

# What a method, or a function expression, needs around it in order to parse.
FRAMES = (("", ""), ("(", ")"), ("class A {\n", "\n}"), ("({", "})"))
# A callback's first line begins with the call that takes it.
_CALL_FRAME = ("", ")")
# Where several grammars accept a text, the first of these is taken.
_GUESSING_ORDER = "python go rust ruby javascript typescript c java csharp cpp"


@dataclass(frozen=True)
class Snippet:
    """All that a score may depend on."""

    language: Language
    text: str


@dataclass(frozen=True)
class Fragment:
    """A snippet's tree. It may have errors, and may hold a frame around the text."""

    text: str
    root: Node
    shift: int

    def span(self, node: Node) -> tuple[int, int]:
        """In characters of the text. It is empty for a node of the frame."""
        return self._character(node.start_byte), self._character(node.end_byte)

    def _character(self, byte: int) -> int:
        return self._characters[min(max(byte - self.shift, 0), len(self._characters) - 1)]

    @cached_property
    def _characters(self) -> list[int]:
        return list(accumulate((byte & 0xC0 != 0x80 for byte in self.text.encode()), initial=0))


def descendants(root: Node) -> Iterator[Node]:
    """The node and all below it, in source order."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)


def parse_snippet(snippet: Snippet) -> Fragment:
    """In the first frame that parses cleanly, or else in the one with the least damage."""
    attempts = []
    for before, after in (*FRAMES, _CALL_FRAME):
        root = parse_bytes(snippet.language, f"{before}{snippet.text}{after}\n".encode()).root_node
        attempts.append(Fragment(snippet.text, root, len(before)))
        if not root.has_error:
            return attempts[-1]
    return min(attempts, key=_damage)


def _damage(fragment: Fragment) -> int:
    broken = (node for node in descendants(fragment.root) if node.is_error or node.is_missing)
    return sum(1 + node.end_byte - node.start_byte for node in broken)


def language_named(name: str) -> Language | None:
    """By its name in reports, its title, an editor's name for it, or an extension."""
    wanted = name.strip().lower()
    for row in LANGUAGES:
        extensions = row.extensions.replace(".", "").split()
        if wanted in (row.name, row.title.lower(), *row.editor_ids.split(), *extensions):
            return row
    return None


def require_language(name: object) -> Language:
    """For a row of data, whose reader expects a ValueError."""
    if language := language_named(str(name)):
        return language
    raise ValueError(f"`language` {shown(name)} is not one of {', '.join(TITLES)}")


def guess_language(text: str, among: Sequence[Language] | None = None) -> Language | None:
    """The first language in which the text parses cleanly and defines a function."""
    for language in among or filter(None, map(language_named, _GUESSING_ORDER.split())):
        if function_spans(Snippet(language, text)):
            return language
    return None


def function_spans(snippet: Snippet) -> list[tuple[int, int]]:
    """Of every function in it, if it parses cleanly."""
    fragment = parse_snippet(snippet)
    if fragment.root.has_error or is_too_deep(fragment.root):
        return []
    captures = QueryCursor(function_query(snippet.language)).captures(fragment.root)
    return list(map(fragment.span, captures.get("function", ())))
