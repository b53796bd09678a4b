"""Whether two functions of different wording have the same logic, judged without running them.

Rewording adds and drops small operations: a counter, a zero to start from. Changing the logic
puts one thing in another's place. So the test is for substitutions, and for a constant that only
one side has.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from memlens.detectors.regeneration.branches import Sides, sides
from memlens.detectors.regeneration.code import (
    Code,
    Constant,
    call,
    constant,
    field,
    member,
    walk,
    words,
)
from memlens.detectors.regeneration.expressions import (
    ARITHMETIC,
    COMMUTATIVE,
    COMPARISONS,
    CONNECTIVES,
    Operation,
    Speller,
    keyword,
    operations,
)
from memlens.detectors.regeneration.near_copies import small_change
from memlens.detectors.regeneration.signs import signs

_PLAIN: set[Constant] = {0, 1, ""}
# Calls of which one can take another's place only by changing the result.
_RIVALS = (
    {"min", "max"},
    {"floor", "ceil", "round", "trunc"},
    {"lower", "upper"},
    {"tolowercase", "touppercase"},
    {"startswith", "endswith"},
    {"any", "all"},
    {"some", "every"},
)
_COUNTING_LOOP = re.compile(
    r"for \((?:\w+ )?(\w+) = 0; \1 < [\w.()]+; (?:\1 ?\+\+|\+\+\1|\1 \+= 1)\)"
)
_CONTROL = re.compile(
    r"^(if|for|while|do_st|switch|match|unless|until|case|enhanced)|conditional|ternary"
)
_MIN_TOKENS = 12
_MIN_OPERATIONS = 3
_ANY = "x"
_TALLIES = ("arithmetic", "comparison", "zeros and ones", "truth values")


@dataclass(frozen=True)
class Logic:
    code: Code
    constants: frozenset[Constant]
    uses: dict[object, Counter[str]]  # within each group, one entry can stand in for another
    orders: set[tuple[str, str, str]]  # operations whose operands cannot be swapped
    sides: Sides
    signs: dict[str, set[int]]


def has_real_logic(code: Code) -> bool:
    """Getters, constructors that copy fields and plain delegation have none."""
    nodes = list(walk(code.body))
    steps = sum(len(operations(node)) for node in nodes)
    decides = any(_CONTROL.search(node.type) for node in nodes)
    return len(code.tokens) >= _MIN_TOKENS and (decides or steps >= _MIN_OPERATIONS)


def constants_of(code: Code) -> list[tuple[Constant, Node]]:
    return [(value, node) for node in walk(code.body) if (value := constant(node)) is not None]


def read_logic(code: Code) -> Logic:
    speller = Speller(code)
    uses: defaultdict[object, Counter[str]] = defaultdict(Counter)
    orders = set()
    for node in _without_loop_counters(code.body):
        for group, use in _uses(node, speller):
            uses[group][use] += 1
        for symbol, left, right in _operations(node):
            if symbol not in COMMUTATIVE:
                orders.add((symbol, speller.spell(left), speller.spell(right)))
    uses["fields"] = Counter(set(uses["fields"]))
    values = (value for value, _ in constants_of(code))
    constants = frozenset(piece for value in values for piece in _pieces(value)) - _PLAIN
    constants |= {v for v, node in constants_of(code) if v in (1, -1) and _is_chosen(node)}
    return Logic(code, constants, uses, orders, sides(code, speller), signs(code, speller))


def _is_chosen(node: Node) -> bool:
    """Whether a number is a result in itself, and not a step or an index."""
    around = node.parent.type if node.parent else ""
    return bool(re.search("conditional|ternary|return|argument", around)) and not any(
        word in words(node.parent and node.parent.parent)[:40]
        for word in ("range(", "slice(", "at(")
    )


def _pieces(value: Constant) -> list[Constant]:
    """A sign can move to an operator, and text can be split over a format's holes."""
    return [abs(value)] if not isinstance(value, str) else list(re.split(r"\{\d?\}|%[sd]", value))


def _operations(node: Node) -> Iterator[Operation]:
    for symbol, left, right in operations(node):
        if symbol not in CONNECTIVES:
            symbol, is_swapped, _ = COMPARISONS.get(symbol, (symbol, False, True))
            yield (symbol, right, left) if is_swapped else (symbol, left, right)


