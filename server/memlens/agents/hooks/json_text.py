"""Editing a JSON file in place, so that its layout, its order and any comments stay."""

import json
import re
from collections.abc import Sequence

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

# JavaScript's grammar reads JSON, with the comments and closing commas that settings often have.
_OPEN, _CLOSE = b"(", b"\n)"
Place = Sequence[str | int]  # the keys and indices that lead to a value


class JsonText:
    """The text of a JSON object. Raises ValueError for anything else."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
        self._step = indented[0] if indented else "  "
        self._parse(text.encode())
        self.value([])

    @property
    def text(self) -> str:
        return self._source[len(_OPEN) : -len(_CLOSE)].decode()

    def value(self, place: Place) -> object:
        """Give the value at a place, or None if there is none."""
        node = self._find(place)
        return self._value(node) if node else None

    def add(self, place: Place, value: object, key: str | None = None) -> None:
        """Add a value at the end of an array, or under a new key of an object."""
        container = self._find(place)
        assert container
        indent = self._indent_at(container.start_byte)
        text = (f"{json.dumps(key)}: " if key else "") + json.dumps(value, indent=self._step)
        text = f"\n{text}".replace("\n", self._newline + indent + self._step)
        # It goes after any comment, which so stays beside the item that it is about.
        end, items = container.children[-2].end_byte, _items(container)
        if not items:
            self._replace(end, container.end_byte - 1, text + self._newline + indent)
        elif self._comma_after(items[-1]):
            self._replace(end, end, f"{text},")
        else:
            between = self._source[items[-1].end_byte : end].decode()
            self._replace(items[-1].end_byte, end, f",{between}{text}")

    def remove(self, place: Place) -> None:
        """Remove a value, with its key and its comma."""
        node = self._find(place)
        assert node and node.parent
        item = node.parent if node.parent.type == "pair" else node
        container, before = item.parent, item.prev_sibling
        assert container and before
        items, comma = _items(container), self._comma_after(item)
        if len(container.children) == 3:  # it is alone between the brackets
            self._replace(before.end_byte, container.end_byte - 1, "")
        elif comma or len(items) == 1:
            self._replace(before.end_byte, (comma or item).end_byte, "")
        else:
            comma = self._comma_after(items[-2])
            assert comma
            between = self._source[comma.end_byte : before.end_byte].decode()
            self._replace(comma.start_byte, item.end_byte, between)

    def _parse(self, content: bytes) -> None:
        self._source = _OPEN + content + _CLOSE
        root = Parser(Language(tree_sitter_javascript.language())).parse(self._source).root_node
        nodes = [root]
        for _ in ("statement", "parentheses", "object"):
            nodes = _items(nodes[0]) if len(nodes) == 1 else []
        if root.has_error or [node.type for node in nodes] != ["object"]:
            raise ValueError("it is not a JSON object")
        self._top = nodes[0]

    def _replace(self, start: int, end: int, text: str) -> None:
        source = self._source[:start] + text.encode() + self._source[end:]
        self._parse(source[len(_OPEN) : -len(_CLOSE)])

    def _find(self, place: Place) -> Node | None:
        node: Node | None = self._top
        for step in place:
            if node is None or node.type != ("array" if isinstance(step, int) else "object"):
                return None
            node = _items(node)[step] if isinstance(step, int) else self._members(node).get(step)
        return node

    def _members(self, node: Node) -> dict[str, Node]:
        pairs = [_items(pair) for pair in _items(node)]
        if any(len(pair) != 2 or pair[0].type != "string" for pair in pairs):
            raise ValueError("a key is not in quotes")
        return {str(self._value(key)): value for key, value in pairs}

    def _value(self, node: Node) -> object:
        if node.type == "object":
            return {key: self._value(value) for key, value in self._members(node).items()}
        if node.type == "array":
            return [*map(self._value, _items(node))]
        return json.loads(node.text or b"")

    def _comma_after(self, item: Node) -> Node | None:
        after = item.next_sibling
        while after and after.type == "comment":
            after = after.next_sibling
        return after if after and after.type == "," else None

    def _indent_at(self, offset: int) -> str:
        line = self._source[self._source.rfind(b"\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(b" \t"))].decode()


def _items(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]
