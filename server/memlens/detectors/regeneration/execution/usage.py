"""What a function's parameters must be, judged by what the code does with them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from tree_sitter import Node

from memlens.detectors.regeneration.code import (
    Code,
    bare,
    call,
    constant,
    field,
    member,
    names_in,
    parameter_name,
    parts,
    walk,
    words,
)
from memlens.detectors.regeneration.execution.kinds import BOOL, FLOAT, INT, STR, Kind
from memlens.detectors.regeneration.expressions import ARITHMETIC, CONNECTIVES, negated, operations

_METHODS = {
    "str": """split strip lstrip rstrip lower upper replace startswith endswith isdigit isalpha
        isupper islower isalnum isspace swapcase title capitalize encode find rfind partition
        splitlines zfill ljust rjust trim tolowercase touppercase charat charcodeat padstart padend
        repeat substring replaceall match""",
    "list": """append push pop sort extend insert remove reverse map filter reduce foreach some
        every join shift unshift splice flatmap findindex""",
    "dict": "items keys values get setdefault update",
    "int": "tofixed bit_length",
}
_FUNCTIONS = {
    "int": "range abs round bin hex chr divmod pow sqrt floor ceil trunc",
    "str": "ord parseint parsefloat",
    "sized": "len sorted enumerate reversed zip set list",
    "list": "sum",
}
_SAME_ITEMS = ("sorted", "reversed", "list", "set", "slice", "filter", "sort", "reverse", "copy")
_VISITORS = ("map", "filter", "foreach", "some", "every", "find", "findindex", "flatmap", "sort")
_LITERALS = ("dictionary", "object", "list", "set", "tuple")
_MAX_DEPTH = 3


class Usage:
    def __init__(self) -> None:
        self.hints: Counter[str] = Counter()
        self.attributes: defaultdict[str, Usage] = defaultdict(Usage)
        self.keys: defaultdict[str, Usage] = defaultdict(Usage)
        self.places: defaultdict[int, Usage] = defaultdict(Usage)  # where it is unpacked
        self._item: Usage | None = None

    @property
    def item(self) -> "Usage":
        self._item = self._item or Usage()
        return self._item

    def kinds(self, depth: int = 0) -> list[Kind]:
        """The likeliest first."""
        if depth > _MAX_DEPTH:
            return [INT]
        for name, named in (
            ("keyed", self.keys),
            ("record", self.attributes),
            ("tuple", self.places),
        ):
            if named and not (name == "record" and self.hints["str"] + self.hints["list"]):
                options = [usage.kinds(depth + 1) for _, usage in sorted(named.items())]
                fields = tuple(map(str, sorted(named)))
                picks = [tuple(kinds[min(n, len(kinds) - 1)] for kinds in options) for n in (0, 1)]
                return [Kind(name, pick, fields) for pick in dict.fromkeys(picks)]
        items = self._item.kinds(depth + 1)[:2] if self._item else [INT, STR]
        sized, hints = self.hints["sized"], self.hints
        is_text = self._item is not None and items[0] == STR
        ranked = [
            (hints["float"] * 9, FLOAT),
            (hints["int"] + 0.3, INT),
            (hints["str"] + sized * (0.9 if is_text else 0.6) + 0.2, STR),
            (hints["bool"] * 0.5, BOOL),
            (hints["list"] + sized * 0.8 + 0.1, Kind("list", (items[0],))),
            ((hints["list"] + sized) * 0.5, Kind("list", (items[-1],))),
            (hints["dict"] * 3, Kind("dict", (STR, items[0]))),
        ]
        ranked.sort(key=lambda entry: -entry[0])
        return list(dict.fromkeys(kind for weight, kind in ranked if weight))


def usages(versions: Sequence[Code]) -> tuple[list[Usage], Usage]:
    """One for each parameter, and one for `this`."""
    found, this = [Usage() for _ in versions[0].parameters], Usage()
    for code in versions:
        reader = _Reader({"this": this})
        for parameter, usage in zip(code.parameters, found, strict=False):
            is_pattern = parameter.type in ("object_pattern", "array_pattern")
            reader.bind(parameter if is_pattern else parameter_name(parameter), usage)
            if default := field(parameter, "value", "right"):
                reader.liken(usage, default)
        for _ in range(2):  # a comprehension uses its variable before it binds it
            for node in walk(code.body):
                reader.read(node)
    return found, this


class _Reader:
    def __init__(self, names: dict[str, Usage]) -> None:
        self._names = names
        self._constants: dict[str, Node] = {}

    def bind(self, target: Node | str, usage: Usage) -> None:
        if isinstance(target, str) or target.type == "identifier":
            self._names[target if isinstance(target, str) else words(target)] = usage
        elif target.type == "object_pattern":
            for part in parts(target):
                key = words(field(part, "key", "left") or part)
                self.bind((names_in(part) or [key])[-1], usage.attributes[key])
        elif "pattern" in target.type:
            for place, part in enumerate(parts(target)):
                self.bind(part, usage.places[place])

    def of(self, node: Node | None) -> Usage:
        """A throw-away usage where the node is no parameter, and no part of one."""
        node = node and bare(node)
        if node is None or node.type in ("identifier", "this"):
            return self._names.get(words(node)) or Usage()
        if named := member(node):
            owner = self.of(named[0])
            if named[1] == "length":
                owner.hints["sized"] += 1
                return Usage()
            return (owner.keys if "subscript" in node.type else owner.attributes)[named[1]]
        if "subscript" in node.type:
            owner, index = (
                self.of(field(node, "value", "object")),
                field(node, "subscript", "index"),
            )
            owner.hints["sized"] += 1
            return owner if index and index.type == "slice" else owner.item
        if called := call(node):
            return self._returned(*called)
        if node.type == "spread_element" or (node.type == "array" and "..." in words(node)[:4]):
            return self.of(parts(node)[0])
        return Usage()

    def _returned(self, receiver: Node | None, name: str, arguments: list[Node]) -> Usage:
        first = arguments[0] if arguments else None
        source = self.of(first if receiver is None or words(receiver) == "Object" else receiver)
        if name == "get" and first and isinstance(key := constant(first), str):
            return source.keys[key]
        if name in (*_SAME_ITEMS, "values"):
            source.hints["dict"] += name == "values"
            return source
        made = Usage()
        if name in ("enumerate", "items", "entries"):
            source.hints["dict"] += name == "items" or words(receiver) == "Object"
            made.item.places[1] = source.item
        elif name == "zip":
            made.item.places.update(enumerate(self.of(argument).item for argument in arguments))
        return source.item if name in ("get", "pop", "shift") else made

    def liken(self, usage: Usage, other: Node) -> None:
        other = self._constants.get(words(other), bare(other))
        if (value := constant(other)) is not None:
            usage.hints[type(value).__name__] += 2
        elif words(other).lower() in ("true", "false"):
            usage.hints["bool"] += 4

    def read(self, node: Node) -> None:
        target, value = field(node, "left", "name"), field(node, "right", "value")
        if target and value and node.type.startswith("for"):
            self.of(value).hints["sized"] += 1
            self.bind(target, self.of(value).item)
        elif target and value and node.type in ("assignment", "variable_declarator"):
            if constant(value) is not None or value.type in _LITERALS:
                self._constants[words(target)] = value
            elif words(target) not in self._names:
                self.bind(target, self.of(value))
        for symbol, left, right in operations(node):
            self._read_operation(symbol, left, right)
        if test := field(node, "condition") or negated(node):
            self.of(test).hints["bool"] += 1
        if called := call(node):
            self._read_call(*called)
        if index := field(node, "subscript", "index"):
            owner = field(node, "value", "object")
            table = self._constants.get(words(owner), owner)
            is_table = table is not None and bare(table).type in ("dictionary", "object")
            self.of(index).hints["str" if is_table else "int"] += 1
        if node.parent is None or field(node.parent, "function") != node:
            self.of(node)  # notes the fields and items that are read

    def _read_operation(self, symbol: str, left: Node, right: Node) -> None:
        for side, other in ((left, right), (right, left)):
            usage = self.of(side)
            if symbol in CONNECTIVES:
                usage.hints["bool"] += 1
            elif symbol in ("in", "not in"):
                if side == right:
                    usage.hints["sized"] += 1
                else:
                    options = walk(self._constants.get(words(other), other))
                    self.liken(usage, next((n for n in options if constant(n) is not None), other))
            elif symbol in ARITHMETIC and symbol != "+":
                usage.hints["int"] += 1
            else:
                usage.hints["int"] += symbol[0] in "<>"
                self.liken(usage, other)

    def _read_call(self, receiver: Node | None, name: str, arguments: list[Node]) -> None:
        name, owner = name.lower(), self.of(receiver)
        owner.hints.update({kind: 3 for kind, names in _METHODS.items() if name in names.split()})
        owner.hints["sized"] += name in ("slice", "count", "index", "indexof", "includes")
        for argument in arguments[:1] if name == "sum" else arguments:
            hints = self.of(argument).hints
            hints.update(kind for kind, names in _FUNCTIONS.items() if name in names.split())
            hints["str"] += name == "get"
            if name in ("min", "max"):
                hints["int" if len(arguments) > 1 else "list"] += 1
        listed = field(arguments[0], "parameters", "parameter") if arguments else None
        if listed and name in (*_VISITORS, "reduce"):
            visited = (parts(listed) if listed.children else [listed])[name == "reduce" :]
            for parameter in visited[: 2 if name == "sort" else 1]:
                self.bind(parameter, owner.item)
