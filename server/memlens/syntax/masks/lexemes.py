"""The comments, strings, names and syntax of a function, by kinds that all ten grammars share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from tree_sitter import Node

from memlens.syntax.snippets import Fragment

_STRING = re.compile(
    r"(?:template_)?string|\w*string_literal|interpolated_string_expression|heredoc_body"
)
_LITERAL = re.compile(r"(?:char|character|rune|number)_literal|regex|jsx_text|preproc_arg|bare_\w+")
_NAME = re.compile(r".*identifier(?:_pattern)?|constant|\w+_variable|\w+_symbol|label_name")
_NUMBER = re.compile(r"\.?\d")
_HOLES = ("interpolation", "template_substitution")
_RECEIVERS = ("self", "cls")


class Kind(Enum):
    COMMENT = auto()
    STRING = auto()
    NAME = auto()
    LITERAL = auto()  # a number, a character, or text that the grammar does not look into
    SYNTAX = auto()


@dataclass(frozen=True)
class Lexeme:
    kind: Kind
    start: int
    end: int
    text: str
    node: Node


def lexemes(fragment: Fragment) -> Iterator[Lexeme]:
    """In source order. The code that a string interpolates follows the whole string."""
    pending = [fragment.root]
    while pending:
        node = pending.pop()
        start, end = fragment.span(node)
        kind = _kind(node, fragment.text[start:end] if not node.child_count else "")
        if kind is None:
            pending += reversed(node.children)
        elif start < end:
            yield Lexeme(kind, start, end, fragment.text[start:end], node)
            pending += [child for child in reversed(node.children) if child.type in _HOLES]


def _kind(node: Node, text: str) -> Kind | None:
    """None for a node that is only its children."""
    if not node.is_named:
        return None if node.child_count else Kind.SYNTAX
    if "comment" in node.type:
        return Kind.COMMENT
    if _STRING.fullmatch(node.type):
        return Kind.STRING
    if _LITERAL.fullmatch(node.type):
        return Kind.LITERAL
    if node.child_count:
        return None
    if _NAME.fullmatch(node.type):
        return Kind.SYNTAX if text in _RECEIVERS else Kind.NAME
    return Kind.LITERAL if _NUMBER.match(text) else Kind.SYNTAX
