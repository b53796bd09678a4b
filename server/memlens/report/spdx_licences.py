"""Licence expressions as SPDX 2.3 takes them.

An id must be on SPDX's list, or be a `LicenseRef-` whose text is in the same document. An
exception must be on the list, and follow a licence. Any other term gets a reference of its own.
"""

import re
from functools import cache

from license_expression import get_license_index

from memlens.licences.catalog import standard_text
from memlens.licences.expressions import is_exception
from memlens.licences.licence import Licence

NO_ASSERTION = "NOASSERTION"
_TERM = re.compile(r"(?<![^\s(])(?!(?:AND|OR) )[^\s()]+(?: WITH [^\s()]+)?")
_REFERENCE = re.compile(r"LicenseRef-[A-Za-z0-9.-]+")


class References:
    """One document's licences that are not on SPDX's list."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, str], str] = {}  # by the term and its text

    def expression(self, licence: Licence) -> str:
        if not licence.is_named:
            return NO_ASSERTION
        return _TERM.sub(lambda term: self._spelled(term[0], licence), licence.expression)

    @property
    def definitions(self) -> list[dict[str, str]]:
        return [
            {"licenseId": reference, "name": term, "extractedText": text}
            for (term, text), reference in self._ids.items()
        ]

    def _spelled(self, term: str, licence: Licence) -> str:
        if _is_standard(term):
            return term
        key = term, _text_of(term, licence)
        if key not in self._ids:
            # Two sources may each mean their own terms by one name.
            taken = {reference.lower() for reference in self._ids.values()}
            reference, number = _reference_for(term), 1
            while reference.lower() in taken:
                number += 1
                reference = f"{_reference_for(term)}-{number}"
            self._ids[key] = reference
        return self._ids[key]


@cache
def _known_ids() -> dict[str, bool]:
    """Give the ids that SPDX's validator knows, each with whether it is an exception.

    Our catalog has newer ones too, for which that would refuse the whole document.
    """
    rows = (row for row in get_license_index() if not row.get("is_deprecated"))
    return {row.get("spdx_license_key"): bool(row.get("is_exception")) for row in rows}


def _is_standard(term: str) -> bool:
    name, _, exception = term.partition(" WITH ")
    if "LicenseRef-" in term or _known_ids().get(name) is not False:
        return False
    return not exception or _known_ids().get(exception, False)


def _reference_for(term: str) -> str:
    if _REFERENCE.fullmatch(term) and not (is_exception(term) or _known_ids().get(term)):
        return term
    words = term.replace("+", "-or-later").replace("LicenseRef-", "")
    return "LicenseRef-memlens-" + re.sub(r"[^A-Za-z0-9.]+", "-", words)


def _text_of(term: str, licence: Licence) -> str:
    """Give the standard texts, and for a name that has none, what the source itself says."""
    names = term.split(" WITH ")
    texts = [text for text in map(standard_text, names) if text]
    if len(texts) < len(names):
        stated = [text.strip("\n") for _, text in licence.texts() if text.strip()]
        texts += stated or [f"The text of {term} was not found."]
    return "\n\n".join(dict.fromkeys(texts))
