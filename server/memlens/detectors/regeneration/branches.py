"""What a function does on which side of each test, however its branches are arranged."""

import re
from collections import defaultdict

from tree_sitter import Node

from memlens.detectors.regeneration.code import Code, call, constant, field, parts
from memlens.detectors.regeneration.expressions import (
    ARITHMETIC,
    CONNECTIVES,
    Speller,
    negated,
    operations,
)

Known = frozenset[tuple[str, bool]]
# For a test and an effect, the test's outcomes under which the effect happens.
Sides = dict[tuple[str, str], set[bool]]

_EXIT = re.compile(r"^(return|continue|break|next|raise|throw)(_statement|_expression)?$")
_LOOP = re.compile(r"^(enhanced_)?(for|while|until|do_statement|loop)")
_BLOCK = re.compile(r"block|compound_statement|statement_list|body_statement|^then$|^do$")
_INVERTED = ("unless", "until")


def sides(code: Code, speller: Speller) -> Sides:
    reader = _Reader(speller)
    reader.read(code.body, frozenset(), in_loop=False)
    return reader.sides


def _exits(node: Node) -> bool:
    while not _EXIT.match(node.type) and (
        _BLOCK.search(node.type) or node.type == "expression_statement"
    ):
        if not parts(node):
            return False
        node = parts(node)[-1]
    return bool(_EXIT.match(node.type))


def _conditional(node: Node) -> tuple[Node, Node, list[Node]] | None:
    """The condition, what it guards, and the alternatives."""
    if node.type == "conditional_expression" and not field(node, "condition"):
        chosen, condition, other = parts(node)  # Python's `a if c else b`
        return condition, chosen, [other]
    test, guarded = field(node, "condition"), field(node, "consequence", "body")
    if test is None or guarded is None or "switch" in node.type:
        return None
    return test, guarded, node.children_by_field_name("alternative")


class _Reader:
    def __init__(self, speller: Speller) -> None:
        self.sides: Sides = defaultdict(set)
        self._speller = speller

    def read(self, node: Node, known: Known, *, in_loop: bool) -> Known:
        """Returns what is known after the node: an early exit settles a test for what follows."""
        self._note_effects(node, known, in_loop)
        in_loop = in_loop or bool(_LOOP.match(node.type))
        if branch := _conditional(node):
            condition, guarded, alternatives = branch
            holds = not node.type.startswith(_INVERTED)
            self._note_connectives(condition)
            self.read(guarded, known | self._speller.implied(condition, holds), in_loop=in_loop)
            otherwise = known | self._speller.implied(condition, not holds)
            for alternative in alternatives:
                self.read(alternative, otherwise, in_loop=in_loop)
                if chained := _conditional(alternative):
                    otherwise |= self._speller.implied(chained[0], False)
            return otherwise if _exits(guarded) and not alternatives else known
        for clause in parts(node):
            if clause.type == "if_clause":  # of a comprehension
                known |= self._speller.implied(parts(clause)[0], True)
                self._note("iterate", known)
        after = known
        for child in [] if constant(node) is not None else parts(node):
            after = self.read(child, after if _BLOCK.search(node.type) else known, in_loop=in_loop)
        return after if node.type == "expression_statement" else known

    def _note_effects(self, node: Node, known: Known, in_loop: bool) -> None:
        resolved, speller = self._speller.resolve(node), self._speller
        is_arithmetic = any(symbol in ARITHMETIC for symbol, _, _ in operations(resolved))
        if is_arithmetic or constant(resolved) not in (None, 0, 1, ""):
            self._note(speller.spell(node), known)
        if node.type.startswith("return") and len(returned := parts(node)) == 1:
            self._note(f"return {speller.spell(returned[0])}", known)
            self._note_truth("return true", returned[0])
        elif _EXIT.match(node.type) and not node.type.startswith(("continue", "next")):
            self._note(node.type, known)
        elif in_loop and node.type == "expression_statement":
            self._note("iterate", known)
        if (called := call(node)) and called[1] == "filter" and called[2]:
            self._note_truth("iterate", field(called[2][0], "body") or called[2][0])
        if node.parent is None or not operations(node.parent):
            self._note_connectives(node)

    def _note_truth(self, effect: str, value: Node) -> None:
        resolved = self._speller.resolve(value)
        if negated(resolved) or any(
            symbol not in ARITHMETIC for symbol, _, _ in operations(resolved)
        ):
            self._note(effect, frozenset(self._speller.implied(value, True)))

    def _note_connectives(self, condition: Node) -> None:
        """By De Morgan's laws, `a and b` and `not a or not b` settle their tests alike."""
        condition = self._speller.resolve(condition)
        condition = self._speller.resolve(negated(condition) or condition)
        for symbol, _, _ in operations(condition):
            if symbol in CONNECTIVES:
                together = self._speller.implied(condition, CONNECTIVES[symbol] == "and")
                self._note(" with ".join(sorted(test for test, _ in together)), frozenset(together))

    def _note(self, effect: str, known: Known) -> None:
        for test, outcome in known:
            self.sides[test, effect].add(outcome)
