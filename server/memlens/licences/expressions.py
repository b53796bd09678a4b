"""SPDX licence expressions: spelling them, joining them, and taking them apart."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice, product
from typing import Any, Literal

from license_expression import AND, OR, ExpressionError, Licensing

from memlens.licences.catalog import listed, spdx_id
from memlens.licences.licence import CONFLICTING, UNKNOWN

# Past this many ways to meet an expression, the others are not considered.
_MAX_CHOICES = 64
_MAX_CHARACTERS = 4_000
_CUSTOM_ID = re.compile(r"(?:DocumentRef-[\w.-]+:)?(?:License|Addition)Ref-[\w.-]+")
_SAME_FAMILY = {"0BSD": "BSD", "PSF": "PYTHON", "X11": "MIT"}
_VERSION_AND_VARIANT = re.compile(r"-(only|or-later)$|\+$")


@lru_cache(maxsize=1024)
def as_spdx(written: str) -> str | None:
    """Spell a valid SPDX expression in the standard way. Anything else gives None."""
    parsed = _parsed(written)
    if parsed is None:
        return None
    parts = re.split(r"([\s()]+)", str(parsed))
    spelled = [part if _is_syntax(part) else _standard_id(part) for part in parts]
    return None if None in spelled else "".join(filter(None, spelled))


def _is_syntax(part: str) -> bool:
    return part.strip("() ") in ("", "AND", "OR", "WITH")


def _standard_id(written: str) -> str | None:
    if name := spdx_id(written):
        # A deprecated id such as eCos-2.0 stands for a licence with an exception.
        replacement = listed()[name].replacement
        is_split = replacement.count(" ") == 2 and is_exception(replacement.split()[-1])
        return replacement if is_split else name
    if _CUSTOM_ID.fullmatch(written):
        return written
    if written.endswith("+") and (name := spdx_id(written[:-1])):
        return spdx_id(name.removesuffix("-only") + "+") or f"{name}+"
    return None


@lru_cache(maxsize=1024)
def _parsed(expression: str) -> Any:
    if len(expression) > _MAX_CHARACTERS:
        return None
    try:
        return Licensing().parse(expression, simple=True)
    except (ExpressionError, IndexError, RecursionError, AssertionError):
        return None


def joined(operator: Literal["AND", "OR"], expressions: Iterable[str]) -> str:
    """Join expressions, each part once. Terms that have no name leave the whole without one."""
    parts: list[str] = []
    for expression in expressions:
        if expression in (UNKNOWN, CONFLICTING):
            return expression
        parsed = _parsed(expression)
        is_same_operator = isinstance(parsed, AND if operator == "AND" else OR)
        parts += map(str, parsed.args) if is_same_operator else [expression]
    parts = list(dict.fromkeys(parts))
    if len(parts) == 1:
        return parts[0]
    bracketed = (f"({part})" if isinstance(_parsed(part), AND | OR) else part for part in parts)
    return f" {operator} ".join(bracketed)


def choices(expression: str) -> list[list[str]]:
    """List the ways to meet an expression, each with all the licences that then apply."""

    def expanded(part: Any) -> list[list[str]]:
        if not isinstance(part, AND | OR):
            return [[str(part)]]
        operands = [expanded(operand) for operand in part.args]
        if isinstance(part, OR):
            return [choice for operand in operands for choice in operand]
        combinations = islice(product(*operands), _MAX_CHOICES)
        return [[name for choice in chosen for name in choice] for chosen in combinations]

    parsed = _parsed(expression)
    return [[expression]] if parsed is None else expanded(parsed)


def licences_in(expression: str) -> list[str]:
    """List an expression's licences, without their exceptions."""
    names = re.findall(r"[^\s()]+", re.sub(r" WITH [^\s()]+", "", expression))
    return [name for name in dict.fromkeys(names) if name not in ("AND", "OR")]


def without_exception(name: str) -> str:
    return name.partition(" WITH ")[0]


def without_variant(name: str) -> str:
    """Give GPL-2.0 for GPL-2.0-only, and for GPL-2.0-or-later with any exception."""
    return _VERSION_AND_VARIANT.sub("", without_exception(name))


def families(expression: str) -> set[str]:
    """List an expression's licences without their versions, such as GPL, BSD and Apache."""
    names = (name.removeprefix("LicenseRef-scancode-") for name in licences_in(expression))
    stems = (name.partition("-")[0].upper() for name in names)
    return {_SAME_FAMILY.get(stem, stem) for stem in stems}


def is_exception(name: str) -> bool:
    return name in listed() and listed()[name].is_exception
