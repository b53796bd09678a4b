"""Whether each constant, parameter and field is added or taken away, wherever a sum is split."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from memlens.detectors.regeneration.code import (
    Code,
    binding,
    call,
    choices,
    constant,
    field,
    parts,
    walk,
    words,
)
from memlens.detectors.regeneration.expressions import Speller, operations

_SIGNED = ("+", "-", "*", "/", "//")
_ANCHOR = re.compile(r"p\d+|\.\w+")
_KEEP_SIGNS = ("sum", "floor", "ceil", "round", "int", "min", "max")
_MAX_DEPTH = 8


def signs(code: Code, speller: Speller) -> dict[str, set[int]]:
    found: defaultdict[str, set[int]] = defaultdict(set)
    for sum_ in _outermost(code, speller):
        for term, sign in _terms(sum_, 1, speller, 0):
            found[term].add(sign)
    return found


def _outermost(code: Code, speller: Speller) -> Iterator[Node]:
    """Temporaries count where they are used. In a comparison, terms can change sides."""
    covered = range(0)
    for node in walk(code.body):
        if node.start_byte in covered:
            continue
        symbols, bound = [symbol for symbol, _, _ in operations(node)], binding(node)
        is_sum = bool(symbols) and symbols[0] in _SIGNED
        if is_sum or (node.type.startswith("return") and _returns_temporary(node, speller)):
            yield node if is_sum else parts(node)[0]
        elif bound and not speller.is_temporary(bound):
            yield bound.value
        is_inlined = (
            bound and speller.is_temporary(bound) and any(_terms(bound.value, 1, speller, 0))
        )
        if symbols or _is_negation(node) or is_inlined:
            covered = range(node.start_byte, node.end_byte)


def _returns_temporary(statement: Node, speller: Speller) -> bool:
    return len(returned := parts(statement)) == 1 and speller.resolve(returned[0]) != returned[0]


def _is_negation(node: Node) -> bool:
    return node.type.startswith("unary") and words(node).startswith("-") and bool(parts(node))


def _terms(node: Node, sign: int, speller: Speller, depth: int) -> Iterator[tuple[str, int]]:
    node = speller.resolve(node)
    inner: list[tuple[Node, int]] = []
    if isinstance(value := constant(node), int | float):
        if abs(value) not in (0, 1):
            yield repr(abs(value)), sign if value > 0 else -sign
    elif _is_negation(node):
        inner = [(parts(node)[0], -sign)]
    elif (found := operations(node)) and found[0][0] in _SIGNED:
        symbol, left, right = found[0]
        inner = [(left, sign), (right, -sign if symbol == "-" else sign)]
    elif re.search("conditional|ternary", node.type):
        inner = [(branch, sign) for branch in choices(node)]
    elif (called := call(node)) and called[1] in _KEEP_SIGNS:
        # The bounds of a clamp stand in a comparison when it is written with `if`.
        given = [a for a in called[2] if len(called[2]) == 1 or operations(speller.resolve(a))]
        inner = [(field(argument, "body") or argument, sign) for argument in given]
    elif _ANCHOR.fullmatch(spelt := speller.spell(node)):
        yield spelt, sign
    for child, child_sign in inner if depth < _MAX_DEPTH else ():
        yield from _terms(child, child_sign, speller, depth + 1)
