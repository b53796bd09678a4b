"""A function with what it needs from its file: standard imports, constants and helpers."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from memlens.detectors.regeneration.code import (
    Code,
    Constant,
    binding,
    constant,
    field,
    member,
    names_in,
    parameter_name,
    parts,
    walk,
    words,
)
from memlens.detectors.regeneration.execution.sandboxes import GUEST
from memlens.detectors.regeneration.prompts import Subject
from memlens.syntax.languages import Language
from memlens.syntax.parsing import parse_bytes

ENTRY = "memlens_subject"
_DEFINITION = re.compile("(function|class)_(definition|declaration)")
_SCOPES = ("module", "program", "statement_block")


@dataclass(frozen=True)
class _Statement:
    node: Node
    defines: set[str]
    uses: set[str]


def program(subject: Subject, code: Code, versions: list[Code]) -> str:
    """`code` in the subject's place. It gets what all `versions` use, so that they run alike.

    A statement that fails is passed over. It shows later as a missing name, if it was needed.
    """
    build = _python if code.language.name == "python" else _javascript
    return "\n".join([*build(subject, code, versions, _needed(subject, versions)), ""])


def _python(_: Subject, code: Code, versions: list[Code], needed: list[Node]) -> Iterator[str]:
    yield "from __future__ import annotations"  # they often name packages that the sandbox lacks
    yield (GUEST / "observe.py").read_text("utf-8")
    # A model may use a standard module that this file never imports.
    owners = {words(m[0]) for v in versions for n in walk(v.body) if (m := member(n))}
    imports = [f"import {module}" for module in sorted(owners & sys.stdlib_module_names)]
    for statement in (*imports, *map(_indented, needed)):
        yield f"try:\n {statement}\nexcept Exception:\n pass"
    name = words(field(code.node, "name"))
    if code.parameters and parameter_name(code.parameters[0]) in ("self", "cls"):
        yield code.text.replace(f" {name}", f" {ENTRY}", 1)  # a method `max` hides no builtin
    else:
        yield f"{code.text}\n{ENTRY} = {name}"


def _indented(statement: Node) -> str:
    """A space after each line break that is not inside a string."""
    strings = [node.byte_range for node in walk(statement) if node.type == "string"]

    def space(match: re.Match[bytes]) -> bytes:
        at = statement.start_byte + match.start()
        return b"\n" if any(start < at < end for start, end in strings) else b"\n "

    return re.sub(b"\n", space, statement.text or b"").decode()


def _javascript(subject: Subject, code: Code, _: list[Code], needed: list[Node]) -> Iterator[str]:
    yield (GUEST / "observe.js").read_text("utf-8")
    if code.node.type == "method_definition":
        public = re.sub(r"^((?:async )?)#", r"\1", code.text.removeprefix("static "))
        yield f"var {ENTRY} = Object.values({{{public}\n}})[0];"
    else:
        yield f"var {ENTRY} = ({code.text}\n);"
        if subject.function.name.isidentifier():
            yield f"globalThis.{subject.function.name} = {ENTRY};"  # for recursion
    for statement in needed:
        text = re.sub(r"^(?:const|let)\b", "var", words(statement))
        text = re.sub(r"^class\s+([\w$]+)", r"var \1 = \g<0>", text)
        yield text if "function" in statement.type else f"try {{ {text}\n}} catch {{}}"


def surroundings(subject: Subject) -> list[str]:
    """The parts of its file on which a function's behaviour depends."""
    return [words(statement) for statement in _needed(subject, [subject.code])]


def constants_around(subject: Subject, versions: list[Code]) -> list[Constant]:
    nodes = (node for statement in _needed(subject, versions) for node in walk(statement))
    return [value for value in map(constant, nodes) if value is not None]


@lru_cache(maxsize=8)
def _statements(language: Language, source: str, place: int) -> list[_Statement]:
    """The other statements of the scopes around `place`."""
    found = []
    scope: Node | None = parse_bytes(language, source.encode()).root_node
    while scope is not None and (scope.start_byte < place or scope.parent is None):
        inner = next((n for n in parts(scope) if n.start_byte <= place < n.end_byte), None)
        for statement in parts(scope) if scope.type in _SCOPES else ():
            if statement != inner or "class" in statement.type:
                statement = field(statement, "declaration") or statement  # drops `export`
                found.append(
                    _Statement(statement, set(_defined(statement)), set(names_in(statement)))
                )
        scope = inner
    return found


def _defined(statement: Node) -> Iterator[str]:
    if statement.type in ("import_statement", "import_from_statement"):
        names = statement.children_by_field_name("name")
        modules = [field(statement, "module_name")] if "from" in statement.type else names
        roots = {re.split(r"\W", words(module))[0] for module in modules}
        if roots <= sys.stdlib_module_names - {"__future__"}:
            yield from (words(field(n, "alias") or n).split(".")[0] for n in names)
            yield from ("*" for child in statement.children if child.type == "wildcard_import")
    elif _DEFINITION.search((definition := field(statement, "definition") or statement).type):
        yield words(field(definition, "name"))
    elif statement.type.endswith(("expression_statement", "declaration")):
        yield from (name for node in parts(statement) if (b := binding(node)) for name in b.names)


def _needed(subject: Subject, versions: list[Code]) -> list[Node]:
    function = subject.function
    place = len(subject.source[: function.start + function.signature_span[0]].encode())
    statements = _statements(function.language, subject.source, place)
    wanted = {"*", *(name for code in versions for name in names_in(code.node))}
    while more := {name for s in statements if s.defines & wanted for name in s.uses} - wanted:
        wanted |= more
    return [statement.node for statement in statements if statement.defines & wanted]