def _uses(node: Node, speller: Speller) -> Iterator[tuple[object, str]]:
    if (value := constant(node)) is not None:
        if value in (0, 1):
            yield "zeros and ones", str(value)
    elif (word := keyword(node)) in ("true", "false"):
        yield "truth values", word
    elif node.type in ("update_expression", "inc_statement", "dec_statement"):
        yield ("arithmetic", 1), "1 + x" if "++" in words(node) else "x - 1"
    elif called := call(node):
        name = called[1].lower()
        yield from ((group, name) for group, rivals in enumerate(_RIVALS) if name in rivals)
        if name == "sum":
            yield "arithmetic", "±"
    elif (named := member(node)) and _is_data(node, named[1]):
        yield "fields", named[1]
    for symbol, *operands in _operations(node):
        kind = "arithmetic" if symbol in ARITHMETIC else "comparison"
        values = [constant(speller.resolve(operand)) for operand in operands]
        if symbol in ("+", "-") and 1 not in values:
            symbol = "±"  # which of the two it is depends on how a sum is grouped
        for own in (value for value in values if value is not None):
            spelt = [repr(own) if value == own else _ANY for value in values]
            yield (
                (kind, own),
                f" {symbol} ".join(sorted(spelt) if symbol in {*COMMUTATIVE, "±"} else spelt),
            )
        if not {0, 1}.intersection(values):  # counting and indexing come and go with a loop's form
            yield kind, symbol


def _is_data(node: Node, name: str) -> bool:
    is_called = node.parent is not None and field(node.parent, "function") == node
    return not is_called and name != "length"


def _without_loop_counters(body: Node) -> Iterator[Node]:
    """`for (i = 0; i < n; i++)` says no more than a loop over the items does."""
    skipped = range(0)
    for node in walk(body):
        inside = field(node, "body") if node.type == "for_statement" else None
        if inside and _COUNTING_LOOP.match(" ".join(words(node).split())):
            skipped = range(node.start_byte, inside.start_byte)
        elif node.start_byte not in skipped:
            yield node


def disputed_constants(left: Logic, right: Logic) -> set[Constant]:
    """Those that only one side has, or that the two sides use differently."""
    used_otherwise = {g[1] for g in _substituted(left, right) if isinstance(g, tuple)}
    return set(left.constants ^ right.constants) | used_otherwise


def contradiction(left: Logic, right: Logic) -> str | None:
    """A way in which the two cannot be the same logic reworded, in a user's words."""
    if only := sorted(map(repr, _missing(left, right) | _missing(right, left))):
        return f"only one has {', '.join(only[:3])}"
    if change := small_change(left.code, right.code):
        return change
    if firm := [group for group in _substituted(left, right) if group not in _TALLIES]:
        return _instead(left.uses[firm[0]], right.uses[firm[0]])
    for symbol, first, second in sorted(left.orders - right.orders):
        if (symbol, second, first) in right.orders - left.orders:
            return f"the operands of a `{symbol}` differ in order, or in strictness"
    if any(
        left.signs[term] != right.signs[term] for term in left.signs.keys() & right.signs.keys()
    ):
        return "one adds what the other subtracts"
    for key in left.sides.keys() & right.sides.keys():
        if not left.sides[key] & right.sides[key]:
            return "a condition is reversed"
    return None


def doubt(left: Logic, right: Logic) -> str | None:
    """A difference that is often a change of logic, and sometimes only a deep rewording."""
    groups = [group for group in _substituted(left, right) if group in _TALLIES]
    return _instead(left.uses[groups[0]], right.uses[groups[0]]) if groups else None


def _instead(ours: Counter[str], theirs: Counter[str]) -> str:
    first, second = min(ours - theirs or ours), min(theirs - ours or theirs)
    return f"one has `{first}` where the other has `{second}`"


def _missing(has: Logic, other: Logic) -> set[Constant]:
    """A key may be a string on one side and a bare name on the other."""
    return {
        value for value in has.constants - other.constants if str(value) not in other.code.tokens
    }


def _substituted(left: Logic, right: Logic) -> list[object]:
    shared = [group for group in left.uses if group in right.uses]
    return [group for group in shared if _conflict(group, left.uses[group], right.uses[group])]


def _conflict(group: object, ours: Counter[str], theirs: Counter[str]) -> bool:
    is_about_a_constant = isinstance(group, tuple) and group[1] not in _PLAIN
    return bool(ours - theirs and theirs - ours) or (
        is_about_a_constant and set(ours) != set(theirs)
    )
