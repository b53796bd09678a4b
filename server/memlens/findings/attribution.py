"""The SPDX snippet comments that credit a copy's source: writing them, and finding them."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from memlens.findings.copies import Copy
from memlens.findings.provenance import Source
from memlens.licences.expressions import as_spdx, families, joined, licences_in
from memlens.licences.obligations import is_stricter
from memlens.syntax.comment_text import fitted, inert
from memlens.syntax.commenting import Enclosure, Insertion, around
from memlens.syntax.outline import Outline

# Each is in two parts, or tools that read these tags would take this file for a snippet.
_SPDX = "SPDX-"
_BEGIN = f"{_SPDX}SnippetBegin"
_END = f"{_SPDX}SnippetEnd"
_COPYRIGHT = f"{_SPDX}SnippetCopyrightText:"
_LICENCE = f"{_SPDX}License-Identifier:"
_COMMENT = f"{_SPDX}SnippetComment:"
_COPYRIGHT_TAG = re.compile(rf"^{_SPDX}(?:File|Snippet)CopyrightText: *", re.IGNORECASE)
# Other permissive licences are mostly variants of these, and are often called by their names.
_COMMON_FAMILIES = {"APACHE", "BSD", "ISC", "MIT"}
_NO_HOLDER = re.compile(r"(?:copyright|\d+|the| )*")


@dataclass(frozen=True)
class Credit:
    """One snippet: its first and last lines, and what the comments that head it say."""

    lines: tuple[int, int]
    licences: tuple[str, ...]  # as they are written
    copyrights: tuple[str, ...]  # the words of each copyright tag
    words: str  # of the whole head

    def covers(self, first: int, last: int) -> bool:
        return self.lines[0] < first and last < self.lines[1]

    def honours(self, copy: Copy) -> bool:
        """Whether it gives the source's licence, and says whose the code is."""
        if self._gives_licence(copy) and self._gives_holder(copy):
            return True
        return any(self._was_written_for(other, copy) for other in copy.others)

    def _was_written_for(self, other: Source, copy: Copy) -> bool:
        """Whether `attribute` wrote it while another holder of the code was named first."""
        if not (self.licences and any(self.copyrights)):
            return False
        names_other = self._is_from(_names(other) - _names(copy.source))
        return names_other and not is_stricter(copy.licence.expression, self._stated)

    def _is_from(self, names: set[str]) -> bool:
        """Whether it gives one of these names in the words that `attribute` writes."""
        return any(self._says(_words(f"{_COMMENT} From {name}")) for name in names)

    @property
    def _stated(self) -> str:
        return joined("AND", (as_spdx(written) or written for written in self.licences))

    def _gives_licence(self, copy: Copy) -> bool:
        stated = self._stated
        right = copy.licence.expression, joined("AND", copy.ruling.chosen)
        if any(set(licences_in(stated)) == set(licences_in(expression)) for expression in right):
            return True
        # `attribute` wrote the licence as it was read then. A closer reading does not undo that.
        licence = copy.licence
        if not self._is_from(_names(copy.source)) or is_stricter(licence.expression, stated):
            return False
        in_source = families(" ".join([licence.expression, *licence.nearby]))
        is_a_variant = families(licence.expression).isdisjoint(_COMMON_FAMILIES)
        return is_a_variant or not in_source.isdisjoint(families(stated))

    def _gives_holder(self, copy: Copy) -> bool:
        """It must have one of the source's notices, or the start of one, or credit its authors."""
        notices = [*map(_words, _notices(copy))]
        names_source = any(self._says(_words(name)) for name in _names(copy.source))
        if not notices:
            return names_source
        authors = {_words(_authors(name)) for name in _names(copy.source)}
        if any(map(self._says, notices)) or not authors.isdisjoint(self.copyrights):
            return True
        for stated in filter(None, self.copyrights):
            is_part = any(_is_start_of(stated, notice) for notice in notices)
            if is_part and (names_source or not _NO_HOLDER.fullmatch(stated)):
                return True
        return False

    def _says(self, words: str) -> bool:
        return f" {words} " in f" {self.words} "


