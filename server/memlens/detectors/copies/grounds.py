"""The sentence that says why a match is a copy, or why it is only similar."""

from collections.abc import Iterator
from itertools import islice

from memlens.index.search.signs import Signs

# A word that is less rare is in too many projects to be worth a reviewer's notice.
_RARE = 0.7
# No more names or lines are given. Messages and constants never are, since one may be a secret.
MAX_EXAMPLES = 3
# A shorter run is in any two functions that do like things.
_MIN_TOKENS = 25
_NUMBERS = "two", "three", "four", "five", "six", "seven", "eight", "nine"

CITED = "Convention could explain the code alone, but its own comment says that it was copied."
GENERATED = "One tool generated both files, which explains what they share."
_HELPER = "They share helper code that a compiler or a bundler writes into its output."
_TABLE = "They share a table of values, which a standard or an interface could dictate."


def why_copied(signs: Signs, *, has_neighbour: bool = False) -> str:
    shared = list(_shared(signs))
    beside = " Other code in this file is a copy of the same file." if has_neighbour else ""
    if len(shared) > 1:
        return f"They have {', '.join(shared[:-1])}, and {shared[-1]}.{beside}"
    return f"They have {shared[0]}.{beside}"


def why_similar(signs: Signs) -> str:
    if signs.is_helper:
        return _HELPER
    if signs.is_table:
        return _TABLE
    *choices, _ = _shared(signs)
    shared = " and ".join(choices) if choices else "no comment, rare name or message"
    return f"Convention or a required API could explain it. Apart from code, they share {shared}."


def _shared(signs: Signs) -> Iterator[str]:
    """Name what the two have in common. The last item is always the code's order."""
    if signs.comments:
        lines = ", ".join(map(str, islice(signs.comments, MAX_EXAMPLES)))
        where = f"line {lines}" if len(signs.comments) == 1 else f"lines {lines}"
        yield f"{the_same(len(signs.comments), 'comment')} ({where})"
    variables = (name for name, rarity in signs.variables.items() if rarity >= _RARE)
    if names := sorted({*variables, *signs.private_names}, key=lambda name: (-len(name), name)):
        quoted = ", ".join(names[:MAX_EXAMPLES])
        yield f"{the_same(len(names), 'rare name')} ({quoted})"
    for kind, rarities in (("message", signs.messages), ("odd constant", signs.constants)):
        if count := sum(rarity >= _RARE for rarity in rarities.values()):
            yield the_same(count, kind)
    if signs.verbatim_tokens >= max(_MIN_TOKENS, signs.order_tokens / 2):
        yield f"a run of {signs.verbatim_tokens:,} tokens word for word"
    else:
        yield f"{signs.order_tokens:,} tokens of code in the same order"


def the_same(count: int, noun: str) -> str:
    if count == 1:
        return f"the same {noun}"
    number = _NUMBERS[count - 2] if count - 2 < len(_NUMBERS) else f"{count:,}"
    return f"the same {number} {noun}s"
