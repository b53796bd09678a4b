"""The kinds of value that can be passed to a function, from annotations and from examples."""

import ast
import re
import warnings
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Kind:
    """int, float, str, bool, none; list, set, tuple, dict, union of `parts`; or a record.

    A `record` has its `fields` as attributes, and a `keyed` record as keys.
    """

    name: str
    parts: tuple["Kind", ...] = ()
    fields: tuple[str, ...] = ()


INT, FLOAT, STR, BOOL, NONE = map(Kind, ("int", "float", "str", "bool", "none"))
_SCALARS = {"int": INT, "float": FLOAT, "str": STR, "bool": BOOL, "none": NONE}
_SCALARS["any"] = Kind("union", (INT, FLOAT, STR))
_CONTAINERS = {"list": "list", "sequence": "list", "iterable": "list", "set": "set", "dict": "dict"}
_CONTAINERS |= {"mapping": "dict", "tuple": "tuple", "union": "union", "optional": "union"}


def _expression(text: str) -> ast.expr | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def annotated(text: str) -> Kind | None:
    """None unless the annotation settles the kind down to its items."""
    return _from_annotation(_expression(text.strip("'\"")))


def _from_annotation(node: ast.expr | None) -> Kind | None:
    if isinstance(node, ast.BinOp):
        name, items = "union", [node.left, node.right]
    elif isinstance(node, ast.Subscript):
        name = ast.unparse(node.value).rpartition(".")[2].lower()
        items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    else:
        return _SCALARS.get(ast.unparse(node).lower()) if node else None
    if items and ast.unparse(items[-1]) == "...":
        name, items = "list", items[:1]
    inner = [kind for kind in map(_from_annotation, items) if kind]
    if name not in _CONTAINERS or not inner or len(inner) < len(items):
        return None
    if _CONTAINERS[name] == "dict" and len(inner) != 2:
        return None
    return Kind(_CONTAINERS[name], (*inner, *([NONE] if name == "optional" else [])))


def kind_of(values: list[Any]) -> Kind:
    """One kind that covers these values."""
    kinds = []
    for shape in dict.fromkeys(map(type, values)):
        alike: list[Any] = [value for value in values if type(value) is shape]
        if shape is dict:
            keys, items = ([x for v in alike for x in part(v)] for part in (dict.keys, dict.values))
            kinds.append(Kind("dict", (kind_of(keys), kind_of(items))))
        elif shape is tuple and len({len(value) for value in alike}) == 1:
            kinds.append(Kind("tuple", tuple(kind_of(list(c)) for c in zip(*alike, strict=True))))
        elif shape in (list, tuple, set):
            items = [item for value in alike for item in value]
            kinds.append(Kind("set" if shape is set else "list", (kind_of(items),)))
        else:
            kinds.append(_SCALARS.get(shape.__name__, NONE))
    return Kind("union", tuple(kinds)) if len(kinds) > 1 else kinds[0] if kinds else INT


def examples(text: str, name: str, count: int) -> list[list[Any]]:
    """The literal arguments of calls in a function's docstring or comments."""
    found = []
    for opening in re.finditer(rf"\b{re.escape(name)}\s*\(", text):
        rest = text[opening.end() : opening.end() + 500]
        for closing in re.finditer(r"\)", rest):
            node = _expression(f"f({rest[: closing.end()]}")
            if isinstance(node, ast.Call):
                try:
                    given = [*node.args, *(keyword.value for keyword in node.keywords)]
                    found.append([ast.literal_eval(argument) for argument in given])
                except (ValueError, TypeError):
                    pass  # not literals
                break
    return [arguments for arguments in found if len(arguments) == count]
