"""Whether some code is credited already: by a notice in its file, or by a notice file.

A credit gives the licence, and says whose the code is. Years are not compared, since each release
has its own, and a licence may be named as loosely as "BSD-style".
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from memlens.findings.provenance import Provenance, Source
from memlens.licences.copyrights import copyright_notices
from memlens.licences.expressions import choices, families
from memlens.licences.marking import Setting
from memlens.licences.prose import read_prose
from memlens.syntax.comments import comments_in
from memlens.syntax.outline import Outline

Holder = tuple[str, ...]  # the words of a name

# An entry of a notice file gives its licence within this many lines of its first.
_MAX_ENTRY_LINES = 40
_NOT_THE_HOLDER = re.compile(
    r"SPDX-\w+:|<[^>]*>|\S+@\S+|https?://\S+|\(c\)|\b(?:all rights reserved|see the)\b.*"
    r"|\b(?:portions?|copyright(?:ed)?|\d{4}(?:-\d\d)?|present|by|the|inc|llc|ltd|gmbh)\b",
    re.IGNORECASE,
)
# A notice with only these words, as in "the original author or authors", suits any project.
_NO_NAME = {"original", "author", "authors", "or", "and", "contributors", "project", "respective"}
# Licences that people name by a word, which is no other word in these capitals.
_FAMILY = re.compile(
    r"\b(?:MIT|0?BSD|ISC|Apache(?=[- ,]+(?:[Ll]icen|v?\d))|[AL]?GPL|MPL|EPL)(?![A-Z])"
)
_SEPARATOR = re.compile(r"^[ \t]*(?:={20,}|-{20,}|\*{20,}|_{20,})[ \t]*$", re.MULTILINE)
# A line that stands alone, with a rule under it.
_UNDERLINED = re.compile(r"(\A\n?|\n\n|^[-=]{20,}\n)(\w.*)\n[-=]{3,}[ \t]*$", re.MULTILINE)
_ITEM = re.compile(r"[ \t]*(?:[-*+|]|#+|\d{1,3}[.)]) ")  # starts a list's item, a row or a heading
_NO_CREDIT = re.compile(r"\bTO ?DO\b|\b(?:not|no longer) (?:contain|include|bundle)s?\b")
# What stands before and after a word that is meant as a project's name.
_BEFORE_A_NAME = (
    r"""^[-*+|#\s]*(?:\d+[.)] )?|[`"'\[]"""
    r"|\b(?:from|includes|bundles|contains|based on|name:|(?:notices?|licen[cs]e) for) "
    r"|\b(?:copy|portions?|parts?) of "
)
_END_OF_NAME = r"(?![\w-]|\.(?!git\b)\w)"
_AFTER_A_NAME = (
    r"""[ \t]*(?:$|[-\u2013\u2014:,(|`"'\]*]|\.(?!\w)|(?:by|is|under|library|project)\b)"""
)


class _Listing(NamedTuple):
    """One source in a file that `--format notices` wrote."""

    title: str
    holders: list[Holder]
    licence: str
    paths: list[str]


def kept_in(outline: Outline, found: Provenance) -> int | None:
    """Give the line of a comment that has the source's copyright holder and licence."""
    assert outline.language
    if not (holders := _holders_of(found)):
        return None
    for line, text, stated in _notices_in(outline.code, outline.language.name):
        if _share_one(holders, stated) and _gives_licence(text, found):
            return line
    return None


def credited_in(text: str, found: Provenance, path: Path) -> bool:
    """Whether a notice file's text credits some code of the file at `path`."""
    listings, entries = _contents(text)
    if any(_lists(listing, found, path) for listing in listings):
        return True
    return any(_credits(entry, found) for entry in entries)


@lru_cache(maxsize=16)
def _notices_in(code: str, language: str) -> list[tuple[int, str, list[Holder]]]:
    notices = []
    for line, text in comments_in(code, language)[0]:
        if re.search(r"(?i)copyright|\(c\)|©", text):
            # A snippet's tags speak only for the lines that it surrounds.
            text = re.sub(r"(?s)SPDX-Snippet(?!End).*", "", text)
            notices.append((line, text, _holders(copyright_notices(text))))
    return notices


@lru_cache(maxsize=16)
def _contents(text: str) -> tuple[list[_Listing], list[str]]:
    """Take a notice file apart, into what memlens listed and the entries that people wrote."""
    listings, entries = [], list[str]()
    for section in re.split(r"(?m)^={80}$", text):
        head = re.match(r"\s*(.+)\n((?:.+\n)*?)Licence: (.+)\nUsed in: (.*)", section)
        if head is None:
            parts = _SEPARATOR.split(_UNDERLINED.sub(_as_heading, section))
            entries += (entry for part in parts for entry in _entries(part))
        elif not re.search(r"(?m)^TO DO: ", section):
            holders = _holders(head[2].splitlines())
            listings.append(_Listing(head[1], holders, head[3], head[4].split(", ")))
    return listings, entries