def copyright_lines(notices: str) -> list[str]:
    """Give each notice, without any SPDX tag before it."""
    lines = (_COPYRIGHT_TAG.sub("", line.strip()) for line in notices.split("\n"))
    return [line for line in lines if line]


def credits_in(outline: Outline) -> Iterator[Credit]:
    """Find the snippets in a text. They may be nested."""
    if _BEGIN not in outline.text or not outline.language:
        return
    marks, lines = (outline.language.comment, "/*", "*"), outline.text.split("\n")

    def is_comment(line: str) -> bool:
        return line.lstrip().startswith(marks)

    begun: list[int] = []
    for number, line in enumerate(lines):
        if _BEGIN in line and is_comment(line):
            begun.append(number)
        elif _END in line and is_comment(line) and begun:
            first = begun.pop()
            head = [*takewhile(is_comment, lines[first:number])]
            copyrights = tuple(map(_words, _values(_COPYRIGHT, head)))
            words = " ".join(map(_words, head))
            yield Credit((first + 1, number + 1), _values(_LICENCE, head), copyrights, words)


def attribution(outline: Outline, copy: Copy) -> list[Insertion] | str:
    """Give the comments that credit a copy, or say why there can be none."""
    return attributions(outline, [copy])[0]


def attributions(outline: Outline, copies: Sequence[Copy]) -> list[list[Insertion] | str]:
    """Give the attribution of each of a text's copies. They must be sorted by line."""
    credits = [*credits_in(outline)]
    obstacles = [_obstacle(copy, credits) for copy in copies]
    wanted = [copy for copy, obstacle in zip(copies, obstacles, strict=True) if not obstacle]
    enclosures = [Enclosure(*copy.lines, _head(outline, copy), [_END]) for copy in wanted]
    places = iter(around(outline, enclosures))
    results: list[list[Insertion] | str] = []
    for obstacle in obstacles:
        if obstacle:
            results.append(obstacle)
        elif placed := next(places):
            results.append([*placed])
        else:
            results.append("a comment there would change the program")
    return results


def _obstacle(copy: Copy, credits: Sequence[Credit]) -> str | None:
    expression = copy.licence.expression
    if not copy.licence.is_named:
        return f"its source's licence is {expression}"
    if inert(expression) != expression:
        return "its licence's name would be taken for a directive in a comment"
    if any(credit.covers(*copy.lines) and credit.honours(copy) for credit in credits):
        return "it is attributed already"
    return None


def _head(outline: Outline, copy: Copy) -> list[str]:
    address = copy.source.purl.partition("?")[0] if copy.source.purl else copy.source.url
    tags = [
        *((_COPYRIGHT, notice) for notice in _notices(copy) or [_authors(copy.source.name)]),
        (_LICENCE, copy.licence.expression),
        (_COMMENT, f"From {copy.source} ({address})" if address else f"From {copy.source}"),
    ]
    return [_BEGIN, *(f"{tag} {fitted(value, outline)}" for tag, value in tags)]


def _notices(copy: Copy) -> list[str]:
    return copyright_lines(copy.licence.copyright or "")


def _authors(name: str) -> str:
    return f"The authors of {name}"


def _names(source: Source) -> set[str]:
    return {spelling.name for spelling in source.spellings}


def _values(tag: str, comments: Sequence[str]) -> tuple[str, ...]:
    values = (comment.partition(tag)[2] for comment in comments if tag in comment)
    return tuple(value.strip().removesuffix("*/").rstrip() for value in values)


def _is_start_of(stated: str, notice: str) -> bool:
    """A credit may leave out what comes before the word "copyright" or the year."""
    starts = (match.start() for match in re.finditer(r"^|\bcopyright\b|\b\d{4}\b", notice))
    return any(notice.startswith(stated, start) for start in starts)


def _words(text: str) -> str:
    """Reduce text to what survives any comment and any encoding: its words, in ASCII."""
    text = re.sub(r"&#\d+;", lambda reference: html.unescape(reference[0]), text)
    return " ".join(re.findall(r"[a-z0-9]+", inert(text).lower().replace("(c)", " ")))
