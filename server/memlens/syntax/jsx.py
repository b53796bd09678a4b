"""Where a line starts among the children of a JSX element."""

from typing import Literal

from tree_sitter import Node

# A comment in braces may go between children. In the midst of text it would join two words.
Position = Literal["children", "text"]

_TEXT_NODES = ("jsx_text", "html_character_reference")


def position_of(root: Node, code: bytes, line_start: int) -> Position | None:
    """Give None outside an element's children, and inside a child's own tag or expression."""
    node = root.descendant_for_byte_range(max(line_start - 1, 0), line_start + 1)
    if node and node.type in _TEXT_NODES:
        node = node.parent
    if not (line_start and node and node.type == "jsx_element") or node.has_error:
        return None
    before = len(code[:line_start].rstrip()) - 1
    after = len(code) - len(code[line_start:].lstrip())
    neighbours = (root.descendant_for_byte_range(byte, byte + 1) for byte in (before, after))
    return "text" if all(own and own.type in _TEXT_NODES for own in neighbours) else "children"
