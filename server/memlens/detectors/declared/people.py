"""Lists of people, in which a holder is found however the name is spelled."""

import re

from memlens.detectors.declared.holders import Holder, emails_in, holder_of

# A longer line is no name.
_MAX_LINE_CHARACTERS = 200


class People:
    """Names and addresses, as lists of authors give them."""

    def __init__(self, text: str) -> None:
        self._emails = set(emails_in(text))
        # Brackets and quotation marks may part two names, or hold a nickname within one.
        pieces = {*text.split("\n"), *re.split(r"[\n\"'<>\[\]()]", text)}
        holders = (holder_of(piece[:_MAX_LINE_CHARACTERS]) for piece in pieces)
        self._spellings = {spelling for holder in holders for spelling in _spellings(holder)}

    def has(self, holder: Holder) -> bool:
        has_its_name = not self._spellings.isdisjoint(_spellings(holder))
        return has_its_name or not self._emails.isdisjoint(holder.emails)


def _spellings(holder: Holder) -> set[str]:
    """Spell each name as one word, with and without a middle name, and in either order."""
    spellings: set[str] = set()
    for words in map(str.split, holder.keys):
        spellings.add("".join(words))
        if holder.is_a_person and len(words) in (2, 3):
            spellings |= {words[0] + words[-1], words[-1] + words[0]}
    return spellings
