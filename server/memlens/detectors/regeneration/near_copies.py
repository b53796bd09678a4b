"""Two texts that almost match. What little differs between them is then seldom a rewording."""

from difflib import SequenceMatcher

from tree_sitter import Node

from memlens.detectors.regeneration.code import (
    Code,
    constant,
    is_leaf,
    names_in,
    parts,
    walk,
    words,
)
from memlens.detectors.regeneration.expressions import ARITHMETIC, COMPARISONS, CONNECTIVES

_LOCAL = "\0"
_MAX_SWAPS, _MAX_ADDED = 2, 4


def small_change(left: Code, right: Code) -> str | None:
    """The change of logic, if the texts match but for it and the names of locals."""
    ours, theirs = _without_locals(left), _without_locals(right)
    if ours == theirs:
        return _misplaced(left, right)
    if len(ours) == len(theirs):
        swaps = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
        for first, second in swaps if len(swaps) <= _MAX_SWAPS else ():
            if _LOCAL not in (first, second) and _differ(first, second):
                return f"one has `{first}` where the other has `{second}`"
    if abs(len(ours) - len(theirs)) <= _MAX_ADDED:
        short, long = sorted((ours, theirs), key=len)
        edits = [
            e for e in SequenceMatcher(None, short, long, False).get_opcodes() if e[0] != "equal"
        ]
        if len(edits) == 1 and edits[0][0] == "insert":
            added = set(long[edits[0][3] : edits[0][4]])
            if operators := added & {*ARITHMETIC, *CONNECTIVES, "not", "!"}:
                return f"one has an extra `{min(operators)}`"
    return None


def _without_locals(code: Code) -> list[str]:
    local = {name for bound in code.bindings for name in bound.names}
    local |= {name for parameter in code.parameters for name in names_in(parameter)}
    for node in walk(code.body):
        if "parameter" in node.type or node.type == "arrow_function":
            local.update(names_in(node.children[0] if node.type == "arrow_function" else node))
    leaves = (node for node in walk(code.body, leaves=True) if is_leaf(node) and node.text)
    return [
        _LOCAL if node.type == "identifier" and words(node) in local else _spelt(node)
        for node in leaves
    ]


def _spelt(node: Node) -> str:
    return words(node) if (value := constant(node)) is None else repr(value)


def _differ(first: str, second: str) -> bool:
    if {first, second} <= {"var", "let", "const"}:
        return False
    return COMPARISONS.get(first, first) != COMPARISONS.get(second, second)


def _misplaced(left: Code, right: Code) -> str | None:
    """With the same tokens, the locals must pair off, and the statements nest alike."""
    pairs = zip(left.tokens, right.tokens, _without_locals(left), strict=True)
    renames = {(ours, theirs) for ours, theirs, kind in pairs if kind == _LOCAL}
    given = zip(
        *([n for p in c.parameters for n in names_in(p)] for c in (left, right)), strict=False
    )
    renames.update(given)
    if len(renames) > min(len(set(side)) for side in zip(*renames or [("", "")], strict=True)):
        return "one uses another variable than the other does"
    shapes = [
        [len(parts(node)) for node in walk(c.body) if node.type == "block"] for c in (left, right)
    ]
    return None if shapes[0] == shapes[1] else "a statement is nested differently"
