"""Parsing within limits, from scratch or from the previous tree."""

from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node, Parser, Tree

from memlens.base.errors import Unscorable
from memlens.base.sequences import common_prefix
from memlens.source.decoding import check_size
from memlens.syntax.languages import Language, grammar

MAX_NESTING = 1_000
MAX_MEAN_LINE_LENGTH = 300
_SMALL_FILE = 1_000


@dataclass(frozen=True)
class Change:
    """Outside these bytes of the new text, the tree is the previous one."""

    start: int
    end: int
    growth: int


@dataclass(frozen=True)
class Parsed:
    language: Language
    text: str
    data: bytes
    tree: Tree
    change: Change | None = None  # where it was made by editing the previous tree


def parse_bytes(language: Language, data: bytes) -> Tree:
    return Parser(grammar(language)).parse(data)


def parse(language: Language, text: str, previous: Parsed | None = None) -> Parsed:
    """Parse normalized text, reusing the parts of `previous` that did not change."""
    data = text.encode()
    check_size(len(data))
    mean_line_length = len(text) // (text.count("\n") + 1)
    if len(text) > _SMALL_FILE and mean_line_length > MAX_MEAN_LINE_LENGTH:
        raise Unscorable(
            f"minified or data: lines average {mean_line_length:,} characters, "
            f"and the limit is {MAX_MEAN_LINE_LENGTH}"
        )
    tree = change = None
    if previous and previous.language == language and not previous.tree.root_node.has_error:
        tree, change = _edited(previous, data)
    # Error recovery depends on the old tree, and results must depend on the text alone.
    if tree is None or tree.root_node.has_error:
        tree, change = parse_bytes(language, data), None
    if is_too_deep(tree.root_node):
        raise Unscorable(f"nested or chained more than {MAX_NESTING:,} levels deep")
    return Parsed(language, text, data, tree, change)


def is_too_deep(root: Node) -> bool:
    return any(nodes_at_depth(root, MAX_NESTING + 1))


def nodes_at_depth(root: Node, wanted: int) -> Iterator[Node]:
    """A subtree with too few nodes to reach that far down is not entered."""
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if depth == wanted:
            yield node
        elif depth + node.descendant_count > wanted:
            pending += [(child, depth + 1) for child in node.children]


def _edited(previous: Parsed, new: bytes) -> tuple[Tree, Change]:
    old = previous.data
    start = common_prefix(old, new)
    suffix = common_prefix(old[start:][::-1], new[start:][::-1])
    old_end, new_end = len(old) - suffix, len(new) - suffix
    tree = previous.tree.copy()
    row = old.count(b"\n", 0, start)

    def point(data: bytes, offset: int) -> tuple[int, int]:
        return row + data.count(b"\n", start, offset), offset - data.rfind(b"\n", 0, offset) - 1

    tree.edit(start, old_end, new_end, point(old, start), point(old, old_end), point(new, new_end))
    edited = Parser(grammar(previous.language)).parse(new, tree)
    # These leave out a changed name or literal, which the edited span covers.
    ranges = tree.changed_ranges(edited)
    first = min([start, *(changed.start_byte for changed in ranges)])
    last = max([new_end, *(changed.end_byte for changed in ranges)])
    return edited, Change(first, last, len(new) - len(old))
