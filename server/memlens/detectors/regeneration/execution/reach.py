"""Which parts of a function the inputs reached. Agreement says nothing about the rest."""

import re
from collections import Counter

from tree_sitter import Node

from memlens.detectors.regeneration.code import (
    Code,
    call,
    choices,
    field,
    is_leaf,
    parse_function,
    parts,
    walk,
    words,
)

_BLOCKS = ("block", "statement_block")
_BRANCHES = ("if_statement", "else_clause")


def places(code: Code) -> list[Node]:
    """Every statement, and each side of a conditional expression."""
    found = []
    for node in walk(code.body):
        if node.type in _BLOCKS:
            found += parts(node)
        elif re.fullmatch("(conditional|ternary)_expression", node.type):
            found += choices(node)
        elif node.type in _BRANCHES:  # JavaScript lets a branch go without braces
            branch = field(node, "consequence") or parts(node)[-1]
            found += [branch] if branch.type not in _BLOCKS else []
    return found


def marked(code: Code) -> Code | None:
    """The function with a call before each place, which notes the place's number."""
    data, shift, edits = code.text.encode(), code.node.start_byte, []
    for number, node in enumerate(places(code)):
        start, end = node.start_byte - shift, node.end_byte - shift
        around, mark = node.parent.type if node.parent else "", f"memlens_reach({number})"
        lead = data[data.rfind(b"\n", 0, start) + 1 : start].decode()
        if code.language.name != "python":
            frames = {
                "statement_block": (f"{mark}; ", ""),
                "ternary_expression": (f"({mark}, ", ")"),
            }
            before, after = frames.get(around, (f"{{ {mark}; ", " }"))
        elif around == "block":
            before, after = f"{mark}; " if lead.strip() else f"{mark}\n{lead}", ""
        else:
            before, after = f"({mark} or (", "))"
        edits += [(start, number, before), (end, -number - 1, after)]
    for offset, _, text in sorted(edits, reverse=True):
        data = data[:offset] + text.encode() + data[offset:]
    return parse_function(code.language, data.decode())


def unreached(code: Code, reached: set[int]) -> Counter[str]:
    """What the unreached places do, without the names of variables."""
    missed = [place for number, place in enumerate(places(code)) if number not in reached]
    nodes = {node for place in missed for node in walk(place, leaves=True)}
    callees = [called[1] for node in nodes if (called := call(node))]
    leaves = (node for node in nodes if is_leaf(node))
    return Counter([*callees, *("name" if n.type == "identifier" else words(n) for n in leaves)])
