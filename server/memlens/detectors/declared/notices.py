"""The legal part of a comment: its copyright holders, its licence, and its revision mark."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from memlens.detectors.declared.cues import COPYRIGHT_SIGNS, LICENCE_WORDS, has_any
from memlens.detectors.declared.holders import Holder, holders_in
from memlens.licences.licence import CONFLICTING, UNKNOWN

# A longer notice is read this far, and its tags wherever they are. The GPL has 35,000 characters.
_MAX_CHARACTERS = 40_000
# Of more tags in one notice, the others are not read.
_MAX_TAGS = 20
TAG = re.compile(r"(?im)^\W{0,8}SPDX[- ]Licen[cs]e[- ]Identifier ?:.*")
# Words that only legal text has. "Permission" alone is as often a file's.
_LEGAL = re.compile(
    r"(?i)licen[cs]|lizenz|permission (?:is|to)|redistribut|warrant(?:y|ies)|public.domain|GPL"
    r"|commercial|proprietary|confidential|creativecommons|CC.BY"
)
_GRANT = re.compile(
    r"(?i)(?:^|\. |\b(?:this|following) (?:\w+ ){1,3})"
    r"(?:licen[cs]ed|released|distributed|used) under"
    r"|^licen[cs]e:|@licen[cs]e|permission is hereby|permission to use|redistribution and use"
    r"|(?:^|\bis )(?-i:[A-Z]{3})\S{0,12}[ -]licen[cs]ed\b|is free software|subject to the terms of"
)
# Lines that differ from file to file in a project's header.
_PARTICULAR = re.compile(r"(?i)(?:[@\\](?:file|author|brief|date|since)|(?:file|authors?|date):)")
# As CVS writes it: the project's own keyword, the file and its revision.
_REVISION_MARK = re.compile(r"\$(?!Id|Header|Source|RCSfile)([A-Z]\w{2,20}): [\w./-]+,v [\d.]+")
_DEDICATION = re.compile(r"(?i)\S*(?:public-?domain|CC0|CC-PD|Unlicense)\S*")
# On a line of their own, these words are a grant. Within a sentence, they may only mention it.
_BARE_DEDICATION = re.compile(r"(?im)(?<!\bthe\n)(?<!\bnot\n)^(?:100% )?public domain\.?$")


@dataclass(frozen=True)
class Terms:
    """What a notice says of the licence."""

    expression: str
    where: str  # says what is wrong with terms that have no name
    is_granted: bool  # or else it is only mentioned
    is_vague: bool  # as "BSD-style" is
    is_restrictive: bool  # it has no name, and forbids something or cannot be made out

    @property
    def is_named(self) -> bool:
        return self.expression not in (UNKNOWN, CONFLICTING)

    @property
    def is_a_dedication(self) -> bool:
        """Whether it only gives the code to the public domain."""
        return all(map(_DEDICATION.fullmatch, re.split(" AND | OR ", self.expression)))


@dataclass(frozen=True)
class Notice:
    """A comment's text, read as a notice."""

    text: str

    @cached_property
    def holders(self) -> list[Holder]:
        if not has_any(self.text, COPYRIGHT_SIGNS):
            return []
        return holders_in(self.text[:_MAX_CHARACTERS])

    @cached_property
    def revision_mark(self) -> re.Match[str] | None:
        return _REVISION_MARK.search(self.text)

    @cached_property
    def wording(self) -> str:
        """Its words on the licence. They are the same in each file that has a project's header."""
        if not has_any(self.text, LICENCE_WORDS):
            return ""
        lines = self.text[:_MAX_CHARACTERS].split("\n")
        legal = [number for number, line in enumerate(lines) if _LEGAL.search(line)]
        kept: list[str] = []
        if legal:
            start = legal[0]
            # Its sentence may begin on the line above.
            if start and lines[start][:1].islower():
                start -= 1
            end = next((n for n in range(legal[-1], len(lines)) if not lines[n]), len(lines))
            kept = [line for line in lines[start:end] if not _is_particular(line)]
        tags = [tag for tag in dict.fromkeys(TAG.findall(self.text)) if tag not in kept]
        return "\n".join([*kept, *tags[:_MAX_TAGS]])

    @property
    def grants(self) -> bool:
        """Whether it has the words with which code is put under a licence."""
        return bool(_GRANT.search(" ".join(self.wording.split())))

    @cached_property
    def terms(self) -> Terms | None:
        wording = self.wording
        if wording and _BARE_DEDICATION.search(self.text):
            wording = _BARE_DEDICATION.sub("This code is in the public domain.", wording)
        return terms_in(wording, bool(self.holders)) if wording else None


@lru_cache(maxsize=1024)
def notice_in(text: str) -> Notice:
    """A header is the same in many files, and is read once."""
    return Notice(text)


def _is_particular(line: str) -> bool:
    is_about_a_holder = line.lower().startswith((*COPYRIGHT_SIGNS, "spdx-filecopyright"))
    has_a_year = re.search(r"\d{4}", line)
    is_particular = (is_about_a_holder and has_a_year) or _PARTICULAR.match(line)
    return bool(is_particular) and not _LEGAL.search(line)


@lru_cache(maxsize=1024)
def terms_in(wording: str, has_a_holder: bool) -> Terms | None:
    from memlens.licences.in_file import read_comment  # slow to import

    # Beside a copyright line, words are more surely legal ones.
    passage = read_comment(f"Copyright.\n{wording}" if has_a_holder else wording)
    statement, prose = passage.statement, passage.prose
    if statement is None:
        return None
    is_restrictive = not statement.is_named and (
        prose.is_restricted or passage.is_tagged or statement.expression == CONFLICTING
    )
    is_granted = bool(TAG.search(wording)) or prose.is_granted
    is_vague = prose.is_vague and not passage.is_tagged
    return Terms(statement.expression, statement.where, is_granted, is_vague, is_restrictive)
