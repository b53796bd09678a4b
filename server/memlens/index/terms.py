"""SPDX expressions as choices between sets of licences, and what each licence asks for."""

from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any

from license_expression import AND, OR, get_license_index

from memlens.index import notices

_MOST_CHOICES = 64
_NOTICE = "keep its copyright notice and licence text with the code"
_SOURCE = "offer the source of {} under the same licence, if you distribute it"
# By LicenseDB's categories, the mildest first.
_ASKS = {
    "Public Domain": "do nothing, though credit is customary",
    "Permissive": _NOTICE,
    "Copyleft Limited": f"{_NOTICE}, and {_SOURCE.format('that code and your changes to it')}",
    "Copyleft": f"{_NOTICE}, and {_SOURCE.format('the whole work that holds it')}",
}
_ALSO = {
    "Apache-2": ", mark your changes, and pass on its NOTICE file",
    "AGPL-": " or serve it over a network",
    "BSD-4-Clause": ", and credit its authors in advertising",
}


def choices(expression: str) -> list[list[str]]:
    """List the ways to meet an expression, each with all the licences that then apply."""

    def expanded(part: Any) -> list[list[str]]:
        if not isinstance(part, AND | OR):
            return [[str(part)]]
        each = [expanded(own) for own in part.args]
        if isinstance(part, OR):
            return [choice for own in each for choice in own]
        joined = ([name for choice in own for name in choice] for own in product(*each))
        return [choice for _, choice in zip(range(_MOST_CHOICES), joined, strict=False)]

    is_spdx = notices.as_spdx(expression) is not None
    return expanded(notices.licensing().parse(expression)) if is_spdx else [[expression]]


def without_exception(name: str) -> str:
    return name.partition(" WITH ")[0]


def strictness(name: str) -> int:
    order = [*_ASKS, category := categories().get(without_exception(name), "")]
    return order.index(category)


def obligation(names: list[str]) -> str:
    """Say in a sentence what the strictest of these licences asks for."""
    name = max(names, key=strictness)
    if without_exception(name) not in categories() and "LicenseRef" not in name:
        return "Without a clear licence, you need its owner's permission to use it."
    if not (asked := _ASKS.get(categories().get(without_exception(name), ""))):
        return f"{name} limits how the code may be used, so read its terms."
    asked += "".join(more for start, more in _ALSO.items() if name.startswith(start))
    return f"{name} asks you to {asked}." + " Its exception lifts some of that." * (" " in name)


def standard_text(name: str) -> str | None:
    """Give a licence or an exception as SPDX publishes it, with no copyright holder filled in."""
    file = files("spdx") / "data" / f"{name.removesuffix('-only').removesuffix('-or-later')}.txt"
    return file.read_text("utf-8") if file.is_file() else None


@cache
def categories() -> dict[str, str]:
    rows = (row for row in get_license_index() if row["spdx_license_key"])
    return {row["spdx_license_key"]: row["category"] for row in rows}
