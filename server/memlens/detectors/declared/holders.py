"""Copyright holders: finding them in a text, and spelling them so that they can be compared."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from memlens.licences.copyrights import copyright_notices

# A holder's name is cut here. What follows is some other sentence.
_MAX_NAME_CHARACTERS = 80
_OTHER_SIGNS = re.compile(
    r"(?i)ⓒ|\uff08c\uff09|\bcopr\.|版[权權](?:所有)?[:\uff1a]?|著作権|\bcopyright,(?= \d{4})"
    r"|\b(?:portions?|parts)(?: of this \w+)?(?: are)? copyright(?= (?-i:[A-Z]))"
    r"|\bcopyright(?= [\w.-]{1,40} (?:project )?(?:contributors|authors)\b)"
)
# With no year, no address and no company, "(c)" is more often the third item of a list.
_LIST_ITEM = re.compile(r"(?i)\(c\)(?!.*(?:\d{4}|@|\b(?:inc|ltd|corp\w*|gmbh|llc|rights)\b)).*")
# An example of a string, in a manual.
_QUOTED = re.compile(r"""(?im)[:=(] ?["'`][^"'`\n]{0,80}(?:©|&copy;|copyright).*""")
_YEAR_LAST = re.compile(r"(?m)^\(C\) (?=[A-Z][^\n]{3,60}\b(?:19|20)\d\d\b)")
_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,4}")
_NOT_OF_THE_NAME = re.compile(
    r"(?i)SPDX-\w+:|<[^<>]{0,200}>|\(c\)|\([^()]{0,200}\)|https?://\S+|©|&copy;|\S{1,64}@\S+"
    r"|\b(?:portions?|copyright(?:ed)?|by|present|now|current|today|onwards?)\b:?"
    r"|\b\d{4}(?:[-–,/] ?\d{1,4}\b)*"  # noqa: RUF001
)
_AFTER_THE_NAME = re.compile(
    r"(?i)all rights|\b(?:licen[cs]ed?|released|distributed|under|see|use of|this|you can)\b"
    r"|\b(?:MIT|BSD|ISC|A?GPL)\b|;| [-|] |(?<=[a-z]{3})\. "
)
_BETWEEN_NAMES = re.compile(r",|&|/| and | for ")
# These say what kind of holder it is, and not which.
_GROUP_WORDS = {
    *("ab", "affiliates", "ag", "al", "as", "asa", "association", "author", "authors", "bv", "co"),
    *("committers", "community", "company", "consortium", "contributor", "contributors", "corp"),
    *("corporation", "developers", "et", "foundation", "gmbh", "group", "inc", "incorporated"),
    *("individual", "institute", "its", "labs", "laboratory", "limited", "llc", "ltd"),
    *("maintainers", "oy", "original", "other", "others", "project", "pty", "regents", "sa"),
    *("software", "systems", "team", "technologies", "university", "various"),
    *("friends", "kg", "llp", "nv", "pbc", "plc", "pte", "sarl", "sas", "srl"),
    *("college", "hochschule", "hogskolan", "institut", "universidad", "universitat", "universite"),
}
_PROJECT_WORDS = {
    *("authors", "committers", "community", "consortium", "contributors", "developers"),
    *("foundation", "institute", "maintainers", "project", "regents", "team", "university"),
}
_FILLER_WORDS = frozenset(("the", "or", "and", "of", "all", "respective"))
_UNTELLING_WORDS = _GROUP_WORDS | _FILLER_WORDS


@dataclass(frozen=True)
class Holder:
    """Those whom one copyright line names."""

    notice: str
    name: str
    keys: tuple[str, ...]  # one for each name. "The authors" has none.
    emails: tuple[str, ...]
    is_a_person: bool  # as far as a name can show

    @property
    def is_a_project(self) -> bool:
        """Whether it is a project or an institution, which unlike a company signs no patches."""
        return not _PROJECT_WORDS.isdisjoint(plain_words(self.name))


def holders_in(text: str) -> list[Holder]:
    text = _YEAR_LAST.sub("Copyright (c) ", _QUOTED.sub("", text))
    notices = copyright_notices(_OTHER_SIGNS.sub("Copyright (c) ", text))
    return [holder_of(notice) for notice in notices if not _LIST_ITEM.fullmatch(notice)]


@lru_cache(maxsize=4096)
def holder_of(notice: str) -> Holder:
    name = " ".join(_NOT_OF_THE_NAME.sub(" ", notice).split()).lstrip(" ,-–:").removeprefix(". ")  # noqa: RUF001
    name = _AFTER_THE_NAME.split(name, maxsplit=1)[0][:_MAX_NAME_CHARACTERS].strip(" ,.-:()[]")
    name = name.replace(" ,", ",")
    keys = tuple(filter(None, map(key_of, _BETWEEN_NAMES.split(name))))
    # At the end of a name, "B.V." is a kind of company. Elsewhere it is someone's initials.
    last_word = name.rpartition(" ")[2].replace(".", "")
    is_a_person = bool(keys) and _GROUP_WORDS.isdisjoint(plain_words(f"{name} {last_word}"))
    return Holder(notice, name, keys, emails_in(notice), is_a_person)


def emails_in(text: str) -> tuple[str, ...]:
    return tuple(email.lower() for email in _EMAIL.findall(text)) if "@" in text else ()


def plain_words(text: str) -> list[str]:
    """Split into words, in lower case and without accents."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"[^\W_]+", text.casefold())


def key_of(name: str) -> str:
    """Spell a name without its initials, or words such as "Inc." and "authors"."""
    words = (word for word in plain_words(name) if len(word) > 1)
    return " ".join(word for word in words if word not in _UNTELLING_WORDS)
