"""Giving local variables random names, more of them at each level."""

import math
import random
from collections.abc import Iterable, Mapping, Sequence

from memlens.syntax.scopes import Span

LEVELS = 5
# No keyword of any language can be spelt from these.
_CONSONANTS, _VOWELS = "bdgkpvz", "aeiou"


def new_names(names: Iterable[str], avoiding: str, seed: int) -> dict[str, str]:
    """In a seeded order. No new name occurs in `avoiding`, so none can capture another."""
    ordered = sorted(names)
    generator = random.Random(f"{seed} {ordered}")
    generator.shuffle(ordered)
    chosen: dict[str, str] = {}
    for name in ordered:
        word, letters = "", 5
        while word in avoiding or word in chosen.values():
            word = "".join(generator.choice((_CONSONANTS, _VOWELS)[n % 2]) for n in range(letters))
            letters += 1  # so that the search ends, however many names are taken
        chosen[name] = word
    # Compilers and linters read a leading underscore as "unused".
    return {name: "_" * name.startswith("_") + word for name, word in chosen.items()}


def at_level(names: Mapping[str, str], level: int) -> dict[str, str]:
    """The first `level` fifths, rounded up."""
    return dict(list(names.items())[: math.ceil(len(names) * level / LEVELS)])


def renamed(
    text: str, variables: Mapping[str, Sequence[Span]], names: Mapping[str, str], shift: int = 0
) -> str:
    """`text` begins at the offset `shift` of the code in which the variables were found."""
    edits = sorted((span, names[name]) for name in names for span in variables.get(name, ()))
    pieces, done = [], 0
    for (start, end), name in edits:
        if shift <= start and end <= shift + len(text):
            pieces += [text[done : start - shift], name]
            done = end - shift
    return "".join([*pieces, text[done:]])
