"""What the tokens of all languages have in common, so that a literal has one code in each."""

import re

# A code is a hash of the spelling, with this bit set for a name that a copier is free to change.
NAME = 0x8000
# What a linter's automatic fixes change.
SYNONYMS = {"let": "const", "var": "const", "===": "==", "!==": "!=", "?.": "."}
OPERATORS = r"[=!]==?|[-+*/|&^%<>:]=|=>|->|::|&&|\|\||\+\+|--|<<|\.\.\.?|\?\."

_HOLE = re.compile(r"[$#]?\{[^{}\n]*\}")  # a string's interpolated names
QUOTED = re.compile(r"""(?:u8R|[A-Za-z@$]{0,2})#*(["'`].*)""", re.DOTALL)


def string_value(token: str) -> str:
    """Spell a string without its prefix, quotes, escapes, holes and layout."""
    quoted = QUOTED.fullmatch(token)
    text = _HOLE.sub("", quoted[1] if quoted else token)
    return '"' + " ".join(text.strip("\"'`#").replace("\\", "").split())
