"""Ranges of versions, each in its own package manager's notation."""

import re
from collections.abc import Iterable

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version
from semantic_version import NpmSpec
from semantic_version import Version as SemanticVersion

TYPES_WITH_RANGES = ("pypi", "npm", "cargo", "nuget")
_NUGET_INTERVAL = re.compile(r"([\[(])\s*([\d.]*)\s*,\s*([\d.]*)\s*([\])])")
_NUGET_FLOATING = re.compile(r"((?:\d+\.)*)\*")


def is_range(kind: str, wanted: str) -> bool:
    """Whether `chosen` can read it."""
    try:
        chosen(kind, wanted, [])
    except (ValueError, AttributeError):  # semantic_version raises either
        return False
    return kind in TYPES_WITH_RANGES


def chosen(kind: str, wanted: str, versions: Iterable[str]) -> str | None:
    """Give the version that the package manager would take. Raise ValueError for no range."""
    if kind == "pypi":
        parsed = _parsed(versions)
        allowed = (v for part in wanted.split("||") for v in SpecifierSet(part).filter(parsed))
        best = max(allowed, default=None)
        return parsed[best] if best else None
    if kind == "nuget":
        return _nuget(wanted, {v: text for v, text in _parsed(versions).items() if "-" not in text})
    spec = NpmSpec(_cargo_as_npm(wanted) if kind == "cargo" else _tidied(wanted))
    semantic = {}
    for text in versions:
        try:
            semantic[SemanticVersion(text)] = text
        except ValueError:
            continue
    return semantic.get(spec.select(semantic))


def _parsed(versions: Iterable[str]) -> dict[Version, str]:
    parsed = {}
    for text in versions:
        try:
            parsed[Version(text)] = text
        except InvalidVersion:
            continue
    return parsed


def _tidied(wanted: str) -> str:
    """npm allows space after an operator, and `~>`. The library allows neither."""
    return re.sub(r"([<>=~^]) v?", r"\1", " ".join(wanted.replace("~>", "~").split()))


def _cargo_as_npm(wanted: str) -> str:
    """To Cargo, a bare version is a caret range."""
    parts = (part.replace(" ", "") for part in wanted.split(","))
    return " ".join(f"^{p}" if p[:1].isdigit() and "*" not in p else p for p in parts)


def _nuget(wanted: str, stable: dict[Version, str]) -> str | None:
    """A floating version takes the highest, and an interval the lowest."""
    if floating := _NUGET_FLOATING.fullmatch(wanted):
        specifiers = SpecifierSet(f"=={wanted}" if floating[1] else "")
        best = max(specifiers.filter(stable), default=None)
    elif interval := _NUGET_INTERVAL.fullmatch(wanted):
        opening, low, high, closing = interval.groups()
        bounds = [(">=" if opening == "[" else ">", low), ("<=" if closing == "]" else "<", high)]
        specifiers = SpecifierSet(",".join(sign + bound for sign, bound in bounds if bound))
        best = min(specifiers.filter(stable), default=None)
    else:
        raise ValueError(wanted)
    return stable[best] if best else None
