"""One function parsed alone, and the kinds of node that all ten grammars share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node, QueryCursor

from memlens.syntax.languages import Language, function_query
from memlens.syntax.parsing import parse_bytes
from memlens.syntax.snippets import FRAMES

Constant = int | float | str

_MAX_DEPTH = 100  # readers of these trees recurse
_NUMBER = re.compile(r"number|^integer|^float$|(integer|int|float|floating_point|real)_literal")
_STRING = re.compile(r"(string|char|character|rune)_literal$|^(template_)?string$|^regex$|symbol$")
_FRAGMENTS = ("string_content", "string_fragment")
_HOLES = ("interpolation", "template_substitution")
_BINDS = re.compile(r"assign|declarat|^(enhanced_)?for|range_clause|named_expression|_spec$")
_WRAPPERS = ("parenthesized_expression", "parenthesized_statements", "condition_clause")


@dataclass(frozen=True)
class Binding:
    """Names that take their values from an expression."""

    names: tuple[str, ...]
    value: Node
    is_loop: bool
    is_update: bool


@dataclass(frozen=True, eq=False)
class Code:
    language: Language
    text: str
    node: Node
    body: Node

    @cached_property
    def tokens(self) -> list[str]:
        """The body without comments, docstrings or layout."""
        return [words(node) for node in walk(self.body, leaves=True) if is_leaf(node) and node.text]

    @cached_property
    def parameters(self) -> list[Node]:
        node: Node | None = self.node
        while node is not None and (listed := field(node, "parameters", "parameter")) is None:
            node = field(node, "declarator")
        if node is None or listed is None:
            return []
        return parts(listed) if listed.children else [listed]

    @cached_property
    def bindings(self) -> list[Binding]:
        return [found for node in walk(self.body) if (found := binding(node))]

    def replacing(self, node: Node, text: str) -> "Code | None":
        data, shift = self.text.encode(), self.node.start_byte
        edited = data[: node.start_byte - shift] + text.encode() + data[node.end_byte - shift :]
        return parse_function(self.language, edited.decode())


def parse_function(language: Language, text: str) -> Code | None:
    """None unless the text is exactly one whole function."""
    text = text.strip()
    for before, after in FRAMES:
        root = parse_bytes(language, f"{before}{text}{after}\n".encode()).root_node
        if root.has_error:
            continue
        end = len(before) + len(text.rstrip(";").encode())
        for node in QueryCursor(function_query(language)).captures(root).get("function", ()):
            is_whole = node.start_byte == len(before) and node.end_byte >= end
            if is_whole and (body := field(node, "body")) and _depth(node) <= _MAX_DEPTH:
                return Code(language, text, node, body)
    return None


def _depth(root: Node) -> int:
    level, depth = [root], 0
    while level and depth <= _MAX_DEPTH:
        level, depth = [child for node in level for child in node.children], depth + 1
    return depth


def words(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _is_prose(node: Node) -> bool:
    inner = node.named_children
    is_docstring = node.type == "expression_statement" and [c.type for c in inner] == ["string"]
    return is_docstring or "comment" in node.type


def parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if not _is_prose(child)]


def is_leaf(node: Node) -> bool:
    return not node.children or constant(node) is not None


def walk(root: Node, *, leaves: bool = False) -> Iterator[Node]:
    """Named nodes in source order, or with `leaves` all of them. A literal is not entered."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if not is_leaf(node):
            pending += [c for c in node.children if (leaves or c.is_named) and not _is_prose(c)][
                ::-1
            ]


def bare(node: Node) -> Node:
    while node.type in (*_WRAPPERS, "expression_list") and len(inner := parts(node)) == 1:
        node = inner[0]
    return node


def constant(node: Node) -> Constant | None:
    """The value of a literal, however it is spelt: 0x10, 16.0 and 1_6 are all 16."""
    if not node.is_named:
        return None
    if _NUMBER.search(node.type) and not node.type.endswith("type"):
        return _number(words(node))
    if node.type.startswith("unary") and words(node).startswith("-") and node.named_children:
        inner = constant(node.named_children[0])
        return -inner if isinstance(inner, int | float) else None
    if node.type in _FRAGMENTS:
        return words(node)
    if _STRING.search(node.type) and not any(child.type in _HOLES for child in node.children):
        return re.sub(r"""^\w{0,2}("{3}|'{3}|["'`])(.*)\1$""", r"\2", words(node), flags=re.DOTALL)
    return None


def _number(text: str) -> Constant:
    digits = re.sub("[_']", "", text).lower()
    try:
        if re.match("-?0[xob]", digits):
            return int(digits.rstrip("uln"), 0)
        digits = re.sub(r"([iuf]\d+|[ui]size|[ulnfdm]+)$", "", digits)
        if re.fullmatch(r"-?\d+", digits):
            return int(digits)
        value = float(digits)
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    except ValueError:
        return text


def names_in(node: Node) -> list[str]:
    kinds = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
    return [words(inner) for inner in walk(node) if inner.type in kinds]


def parameter_name(parameter: Node) -> str:
    named = field(parameter, "name", "pattern", "left", "declarator") or parameter
    return next(iter(names_in(named)), words(parameter))


def binding(node: Node) -> Binding | None:
    if node.type in ("update_expression", "inc_statement", "dec_statement"):
        return Binding(tuple(names_in(node)[:1]), node, is_loop=False, is_update=True)
    if not _BINDS.search(node.type):
        return None
    target, value = (
        field(node, "left", "name", "pattern", "declarator"),
        field(node, "right", "value"),
    )
    if node.type == "variable_declarator" and value is None and len(parts(node)) == 2:
        value = parts(node)[1]  # C# gives the value no field
    if target is None or value is None:
        return None
    is_loop = "for" in node.type or "range" in node.type
    is_part = member(target) is not None or bool(re.search("subscript|index|access", target.type))
    is_update = is_part or (not is_loop and operator(node) not in ("", "=", ":="))
    names = names_in(target)
    return Binding(tuple(names[:1] if is_part else names), value, is_loop, is_update)


def choices(conditional: Node) -> list[Node]:
    """The two values of `c ? a : b`, or of Python's `a if c else b`, which names no field."""
    condition = field(conditional, "condition") or parts(conditional)[1]
    return [side for side in parts(conditional) if side != condition]


def operator(node: Node) -> str:
    return words(field(node, "operator"))


def member(node: Node) -> tuple[Node, str] | None:
    """The owner and the name in `owner.name` or `owner["name"]`."""
    owner = field(node, "object", "operand", "value", "argument", "expression", "receiver")
    if owner is None or "call" in node.type or "invocation" in node.type:
        return None
    if name := field(node, "attribute", "property", "field"):
        return owner, words(name)
    key = field(node, "subscript", "index")
    text = constant(key) if key else None
    return (owner, text) if isinstance(text, str) else None


def call(node: Node) -> tuple[Node | None, str, list[Node]] | None:
    """The receiver, the name and the arguments of a call."""
    if "call" not in node.type and "invocation" not in node.type:
        return None
    callee, listed = field(node, "function", "name", "method", "macro"), field(node, "arguments")
    if callee is None:
        return None
    receiver, name = member(callee) or (field(node, "object", "receiver"), words(callee))
    if listed is not None and listed.type == "generator_expression":
        return receiver, name, [listed]
    return receiver, name, parts(listed) if listed else []
