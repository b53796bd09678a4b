"""A row's values as JSON has them, whichever container or encoding they came in."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from memlens.base.errors import Unscorable
from memlens.source.decoding import decode

_MAX_DEPTH = 100
_MAX_INTEGER = 2**63
_MAX_LITERAL_CHARACTERS = 10_000_000  # Python's parser needs far more memory than JSON's
_SURROGATE = re.compile("[\ud800-\udfff]")
_DATA_URL = re.compile(r"data:[\w.+/-]+;base64,[\w+/=-]*")
_TOKENS = re.compile(r"(?i)(?:input|token|prompt|completion|chosen|rejected)_?ids$|tokens$")
_PYTHON_LITERAL = re.compile(r"\[?\{'|\['")


def cleaned(value: Any, lost: list[str], key: str = "", depth: int = 0) -> Any:
    """Give a value in JSON's types. What cannot be read as text is None, and `lost` gets why."""
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deeply")
    if isinstance(value, bytes):
        with suppress(Unscorable):
            value = decode(value)
    if isinstance(value, bytes) or (isinstance(value, str) and _DATA_URL.fullmatch(value)):
        lost.append("binary")
        return None
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list) and value and all(isinstance(item, tuple) for item in value):
        value = {str(name): item for name, item in value}  # Arrow's maps are lists of pairs
    if isinstance(value, dict):
        names = (_SURROGATE.sub("\ufffd", str(name)) for name in value)
        items = zip(names, value.values(), strict=True)
        return {name: cleaned(item, lost, name, depth + 1) for name, item in items}
    if isinstance(value, list | tuple | set):
        if value and _TOKENS.search(key) and all(isinstance(item, int) for item in value):
            lost.append("token numbers")
            return None
        return [cleaned(item, lost, key, depth + 1) for item in value]
    if isinstance(value, int):
        return value if abs(value) < _MAX_INTEGER else str(value)
    return value if isinstance(value, float) else None


def opened(value: Any) -> Any:
    """Give the object or list that a string spells, in JSON or as Python prints it.

    Any other value is given back as it is.
    """
    text = value.strip() if isinstance(value, str) else ""
    if text[:1] + text[-1:] not in ("{}", "[]"):
        return value
    lost: list[str] = []
    try:
        inner = cleaned(_parsed(text), lost)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value
    # Left as a string, what could not be read is still examined.
    return value if lost else inner


def _parsed(text: str) -> Any:
    if not _PYTHON_LITERAL.match(text) or len(text) > _MAX_LITERAL_CHARACTERS:
        return json.loads(text, strict=False)
    # pandas writes a list to CSV in this way, and numpy puts no comma between its objects.
    with warnings.catch_warnings(action="ignore"):  # of an unknown escape, which it would quote
        return ast.literal_eval(text.replace("}\n {", "}, {"))
