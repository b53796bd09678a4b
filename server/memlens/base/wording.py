"""Numbers and users' text, as every front end shows them."""

import math
import re
import unicodedata

_NAMED = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}
_HIDDEN = {"Cc", "Cf", "Cs", "Zl", "Zp"}
# GitHub obeys a line of a log that starts with `::`. It, Azure and TeamCity also obey `##[`,
# `##vso[` and `##teamcity[` anywhere in a line. This matches one character of each.
_LOG_COMMAND = re.compile(r"(?m)^[^\S\n]*+:(?=:)|#(?=#(?:vso|teamcity)?\[)")


def visible(text: str) -> str:
    """Spell out control characters, so that code or a path cannot steer the terminal."""
    if text.isprintable():
        return text
    return "".join(
        _NAMED.get(c) or ascii(c)[1:-1] if unicodedata.category(c) in _HIDDEN else c for c in text
    )


def log_safe(output: str, escape: str = "\\u{:04x}") -> str:
    """Escape what a CI service would take for a command. JSON keeps its meaning."""
    return _LOG_COMMAND.sub(lambda found: found[0][:-1] + escape.format(ord(found[0][-1])), output)


def percent(log_prob: float) -> str:
    value = 100 * math.exp(log_prob)
    if value < 0.01:
        return "<0.01%"
    return ">99.9%" if value > 99.9 else f"{value:.{2 if value < 1 else 1}f}%"


def heat_level(advantage: float) -> int:
    """From 1 to 4 where the target is 1.5, 3, 10 or 50 times as sure as its references, else 0."""
    return sum(advantage >= math.log(factor) for factor in (1.5, 3, 10, 50))


def place(path: str, cell: int | None, line: int | None) -> str:
    """The form that `memlens explain` takes."""
    if path.lstrip().startswith("::"):  # see log_safe; this way it is still a path
        path = f"./{path}"
    return path + (f":cell{cell}" if cell else "") + (f":{line}" if line else "")


def rarity(p_value: float, kind: str = "function") -> str:
    if p_value > 0.2:
        return f"about {p_value:.0%} of unseen {kind}s score this high"
    return f"about 1 in {one_in(p_value)} unseen {kind}s scores this high"


def one_in(p_value: float) -> str:
    """Format 1/p to two significant figures, which is all that a calibration supports."""
    return f"{round(float(f'{1 / p_value:.2g}')):,}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
