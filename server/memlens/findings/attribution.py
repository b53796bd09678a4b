"""The SPDX snippet comments that credit a copy's source: writing them, and finding them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memlens.base.wording import visible
from memlens.findings.copies import CONFLICTING, UNKNOWN, Copy
from memlens.syntax.commenting import Insertion, around
from memlens.syntax.outline import Outline

# In two parts, or tools that read these tags would take this file for a snippet.
_BEGIN, _END, _COPYRIGHT, _LICENCE, _COMMENT = (
    f"SPDX-{tag}"
    for tag in (
        *("SnippetBegin", "SnippetEnd", "SnippetCopyrightText:"),
        *("License-Identifier:", "SnippetComment:"),
    )
)


@dataclass(frozen=True)
class Credit:
    """One snippet: its first and last lines, and the comments that head it."""

    lines: tuple[int, int]
    licences: tuple[str, ...]
    words: str

    def covers(self, first: int, last: int) -> bool:
        return self.lines[0] < first and last < self.lines[1]

    def honours(self, copy: Copy) -> bool:
        """It must give the source's licence, and its copyright line or else its name."""
        right = {_words(copy.licence.expression), _words(" AND ".join(copy.ruling.chosen))}
        owner = _words(_holder(copy) or copy.source.name)
        return not right.isdisjoint(self.licences) and f" {owner} " in f" {self.words} "


def credits_in(outline: Outline) -> Iterator[Credit]:
    if _BEGIN not in outline.text or not outline.language:
        return
    marks, lines = (outline.language.comment, "/*", "*"), outline.text.split("\n")
    comments = [line if line.lstrip().startswith(marks) else None for line in lines]
    begun: list[int] = []
    for number, comment in enumerate(comments):
        if comment and _BEGIN in comment:
            begun.append(number)
        elif comment and _END in comment and begun:
            own = [*comments[(first := begun.pop()) : number], None]
            head = [line for line in own[: own.index(None)] if line]
            licences = (_words(line.partition(_LICENCE)[2]) for line in head if _LICENCE in line)
            yield Credit((first + 1, number + 1), tuple(licences), _words(" ".join(head)))


def attribution(outline: Outline, copy: Copy) -> list[Insertion] | str:
    """Give the comments that credit a copy, or say why there can be none."""
    if copy.licence.expression in (UNKNOWN, CONFLICTING):
        return f"its source's licence is {copy.licence.expression}"
    if any(own.covers(*copy.lines) and own.honours(copy) for own in credits_in(outline)):
        return "it is attributed already"
    purl = f" ({copy.source.purl.partition('?')[0]})" if copy.source.purl else ""
    head = [
        _BEGIN,
        f"{_COPYRIGHT} {_holder(copy) or f'The authors of {copy.source.name}'}",
        f"{_LICENCE} {copy.licence.expression}",
        f"{_COMMENT} From {copy.source}{purl}",
    ]
    found = around(outline, *copy.lines, [*map(_harmless, head)], [_END])
    return found or "a comment there would change the program"


def _holder(copy: Copy) -> str:
    return re.sub(r"^SPDX-FileCopyrightText: *", "", copy.licence.copyright or "")


def _harmless(text: str) -> str:
    """A source's words must not join the next line, hide an escape, or end a script."""
    text = re.sub(r"(?i)<(?=/|!|script)", "< ", visible(text).replace("\\", "/"))
    return text.replace("??/", "?").replace("memlens:", "memlens")


def _words(text: str) -> str:
    """A file's encoding may lack the letters beyond ASCII."""
    return " ".join(re.findall(r"[a-z0-9]+", _harmless(text).lower()))