def _as_heading(underlined: re.Match[str]) -> str:
    """A rule under a title leads into its entry. One under a licence's name ends it."""
    before, title = underlined.groups()
    return underlined[0] if _FAMILY.search(title) else f"{before}# {title}"


def _entries(text: str) -> Iterator[str]:
    """Give each item or paragraph, with those after it as far as the first that has a licence."""
    parts: list[list[str]] = [[]]
    for line in text.split("\n"):
        if not line.strip() or _ITEM.match(line):
            parts.append([])
        if line.strip():
            parts[-1].append(line)
    parts = [part for part in parts if part]
    for number, part in enumerate(parts):
        lines = list(part)
        for following in parts[number + 1 : number + _MAX_ENTRY_LINES]:
            is_another = _marker(lines[0]) and _marker(following[0]) == _marker(lines[0])
            if is_another or len(lines) > _MAX_ENTRY_LINES or _FAMILY.search("\n".join(lines)):
                break
            lines += "", *following
        yield "\n".join(lines)


def _marker(line: str) -> str:
    """Give what a list's items, or a file's headings, all start with."""
    item = _ITEM.match(line)
    return re.sub(r"\d+|#+", "#", item[0]) if item else ""


def _lists(listing: _Listing, found: Provenance, path: Path) -> bool:
    source, holders = found.source, _holders_of(found)
    if listing.licence != found.licence.expression:
        return False
    if holders and not _share_one(holders, listing.holders):
        return False
    if source.name or source.url:
        names = (spelling.name or spelling.url for spelling in source.spellings)
        return any(f"{listing.title} ".startswith((f"{n} ", f"{n}, row ")) for n in names)
    return bool(holders) or any(path.as_posix().endswith(f"/{used}") for used in listing.paths)


def _credits(entry: str, found: Provenance) -> bool:
    """An entry needs two of the source's name, its holder and its licence, and no other licence."""
    holders, words = _holders_of(found), set(re.findall(r"[^\W_]+", entry.lower()))
    may_have_holder = any(words.issuperset(holder[:2]) for holder in holders)
    has_holder = may_have_holder and _share_one(holders, _holders(copyright_notices(entry)))
    has_name = _names(entry, found.source)
    if not (has_name or has_holder) or _NO_CREDIT.search(entry):
        return False
    # A list may have a line for each source, and nothing to mark its items.
    own = [
        line for line in entry.split("\n") if _FAMILY.search(line) and _names(line, found.source)
    ]
    if own:
        return any(_gives_licence(line, found) for line in own)
    return _gives_licence(entry, found) or (has_name and has_holder and not _families_in(entry))


def _names(entry: str, source: Source) -> bool:
    return any(_names_as_spelled(entry, spelling) for spelling in source.spellings)


def _names_as_spelled(entry: str, source: Source) -> bool:
    """Whether it has the source's address, or its name as a name and not as a common word."""
    addresses = source.purl and re.split(r"[@?](?!.*/)", source.purl)[0], source.url
    if any(a and re.search(re.escape(a.rstrip("/")) + _END_OF_NAME, entry) for a in addresses):
        return True
    if not source.name or source.name.lower() not in entry.lower():
        return False
    name = re.escape(source.name)
    uses = (
        rf"(?:{_BEFORE_A_NAME})(?:the )?{name}(?![\w-])(?:{_AFTER_A_NAME})",
        rf"(?<![\w./-]){name}(?:[ @]v?\d+\.\d| \((?:https?:|pkg:))",
        rf"https?://[^/\s]+(?:/[^/\s]+)?/{name}{_END_OF_NAME}",
    )
    return re.search("|".join(uses), entry, re.IGNORECASE | re.MULTILINE) is not None


def _gives_licence(text: str, found: Provenance) -> bool:
    """Whether it names all the licences of one way to meet the source's expression."""

    def is_given(name: str) -> bool:
        has_id = re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text)
        return has_id is not None or families(name) <= _families_in(text)

    return any(all(map(is_given, way)) for way in choices(found.licence.expression))


def _families_in(text: str) -> set[str]:
    if named := _FAMILY.findall(text):
        return families(" ".join(named))
    prose = read_prose(text, Setting.LICENCE_FILE)
    return families(" ".join(licence.expression for licence in prose.named))


def _holders_of(found: Provenance) -> list[Holder]:
    return _holders((found.licence.copyright or "").split("\n"))


def _holders(notices: Sequence[str]) -> list[Holder]:
    names = (re.findall(r"[^\W_]+", _NOT_THE_HOLDER.sub(" ", n).lower()) for n in notices)
    return [tuple(words) for words in names if not _NO_NAME.issuperset(words)]


def _share_one(holders: Sequence[Holder], others: Sequence[Holder]) -> bool:
    return any(_is_same(holder, other) for holder in holders for other in others)


def _is_same(one: Holder, other: Holder) -> bool:
    """A name of several words may be followed by more, such as "and contributors"."""
    shorter, longer = sorted((one, other), key=len)
    return one == other or (len(shorter) > 1 and longer[: len(shorter)] == shorter)
