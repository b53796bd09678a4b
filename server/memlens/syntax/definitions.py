"""Every function definition in a tree, nested or not, with its name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node, QueryCursor

from memlens.syntax.languages import Language, function_query
from memlens.syntax.parsing import Parsed

# Parents that give a function expression its name, and the fields that may hold the name.
_BINDINGS = {
    "variable_declarator",
    "assignment_expression",
    "pair",
    "field_definition",
    "public_field_definition",
    "var_spec",
    "short_var_declaration",
    "keyed_element",
}
_BINDING_FIELDS = ("name", "left", "key", "property")
_TRANSPARENT = {"parenthesized_expression", "expression_list", "literal_element"}
_DECLARATOR_WRAPPERS = {"reference_declarator", "parenthesized_declarator", "attributed_declarator"}
# Parentheses count for a macro that stands in for a signature: `TEST(name) { ... }`.
_CALLABLE_DECLARATORS = {
    "function_declarator",
    "parenthesized_declarator",
    "operator_cast",
    "qualified_identifier",
}


@dataclass(frozen=True)
class Definition:
    """Offsets count bytes. `label` is the name, or the first token where there is none."""

    start: int
    end: int
    label: tuple[int, int]
    signature: tuple[int, int]  # from the function's own first token to where its body begins
    named: bool
    role: Literal["plain", "invoked", "callback"]
    broken: bool
    code_size: int  # syntax nodes, so that comments and white space do not count


def spanning(start: int, end: int, label: tuple[int, int], body: int) -> Definition:
    """Make one that was found without a tree. Its size is a guess at its count of nodes."""
    return Definition(
        start, end, label, (start, body), True, "plain", False, (end - start) // 3 + 1
    )


def update_definitions(parsed: Parsed, previous: Sequence[Definition]) -> list[Definition]:
    """After an edit within one body, only that definition and its wrappers are read again."""
    root, change = parsed.tree.root_node, parsed.change
    around = change and [
        d
        for d in previous
        if d.signature[1] <= change.start and change.end <= d.end + change.growth
    ]
    if not change or not around:
        return find_definitions(parsed.language, root)
    edited, growth = max(around, key=lambda definition: definition.start), change.growth
    start, end = edited.start, edited.end + growth
    found = find_definitions(parsed.language, root, within=(start, end))
    touched = [d for d in found if d.start < end and d.end > start]
    were_around = {
        (d.start, d.end + growth) for d in previous if d.start <= start < edited.end <= d.end
    }
    if were_around != {(d.start, d.end) for d in touched if d.start <= start < end <= d.end}:
        return find_definitions(parsed.language, root)  # one now ends elsewhere, or was not reached
    before = [d for d in previous if d.end <= start]
    return before + touched + [_moved(d, growth) for d in previous if d.start >= edited.end]


def _moved(d: Definition, by: int) -> Definition:
    label, signature = ((start + by, end + by) for start, end in (d.label, d.signature))
    return Definition(
        d.start + by, d.end + by, label, signature, d.named, d.role, d.broken, d.code_size
    )


def find_definitions(
    language: Language, root: Node, shift: int = 0, within: tuple[int, int] | None = None
) -> list[Definition]:
    cursor = QueryCursor(function_query(language))
    if within:
        cursor.set_byte_range(*within)
    captures = cursor.captures(root)
    invoked, callbacks = set(captures.get("invoked", ())), set(captures.get("callback", ()))
    definitions = []
    for node in filter(_has_parameters, set(captures.get("function", ()))):
        name = _bound_name(node) or _own_name(node)
        if name is not None and name.has_error:
            name = None
        label = name or _first_token(node)
        definitions.append(
            Definition(
                start=min(node.start_byte, label.start_byte) + shift,
                end=node.end_byte + shift,
                label=(label.start_byte + shift, label.end_byte + shift),
                signature=(node.start_byte + shift, _signature_end(node) + shift),
                named=name is not None,
                role="invoked" if node in invoked else "callback" if node in callbacks else "plain",
                broken=node.has_error,
                code_size=node.descendant_count,
            )
        )
    return definitions


def _signature_end(node: Node) -> int:
    body = node.child_by_field_name("body")
    if body is None:
        return node.end_byte
    if body.children and body.children[0].type == "{":
        return body.start_byte + 1
    before = [c for c in node.children if c.end_byte <= body.start_byte and "comment" not in c.type]
    return before[-1].end_byte if before else body.start_byte


def _declarators(node: Node) -> Iterator[Node]:
    """C spells a name inside its type. The last of these is the `f` of `char *(*f(void))(int)`."""
    declarator = node.child_by_field_name("declarator")
    while declarator is not None:
        yield declarator
        if declarator.type == "operator_cast":
            return
        if declarator.type in _DECLARATOR_WRAPPERS and declarator.named_children:
            declarator = declarator.named_children[0]
        else:
            declarator = declarator.child_by_field_name("declarator")


def _has_parameters(node: Node) -> bool:
    """To the C++ grammar, `class EXPORT_MACRO Name { ... }` is a function without any."""
    kinds = {declarator.type for declarator in _declarators(node)}
    return not kinds or bool(kinds & _CALLABLE_DECLARATORS)


def _own_name(node: Node) -> Node | None:
    keywords = [child for child in node.children if child.type in ("operator", "this")]
    return node.child_by_field_name("name") or [None, *keywords, *_declarators(node)][-1]


def _bound_name(node: Node) -> Node | None:
    """The leftmost name in `each = forEach = function () { ... }`."""
    name = None
    parent = node.parent
    while parent is not None and parent.type in _TRANSPARENT | _BINDINGS:
        if parent.type in _BINDINGS:
            name = next(filter(None, map(parent.child_by_field_name, _BINDING_FIELDS)), name)
        parent = parent.parent
    return name


def _first_token(node: Node) -> Node:
    while node.children:
        node = node.children[0]
    return node
