"""SynPrune's mask (arXiv 2511.07033): leave out the tokens that the grammar forces.

Python's conventions are a table. Each other language has queries/conventions/<grammar>.scm, whose
captures name the group: `@data` is the node, and `@data.last` its last part.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from tree_sitter import Node, Query, QueryCursor

from memlens.syntax.languages import Language, grammar, named_query
from memlens.syntax.masks.python_conventions import PYTHON_CONVENTIONS
from memlens.syntax.masks.reasons import Reason, Spans
from memlens.syntax.snippets import Fragment, Snippet, parse_snippet

GROUPS = {
    "data": "data model",
    "expression": "expressions",
    "simple": "simple statements",
    "compound": "compound statements",
}
KEPT = Reason(1, "kept", "the grammar leaves this token, or a part of it, to the author")

_PYTHON_ROWS = [(group, *row) for group, rows in PYTHON_CONVENTIONS.items() for row in rows]
_CLOSERS = (")", "]", "}", ">")


@dataclass(frozen=True)
class Convention:
    group: str
    condition: str
    consequence: str


def synprune_mask(snippet: Snippet, spans: Spans, groups: Collection[str] = GROUPS) -> list[Reason]:
    """A token such as `print(` is pruned only if each of its parts is a consequence."""
    forced, text = consequences(snippet), snippet.text
    mask = []
    for start, end in spans:
        # White space is no part of a token that has anything else in it.
        parts = [n for n in range(start, end) if not text[n].isspace()] or range(start, end)
        found = [c for n in parts if (c := forced[n]) and c.group in groups]
        mask.append(_pruned(found[0]) if found and len(found) == len(parts) else KEPT)
    return mask


@cache
def _pruned(convention: Convention) -> Reason:
    rule = f"{convention.condition} calls for {convention.consequence}"
    return Reason(0, "forced", f"forced by the grammar of {GROUPS[convention.group]}: {rule}")


@lru_cache(maxsize=16)  # an ablation asks once for each group
def consequences(snippet: Snippet) -> Sequence[Convention | None]:
    """For each character, the convention that forces it."""
    fragment = parse_snippet(snippet)
    forced: list[Convention | None] = [None] * len(snippet.text)
    for convention, node, part in _matches(snippet.language, fragment.root):
        if node.is_missing or _is_trailing_comma(node):
            continue
        for offset in _characters(fragment, node, part):
            forced[offset] = convention
    return forced


def _matches(language: Language, root: Node) -> Iterator[tuple[Convention, Node, str]]:
    for index, captures in QueryCursor(_query(language)).matches(root):
        for name, (node, *_) in captures.items():
            if language.name == "python":
                yield Convention(*_PYTHON_ROWS[index][:3]), node, name
                continue
            group, _, part = name.partition(".")
            whole = node if part or not node.parent else node.parent
            condition = f"the {whole.type.replace('_', ' ')}"
            yield (
                Convention(group, condition, "its closing mark" if part else node.type),
                node,
                part,
            )


def _is_trailing_comma(node: Node) -> bool:
    following = node.next_sibling if node.type == "," else node
    while following and "comment" in following.type:
        following = following.next_sibling
    return node.type == "," and (not following or following.type in _CLOSERS)


def _characters(fragment: Fragment, node: Node, part: str) -> range:
    text, (start, end) = fragment.text, fragment.span(node)
    if part == "last":
        first = fragment.span(node.children[-1])[0] if node.children else max(start, end - 1)
        return range(first, end)
    if part == "line":
        return range(end, end + text.startswith("\n", end))
    if part == "lead":
        # A match statement's block begins at the line end, and any other after the indent.
        first = last = start
        while first and text[first - 1].isspace():
            first -= 1
        while last < end and text[last].isspace():
            last += 1
        return range(first, last) if "\n" in text[first:last] else range(0)
    return range(start, end)


@cache
def _query(language: Language) -> Query:
    if language.name == "python":
        return Query(grammar(language), "\n".join(row[3] for row in _PYTHON_ROWS))
    return named_query(language, "conventions")
