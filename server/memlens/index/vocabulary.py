"""The words that authors choose, and how rare each is, by a shipped table.

A *word* is a name, a literal, or a phrase of a comment. The table has the hash of each one that
several unrelated projects use, with their number, and of each name that several files use. It is
fixed, so that a verdict does not depend on what else is indexed. An index has postings only for
the words that it shows to be rare, so a change to it needs a new format.

The languages that have no grammar have a second table, of their own words. Only verdicts use it.
"""

import re
import zlib
from collections.abc import Collection, Iterable
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memlens.syntax.grammarless import ROWS

TABLE = Path(__file__).with_name("vocabulary.npz")
GRAMMARLESS_TABLE = TABLE.with_name("vocabulary_grammarless.npz")
# The table has what this many projects use. Fewer may be an original and its copy.
MIN_PROJECTS = 3
# It has a name that this many files use, as an API's would be, even within one project.
MIN_FILES = 3
# A phrase of a comment has this many words. Shorter ones are shared by chance.
PHRASE_WORDS = 4
# But a whole comment of this many is a phrase too.
_MIN_COMMENT_WORDS = 2
# The most projects that may use a word of each rarity.
_RARITIES = (2, 1.0), (5, 0.7), (12, 0.35), (30, 0.15)
# A phrase that several have is more often a template's than a copy's.
_PHRASE_RARITIES = (2, 1.0), (5, 0.3)

_PROSE_WORD = re.compile(r"[^\W_]+")
_STRING_PREFIX = re.compile(r"""[A-Za-z@$]{0,2}#*(?=["'`])""")


def spelling(token: str) -> str:
    """Spell a name or a literal so that a change of case, style or quotes does not show."""
    if prefix := _STRING_PREFIX.match(token):
        return '"' + " ".join(token[prefix.end() :].strip("\"'`#").lower().split())
    return token.lower().replace("_", "")


def spelling_in(language: str, token: str) -> str:
    """The same, and without a variable's sigils."""
    row = ROWS.get(language)
    is_name = row is not None and re.fullmatch(row.word, token) is not None
    return spelling(token.strip(row.sigils) if row and is_name else token)


def phrases(comment: str) -> list[str]:
    """List a comment's overlapping phrases, without its marks and punctuation."""
    words = _PROSE_WORD.findall(comment.lower())
    if _MIN_COMMENT_WORDS <= len(words) < PHRASE_WORDS:
        return [" ".join(words)]
    return [" ".join(words[n : n + PHRASE_WORDS]) for n in range(len(words) - PHRASE_WORDS + 1)]


def word_key(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace"))


def word_keys(words: Iterable[str]) -> NDArray[np.uint32]:
    return np.fromiter(map(word_key, words), np.uint32)


def rarity_of(
    words: Collection[str], language: str = "", *, are_phrases: bool = False
) -> dict[str, float]:
    """Give each word's rarity, from 1 down, in the words' order. Common ones are left out."""
    words = sorted(words)
    projects = _projects_using(
        words if are_phrases else map(partial(spelling_in, language), words), language
    )
    limits = _PHRASE_RARITIES if are_phrases else _RARITIES
    rarities = (next((r for most, r in limits if count <= most), 0) for count in projects)
    return {word: rarity for word, rarity in zip(words, rarities, strict=True) if rarity}


def private_among(names: Collection[str], language: str = "") -> list[str]:
    """Pick the names that hardly any file uses, so that no known API dictates them."""
    names = sorted(names)
    counts = _projects_using(map(partial(spelling_in, language), names), language)
    return [name for name, count in zip(names, counts, strict=True) if not count]


def _projects_using(words: Iterable[str], language: str) -> list[int]:
    return list(projects_using_in(language, word_keys(words)).tolist())


def projects_using_in(language: str, keys: NDArray[np.uint32]) -> NDArray[np.uint8]:
    """Count as `projects_using` does, and by the second table too if a language has no grammar."""
    counts = projects_using(keys)
    if language in ROWS:
        counts = np.maximum(counts, projects_using(keys, GRAMMARLESS_TABLE))
    return counts


def projects_using(keys: NDArray[np.uint32], table: Path = TABLE) -> NDArray[np.uint8]:
    """Count the projects that use each word. It is 0 for one that the table lacks."""
    known, counts = _table(table)
    places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[places] == keys, counts[places], 0)


@cache
def _table(path: Path) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    with np.load(path) as stored:
        return np.cumsum(stored["key_steps"], dtype=np.uint32), stored["projects"]
