"""Whether an identifier is made of English words, counting programmers' words as English."""

import re
from collections.abc import Container, Iterator
from functools import cache
from importlib.resources import files

_LETTERS = re.compile(r"[^\W\d_]+")
_SHORTEST_UNKNOWN = 4  # anything shorter may be an abbreviation


def is_mostly_unknown(identifier: str) -> bool:
    found = [word.lower() for word in words(identifier)]
    unknown = [word for word in found if len(word) >= _SHORTEST_UNKNOWN and not _is_known(word)]
    return bool(unknown) and 2 * len(unknown) >= len(found)


def words(identifier: str) -> Iterator[str]:
    """parseHTTPHeader2 has parse, HTTP and Header."""
    for run in _LETTERS.findall(identifier):
        start = 0
        for place in range(1, len(run)):
            after_lower, before_lower = run[place - 1].islower(), run[place + 1 :][:1].islower()
            if run[place].isupper() and (after_lower or before_lower):
                yield run[start:place]
                start = place
        yield run[start:]


def _is_known(word: str) -> bool:
    english, programming = _dictionaries()
    return word in english or word in programming or word.removesuffix("s") in programming


@cache
def _dictionaries() -> tuple[Container[str], Container[str]]:
    from spellchecker import SpellChecker  # only this mask needs it

    vocabulary = (files(__package__) / "vocabulary.txt").read_text("utf-8")
    return SpellChecker().word_frequency.dictionary, frozenset(vocabulary.split())
