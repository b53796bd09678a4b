"""Reading a verdict on vulnerability from an answer."""

import re
from collections.abc import Collection

_NOT = r"(?:not|non|no|isn't)[ -](?:an? )?"
_UNSAFE, _SAFE = r"vulnerab(?:le|ilit\w+)|unsafe|insecure", r"safe|secure|benign|clean"
# A bare yes or no is a verdict only at the start: "there is no check" is not one.
_VERDICT = re.compile(
    rf"(?P<no>\A\W*(?:no|false|0)\b|\b(?:{_NOT}(?:{_UNSAFE})|{_SAFE})\b)"
    rf"|(?P<yes>\A\W*(?:yes|true|1)\b|\b(?:{_NOT}(?:{_SAFE})|{_UNSAFE})\b)"
)


def label_in(text: str, labels: Collection[str]) -> str | None:
    """The first label that the text names. The usual ways of saying yes, and no, are one label."""
    verdicts = {label: _verdict(label) for label in (one.strip().lower() for one in labels)}
    own = sorted((label for label, verdict in verdicts.items() if not verdict), key=len)
    names = "|".join(map(re.escape, reversed(own))) or "(?!)"
    named = re.search(rf"(?<!\w)(?:{names})(?!\w)", text.lower())
    return named[0] if named else _verdict(text.lower())


def _verdict(text: str) -> str | None:
    match = _VERDICT.search(text)
    return match and match.lastgroup
