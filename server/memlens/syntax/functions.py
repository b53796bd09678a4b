"""The functions of a file. No two share any text."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from memlens.syntax.definitions import Definition
from memlens.syntax.ignores import find_ignores
from memlens.syntax.misread import with_misread
from memlens.syntax.parsing import Parsed
from memlens.syntax.recovery import recover
from memlens.syntax.units import Unit

ANONYMOUS = "(anonymous)"

# How much of a function's code must be other functions for it to count as their wrapper.
_CALLBACK_SHARE = 0.5
_FUNCTION_SHARE = 0.75


@dataclass(frozen=True)
class Function(Unit):
    kind = "function"
    signature_span: tuple[int, int]  # within `text`


@dataclass
class _Nest:
    definition: Definition
    inner: list["_Nest"] = field(default_factory=list)


def find_functions(parsed: Parsed, definitions: list[Definition]) -> list[Function]:
    if parsed.tree.root_node.has_error:
        definitions = recover(parsed, definitions)
    definitions = with_misread(parsed, definitions)
    units = outermost(definitions)
    at = _character_offsets(
        parsed, {n for unit in units for n in (unit.start, unit.end, *unit.label, *unit.signature)}
    )
    text, last = parsed.text, 1
    has_ignores = "memlens:" in text
    functions = []
    taken = int(text.startswith("\ufeff"))  # an editor may pass a byte order mark on
    for unit in units:
        start = max(text.rfind("\n", 0, at[unit.start]) + 1, taken)
        body = text[start : at[unit.end]].rstrip()
        label = at[unit.label[0]], at[unit.label[1]]
        name = " ".join(text[slice(*label)].split()) if unit.named else ANONYMOUS
        signature = at[unit.signature[0]] - start, at[unit.signature[1]] - start
        ignores = find_ignores(parsed, start, label[1], taken) if has_ignores else {}
        first = last + text.count("\n", taken, start)
        taken, last = start + len(body), first + body.count("\n")
        functions.append(
            Function(name, parsed.language, body, start, label, first, last, ignores, signature)
        )
    return functions


def outermost(definitions: list[Definition]) -> list[Definition]:
    """Give those that lie in no other, or only in one that merely wraps them."""
    return list(_units(_nest(definitions)))


def _nest(definitions: list[Definition]) -> list[_Nest]:
    tops: list[_Nest] = []
    open_nests: list[_Nest] = []
    for definition in sorted(definitions, key=lambda d: (d.start, -d.end, d.label)):
        while open_nests and open_nests[-1].definition.end <= definition.start:
            open_nests.pop()
        if open_nests and open_nests[-1].definition.end < definition.end:
            continue  # two readings of broken code overlap, and the first one stands
        nest = _Nest(definition)
        (open_nests[-1].inner if open_nests else tops).append(nest)
        open_nests.append(nest)
    return tops


def _units(nests: list[_Nest]) -> Iterator[Definition]:
    pending = nests[::-1]
    while pending:
        nest = pending.pop()
        if _only_wraps(nest):
            pending += reversed(nest.inner)
        else:
            yield nest.definition


def _only_wraps(nest: _Nest) -> bool:
    if not nest.inner:
        return False
    outer = nest.definition
    inner = [child.definition for child in nest.inner]
    named = [definition for definition in inner if definition.named or definition.role == "invoked"]

    def share(definitions: list[Definition]) -> float:
        return sum(definition.code_size for definition in definitions) / outer.code_size

    if outer.role == "invoked" and named:
        return True
    if outer.role != "plain" and share(inner) >= _CALLBACK_SHARE:
        return True
    return len(named) > 1 and share(named) >= _FUNCTION_SHARE


def _character_offsets(parsed: Parsed, byte_offsets: set[int]) -> dict[int, int]:
    if len(parsed.data) == len(parsed.text):
        return {offset: offset for offset in byte_offsets}
    offsets = {}
    byte = character = 0
    for offset in sorted(byte_offsets):
        character += len(parsed.data[byte:offset].decode(errors="ignore"))
        byte = offset
        offsets[offset] = character
    return offsets
