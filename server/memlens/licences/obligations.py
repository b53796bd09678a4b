"""How strict each licence is, and what it asks for, by LicenseDB's categories."""

from enum import IntEnum

from memlens.licences.catalog import listed
from memlens.licences.expressions import choices, without_exception


class Strictness(IntEnum):
    """From the mildest kind of licence to the strictest."""

    PUBLIC_DOMAIN = 0
    PERMISSIVE = 1
    LIMITED_COPYLEFT = 2
    COPYLEFT = 3
    NETWORK_COPYLEFT = 4
    RESTRICTED = 5  # or unknown, which gives no permission at all


_BY_CATEGORY = {
    "Public Domain": Strictness.PUBLIC_DOMAIN,
    "Permissive": Strictness.PERMISSIVE,
    "Copyleft Limited": Strictness.LIMITED_COPYLEFT,
    "Copyleft": Strictness.COPYLEFT,
}
_KEEP_NOTICE = "keep its copyright notice and licence text with the code"
_OFFER_SOURCE = (
    _KEEP_NOTICE + ", and offer the source of {} under the same licence, if you distribute it"
)
_ASKS = {
    Strictness.PUBLIC_DOMAIN: "do nothing, though credit is customary",
    Strictness.PERMISSIVE: _KEEP_NOTICE,
    Strictness.LIMITED_COPYLEFT: _OFFER_SOURCE.format("that code and your changes to it"),
    Strictness.COPYLEFT: _OFFER_SOURCE.format("the whole work that holds it"),
    Strictness.NETWORK_COPYLEFT: _OFFER_SOURCE.format("the whole work that holds it")
    + " or serve it over a network",
}
_ALSO_ASKS = {
    "Apache-2": ", mark your changes, and pass on its NOTICE file",
    "BSD-4-Clause": ", and credit its authors in advertising",
}


def category(name: str) -> str:
    """Give LicenseDB's category of one licence or exception, or nothing."""
    row = listed().get(name.removesuffix("+"))
    return row.category if row else ""


def strictness(name: str) -> Strictness:
    """Judge one licence. What follows WITH may be a rider that restricts it."""
    licence, _, exception = name.partition(" WITH ")
    if exception and not is_relaxing(exception):
        return Strictness.RESTRICTED
    if licence.startswith("AGPL-"):
        return Strictness.NETWORK_COPYLEFT
    return _BY_CATEGORY.get(category(licence), Strictness.RESTRICTED)


def is_relaxing(exception: str) -> bool:
    return category(exception) in (*_BY_CATEGORY, "Unstated License")


def least_strictness(expression: str) -> Strictness:
    """Judge an expression by the mildest way to meet it."""
    return min(max(map(strictness, choice)) for choice in choices(expression))


def is_permissive(expression: str) -> bool:
    """Whether some choice that it offers is neither copyleft nor restricted."""
    return least_strictness(expression) <= Strictness.PERMISSIVE


def is_stricter(expression: str, earlier: str) -> bool:
    """Whether it asks for more than an earlier licence did. Keeping a notice does not count."""
    return least_strictness(expression) > max(least_strictness(earlier), Strictness.PERMISSIVE)


def obligation(names: list[str]) -> str:
    """Say in a sentence what the strictest of these licences asks for."""
    name = max(names, key=strictness)
    if not category(without_exception(name)) and "LicenseRef" not in name:
        return "Without a clear licence, you need its owner's permission to use it."
    if strictness(name) == Strictness.RESTRICTED:
        return f"{name} limits how the code may be used, so read its terms."
    more = "".join(asked for start, asked in _ALSO_ASKS.items() if name.startswith(start))
    sentence = f"{name} asks you to {_ASKS[strictness(name)]}{more}."
    return f"{sentence} Its exception lifts some of that." if " WITH " in name else sentence
