"""Reading a field that should name a licence, as a tag or a package's metadata has."""

import re

from memlens.licences.expressions import as_spdx, families, joined
from memlens.licences.licence import UNKNOWN
from memlens.licences.marking import Setting
from memlens.licences.prose import read_prose
from memlens.licences.words import words_of

PROPRIETARY = "LicenseRef-scancode-proprietary-license"
# Words that may stand around a licence's name without changing it.
_FILLER = {"license", "licensed", "licenses", "under", "software", "osi", "approved", "gnu", "or"}
_SAYS_NOTHING = re.compile(r"(?i)unknown|noassertion|none|n/?a|osi approved|dual licen[cs]e|")


def tag_value(written: str) -> str | None:
    """Read an SPDX expression, or a name that is a known licence's and nothing more."""
    if expression := as_spdx(written):
        return expression
    text = f"License: {written}"
    prose = read_prose(text, Setting.LICENCE_FILE)
    left_over = (
        word.spelling
        for word in words_of(text)
        if not any(start <= word.start < end for start, end in prose.rule_spans)
    )
    is_explained = prose.expression != UNKNOWN and _FILLER.issuperset(left_over)
    return prose.expression if is_explained else None


def metadata_value(written: str) -> tuple[str | None, bool]:
    """Read a manifest's field. Also say whether it is vague, as "BSD" is.

    Several licences on lines of their own may all apply.
    """
    written = written.strip()
    if written == "UNLICENSED" or written.lower() == "proprietary":  # npm's word, and Composer's
        return PROPRIETARY, False
    lines = [line for line in written.split("\n") if not _SAYS_NOTHING.fullmatch(line.strip())]
    if not lines:
        return None, False
    exact = [name for line in lines if (name := as_spdx(line))]
    others = [line for line in lines if not as_spdx(line)]
    if sorted(exact) == ["BSD-2-Clause", "Ruby"] and not others:
        return joined("OR", exact), False  # the choice that Ruby's own licence offers
    if not others:
        return joined("AND", exact), False
    is_a_text = len(others) > 4
    text = "\n".join(others) if is_a_text else "\n\n".join(f"License: {line}" for line in others)
    prose = read_prose(text, Setting.LICENCE_FILE)
    if prose.expression is None:
        return (joined("AND", exact), False) if exact else (None, False)
    if exact and families(prose.expression) <= families(joined("AND", exact)):
        return joined("AND", exact), False
    return joined("AND", [*exact, prose.expression]), prose.is_vague
