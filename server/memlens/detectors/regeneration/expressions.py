"""Expressions in one spelling: without local names, temporaries or the order of operands."""

import re
from collections import defaultdict
from itertools import pairwise

from tree_sitter import Node

from memlens.detectors.regeneration.code import (
    Binding,
    Code,
    bare,
    call,
    constant,
    member,
    operator,
    parameter_name,
    parts,
    words,
)

Operation = tuple[str, Node, Node]

# Every comparison is < or ==, perhaps with its operands swapped, perhaps negated.
COMPARISONS = {
    "<": ("<", False, True),
    ">": ("<", True, True),
    ">=": ("<", False, False),
    "<=": ("<", True, False),
    "in": ("in", False, True),
    "not in": ("in", False, False),
    **dict.fromkeys(("==", "===", "is"), ("==", False, True)),
    **dict.fromkeys(("!=", "!==", "is not"), ("==", False, False)),
}
ARITHMETIC = {"+", "-", "*", "/", "//", "%", "**", "&", "|", "^", "<<", ">>", ">>>"}
COMMUTATIVE = {"+", "*", "&", "|", "^", "=="}
CONNECTIVES = {"and": "and", "&&": "and", "or": "or", "||": "or"}
_KEYWORDS = {"true", "false", "none", "null", "nil", "nullptr", "undefined"}
_MAX_DEPTH = 6


def operations(node: Node) -> list[Operation]:
    """The binary operations that this node itself performs. `a < b < c` has two."""
    operands = parts(node)
    if node.type == "comparison_operator":
        symbols = [" ".join(words(n).split()) for n in node.children_by_field_name("operators")]
        return [(s, *pair) for s, pair in zip(symbols, pairwise(operands), strict=False)]
    symbol = operator(node)
    if "assign" in node.type:
        symbol = symbol.removesuffix("=")
    is_known = symbol in COMPARISONS or symbol in ARITHMETIC or symbol in CONNECTIVES
    return [(symbol, *operands)] if is_known and len(operands) == 2 else []  # type: ignore[list-item]


def negated(node: Node) -> Node | None:
    is_unary = re.search("unary|not_operator", node.type) and len(parts(node)) == 1
    return parts(node)[0] if is_unary and words(node.children[0]) in ("!", "not") else None


def keyword(node: Node) -> str | None:
    text = words(node).lower() if node.named_child_count == 0 else ""
    return text if text in _KEYWORDS else None


class Speller:
    def __init__(self, code: Code) -> None:
        self._parameters = {parameter_name(p): n for n, p in enumerate(code.parameters)}
        self._bindings: defaultdict[str, list[Binding]] = defaultdict(list)
        for bound in code.bindings:
            for name in bound.names:
                self._bindings[name].append(bound)

    def is_temporary(self, bound: Binding) -> bool:
        if bound.is_loop or bound.is_update or len(bound.names) != 1:
            return False
        return len(self._bindings[bound.names[0]]) == 1 and bound.names[0] not in self._parameters

    def resolve(self, node: Node) -> Node:
        """Look through brackets, and through names that are given a value only once."""
        for _ in range(_MAX_DEPTH):
            node = bare(node)
            name = words(node) if node.type in ("identifier", "constant") else ""
            bound = self._bindings.get(name, [])
            if not bound or not self.is_temporary(bound[0]):
                break
            node = bound[0].value
        return node

    def spell(self, node: Node, depth: int = 0) -> str:
        node = self.resolve(node)
        if (value := constant(node)) is not None:
            return repr(value)
        if depth > _MAX_DEPTH:
            return "?"
        if word := keyword(node):
            return word
        if node.type == "identifier":
            bound = self._bindings.get(words(node), [])
            if not bound and words(node) in self._parameters:
                return f"p{self._parameters[words(node)]}"
            return "var" if any(not b.is_loop for b in bound) else "item"
        if len(found := operations(node)) == 1:
            symbol, left, right = found[0]
            operands = [self.spell(left, depth + 1), self.spell(right, depth + 1)]
            return (
                f"({f' {symbol} '.join(sorted(operands) if symbol in COMMUTATIVE else operands)})"
            )
        if named := member(node):
            return "len()" if named[1] == "length" else f".{named[1]}"
        if called := call(node):
            return f"{called[1]}()"
        return "item" if re.search("subscript|index|access", node.type) else "?"

    def implied(self, node: Node, holds: bool, depth: int = 0) -> set[tuple[str, bool]]:
        """The simple tests that are known, with their outcomes, when a condition holds or fails."""
        node = self.resolve(node)
        if depth > _MAX_DEPTH:
            return set()
        if inner := negated(node):
            return self.implied(inner, not holds, depth + 1)
        found = operations(node)
        if found and found[0][0] in CONNECTIVES:
            if (CONNECTIVES[found[0][0]] == "and") != holds:
                return set()
            return set().union(*(self.implied(side, holds, depth + 1) for side in found[0][1:]))
        if not found or found[0][0] not in COMPARISONS:
            return {(self.spell(node), holds)}
        known = set()
        for symbol, left, right in found if holds or len(found) == 1 else ():
            test, is_swapped, sense = COMPARISONS.get(symbol, (symbol, False, True))
            ordered = (right, left) if is_swapped else (left, right)
            sides = [self.spell(side) for side in ordered]
            if any(constant(self.resolve(side)) not in (None, 0, 1) for side in (left, right)):
                # A threshold names its test, whatever the tested value has been called.
                sides = [repr(constant(self.resolve(side))) for side in ordered]
            known.add((f" {test} ".join(sorted(sides) if test == "==" else sides), sense == holds))
        return known
