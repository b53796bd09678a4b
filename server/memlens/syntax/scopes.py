"""The local variables of a text that can take another name without a change of behaviour.

A name qualifies in an outermost function if each use of it there is in reach of a binding there.
One use that is not, such as a global of the same name, leaves the name alone in that function.
queries/locals/<grammar>.scm says what binds, with these captures:

    @function, @scope   a function, and any other node that ends a variable's life
    @closed             a function that cannot see the variables around it
    @class              a body whose variables are attributes
    @bind               names that live from here, or from the end of @after, to their scope's end
    @block, @hoist      names that live in their whole scope, or in their function's whole body
    @within, @outside   in place of a scope: where the names live, and a part where they do not
    @pattern            a node that holds the names to bind, in any child but a @skip
    @member             an identifier that is no variable
    @pin                text whose words must keep their names
    @macro              the same, for every function in the text
    @keyword            a name by which a caller may pass a parameter
    @reflect            code that can reach any variable by its name
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tree_sitter import Node, QueryCursor

from memlens.syntax.languages import named_query
from memlens.syntax.snippets import Fragment, Snippet, descendants, parse_snippet

Span = tuple[int, int]

_BINDERS = ("bind", "block", "hoist")
_CONVENTIONAL = ("_", "self", "cls")


@dataclass(frozen=True)
class _Binding:
    node: Node
    reach: Span  # in bytes
    hole: Node | None

    def covers(self, use: Node) -> bool:
        is_within = self.reach[0] <= use.start_byte < self.reach[1]
        return use == self.node or (is_within and not (self.hole and _holds(self.hole, use)))


def local_variables(snippet: Snippet, callers: Iterable[Snippet] = ()) -> dict[str, list[Span]]:
    """Each name's occurrences, in characters. `callers` are other code that calls this."""
    return _variables(_Tree(snippet), callers)


def locals_and_others(snippet: Snippet) -> tuple[dict[str, list[Span]], set[str]]:
    """Give the local variables, and the other names that one of them could be mistaken for."""
    tree = _Tree(snippet)
    variables = _variables(tree, ())
    return variables, tree.names - variables.keys()


def _variables(tree: "_Tree", callers: Iterable[Snippet]) -> dict[str, list[Span]]:
    keywords = {name for other in (tree, *map(_Tree, callers)) for name in other.keywords}
    found: defaultdict[str, list[Span]] = defaultdict(list)
    for function in tree.outermost:
        for name, uses in tree.variables(function).items():
            if name not in keywords and name not in _CONVENTIONAL:
                found[name] += map(tree.fragment.span, uses)
    return dict(found)


class _Tree:
    def __init__(self, snippet: Snippet) -> None:
        self.fragment: Fragment = parse_snippet(snippet)
        query = named_query(snippet.language, "locals")
        self._matches = [found for _, found in QueryCursor(query).matches(self.fragment.root)]
        self._marked: defaultdict[str, set[Node]] = defaultdict(set)
        for match in self._matches:
            for capture, nodes in match.items():
                self._marked[capture].update(nodes)
        self._marked["function"] |= self._marked["closed"]

    @property
    def keywords(self) -> set[str]:
        return {_text(node) for node in self._marked["keyword"]}

    @property
    def names(self) -> set[str]:
        nodes = filter(_is_identifier, descendants(self.fragment.root))
        return {_text(node) for node in nodes if node not in self._marked["member"]}

    @property
    def outermost(self) -> list[Node]:
        functions = (f for f in self._marked["function"] if not self._around(f, "function"))
        return sorted(functions, key=lambda function: function.start_byte)

    def variables(self, function: Node) -> dict[str, list[Node]]:
        if function.has_error or self._inside(function, "reflect"):
            return {}
        bindings, uses = defaultdict(list), defaultdict(list)
        for binding in self._bindings(function):
            bindings[_text(binding.node)].append(binding)
        for node in filter(_is_identifier, descendants(function)):
            if node not in self._marked["member"] and node not in self._marked["keyword"]:
                uses[_text(node)].append(node)
        pins = (*self._inside(function, "pin"), *self._marked["macro"])
        pinned = {word for pin in pins for word in re.findall(r"[\w$]+", _text(pin))}
        return {
            name: nodes
            for name, nodes in uses.items()
            if name not in pinned and all(self._is_bound(use, bindings[name]) for use in nodes)
        }

    def _is_bound(self, use: Node, bindings: list[_Binding]) -> bool:
        wall = self._around(use, "closed")
        if any(binding.node == use and binding.reach == (0, 0) for binding in bindings):
            return False  # an attribute
        return any(b.covers(use) and (not wall or _holds(wall, b.node)) for b in bindings)

    def _bindings(self, function: Node) -> Iterator[_Binding]:
        for match in self._matches:
            for kind in _BINDERS:
                for target in match.get(kind, ()):
                    if _holds(function, target):
                        hole = match["outside"][0] if "outside" in match else None
                        reach = self._reach(kind, target, match)
                        yield from (_Binding(name, reach, hole) for name in self._names(target))

    def _reach(self, kind: str, target: Node, match: dict[str, list[Node]]) -> Span:
        if "within" in match:
            return match["within"][0].byte_range
        scope = self._around(target, "function", "class", *(() if kind == "hoist" else ("scope",)))
        if scope is None or scope in self._marked["class"]:
            return 0, 0
        if kind == "hoist":
            return (scope.child_by_field_name("body") or scope).byte_range
        start = scope.start_byte if kind == "block" else match.get("after", [target])[0].end_byte
        return start, scope.end_byte

    def _names(self, target: Node) -> Iterator[Node]:
        pending = [target]
        while pending:
            node = pending.pop()
            if node in self._marked["pattern"]:
                pending += [c for c in node.named_children if c not in self._marked["skip"]]
            elif _is_identifier(node):
                yield node

    def _around(self, node: Node, *captures: str) -> Node | None:
        parent = node.parent
        while parent and not any(parent in self._marked[capture] for capture in captures):
            parent = parent.parent
        return parent

    def _inside(self, function: Node, capture: str) -> list[Node]:
        return [node for node in self._marked[capture] if _holds(function, node)]


def _is_identifier(node: Node) -> bool:
    return node.type in ("identifier", "implicit_parameter") and not node.named_child_count


def _holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def _text(node: Node) -> str:
    """Without the mark that lets a keyword be a name in C# or Rust."""
    return (node.text or b"").decode(errors="replace").removeprefix("@").removeprefix("r#")
