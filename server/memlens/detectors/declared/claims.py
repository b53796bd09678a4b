"""Phrases that say where code came from, such as "ported from", with a link or a name.

The less a phrase says, the more the rest must. "Stolen from" may be followed by any link or name.
"Taken from" is also said of values at run time, so a name counts only in a sentence about the code.
"Based on" and "source:" are also said of ideas, so they do not count with a link to a manual.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate, islice

from memlens.detectors.declared import phrases
from memlens.detectors.declared.blocks import Block, Line
from memlens.detectors.declared.folders import is_folder_licence
from memlens.detectors.declared.links import (
    LINK,
    SHARE_ALIKE,
    STACK_OVERFLOW,
    Link,
    Page,
    read_link,
)
from memlens.detectors.declared.naming import Surroundings, project_named
from memlens.detectors.declared.phrases import Force
from memlens.findings.provenance import Source

# A phrase's sentence is read this far on either side of it.
_REACH_CHARACTERS = 300
# A link is a phrase's object if no more words come between them.
_MAX_WORDS_TO_LINK = 14
# Of a block with more phrases, the others are not read.
_MAX_PHRASES = 200
# The kinds of page that may follow each kind of phrase.
_PAGES = {
    Force.SURE: (Page.CODE, Page.ANSWER, Page.ARTICLE, Page.EXPLANATION),
    Force.TAKING: (Page.CODE, Page.ANSWER, Page.ARTICLE, Page.EXPLANATION),
    Force.LOOSE: (Page.CODE, Page.ANSWER, Page.ARTICLE),
    Force.LABEL: (Page.CODE, Page.ANSWER),
}
# As in "KILN ORIGINAL: lib/glaze.c".
_ORIGINAL_MARK = re.compile(r"([A-Z]\w{2,30}) (?:ORIGINAL|Original): +([\w./-]*[/.]\w+)")


@dataclass(frozen=True)
class Claim:
    """A comment's word on where code came from."""

    source: Source
    licence: str | None  # that follows from its site
    line: Line
    quote: str
    is_of_the_file: bool = False  # by its own words
    is_bare: bool = False  # it is only a link, which may as well explain the code


class _Paragraph:
    """Some lines of a comment, joined into one."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines
        words = [" ".join(line.words.split()) for line in lines]
        self.text = " ".join(words)
        self._starts = [0, *accumulate(len(line) + 1 for line in words)]

    def line_at(self, offset: int) -> Line:
        return self._lines[bisect_right(self._starts, offset) - 1]

    def before(self, offset: int) -> str:
        """Give the start of the sentence. A capital at the start of a line begins one too."""
        opens_a_line = self._starts[bisect_right(self._starts, offset) - 1] == offset
        if opens_a_line and (self.text[offset].isupper() or self.text[offset - 2] == ")"):
            return ""
        return phrases.SENTENCE_END.split(self.text[max(offset - _REACH_CHARACTERS, 0) : offset])[
            -1
        ]


def may_claim(block: Block) -> bool:
    """Whether a block could be a claim in some file, though it is none in another."""
    found = (p for lines in block.paragraphs for p in _phrases_in(_Paragraph(lines).text))
    if any(phrase.lastgroup != Force.LABEL.name or phrase.start() == 0 for phrase in found):
        return True
    links = map(read_link, LINK.findall(block.text))
    return any(link.source.path or link.licence for link in links)


def claims_in(block: Block, around: Surroundings) -> Iterator[Claim]:
    paragraphs = [*map(_Paragraph, block.paragraphs)]
    budget = _MAX_PHRASES
    for number, paragraph in enumerate(paragraphs):
        following = paragraphs[number + 1].text if number + 1 < len(paragraphs) else ""
        for phrase in _phrases_in(paragraph.text):
            if (budget := budget - 1) < 0:
                return
            if claim := _claim(paragraph, phrase, following[:_REACH_CHARACTERS], around):
                yield claim
    yield from _without_a_phrase(block, around)


@lru_cache(maxsize=256)
def _phrases_in(paragraph: str) -> list[re.Match[str]]:
    """A licence's paragraphs are the same under every holder's name."""
    return [*islice(phrases.PHRASE.finditer(paragraph), _MAX_PHRASES)]


def _without_a_phrase(block: Block, around: Surroundings) -> Iterator[Claim]:
    """Find the marks of an original, links to another project's licence, and bare links."""
    for line in block.lines[:_MAX_PHRASES]:
        if (mark := _ORIGINAL_MARK.match(line.words)) and not around.is_own(mark[1]):
            yield Claim(Source(mark[1], path=mark[2]), None, line, line.words, is_of_the_file=True)
        if "/" not in line.words or not (written := LINK.search(line.words)):
            continue
        link = read_link(written[0])
        if _is_own(link, around):
            continue
        if is_folder_licence(link.source.path or "") and "licen" in block.text.lower():
            yield Claim(replace(link.source, path=None), None, line, line.words)
            continue
        # Below other words, a link to an answer is their footnote.
        opens_with_an_answer = link.page is Page.ANSWER and line is block.paragraphs[0][0]
        if written[0] == line.words and (opens_with_an_answer or link.page is Page.CODE):
            yield Claim(link.source, link.licence, line, line.words, is_bare=True)


@dataclass(frozen=True)
class _Sentence:
    """A phrase, and the words around it."""

    before: str
    phrase: str
    force: Force
    rest: str  # of its paragraph, or the next one if it ends there

    @cached_property
    def after(self) -> str:
        return phrases.SENTENCE_END.split(self.rest, maxsplit=1)[0]

    @cached_property
    def is_of_this_code(self) -> bool:
        """Whether its subject is code, or it has none."""
        is_an_aside = self.before.rstrip().endswith(("(", ",", "-", ":"))
        return (
            is_an_aside or bool(phrases.NO_SUBJECT.fullmatch(self.before)) or self.speaks_of_code(8)
        )

    def speaks_of_code(self, last_words: int) -> bool:
        return bool(phrases.ABOUT_CODE.search(" ".join(self.before.split()[-last_words:])))

    @property
    def says_something_else(self) -> bool:
        """Whether it denies a copy, only plans one, or is about what is no code."""
        if phrases.NOT_DONE.search(self.before) or phrases.NOT_CODE.search(self.before):
            return True
        if phrases.NOUN_PHRASE.match(self.phrase):
            return not (
                phrases.NO_SUBJECT.fullmatch(self.before) or phrases.IS_ONE.search(self.before)
            )
        start = " ".join(LINK.split(self.after)[0].split()[:4])
        return self.force is Force.LOOSE and bool(phrases.AN_ACCOUNT.search(start))


def _claim(
    paragraph: _Paragraph, phrase: re.Match[str], following: str, around: Surroundings
) -> Claim | None:
    force = Force[phrase.lastgroup or ""]
    rest = paragraph.text[phrase.end() : phrase.end() + 2 * _REACH_CHARACTERS].lstrip(" :")
    if not rest or rest.endswith(":") or LINK.match(following):
        rest = f"{rest} {following}".strip()
    if force is Force.LABEL and not _leads_somewhere(phrase, rest):
        return None
    sentence = _Sentence(paragraph.before(phrase.start()), phrase[0], force, rest)
    if sentence.says_something_else:
        return None
    name = _name_in(sentence, around)
    written = _link_in(sentence, is_named=bool(name))
    link = read_link(written[0]) if written else None
    is_no_origin = link and (_is_own(link, around) or link.page is Page.STANDARD)
    # A later sentence may link to anything.
    if is_no_origin and written and written.start() < len(sentence.after):
        return None
    if link and _counts(link, sentence) and not is_no_origin:
        source, licence = link.source, link.licence
        if name and link.page is not Page.CODE and not (source.purl or licence):
            source = Source(name, url=source.url)
    elif name:
        source, licence = Source(name), SHARE_ALIKE if name == STACK_OVERFLOW else None
    else:
        return None
    end = max(written.end() if written else 0, len(sentence.after))
    quote = f"{sentence.before}{phrase[0]} {rest[:end]}".strip()
    is_of_the_file = bool(phrases.WHOLE_FILE.search(sentence.before))
    return Claim(source, licence, paragraph.line_at(phrase.start()), quote, is_of_the_file)


def _leads_somewhere(label: re.Match[str], rest: str) -> bool:
    """Whether a word such as "from" is followed by a link, or opens a paragraph with a name."""
    thanked = phrases.THANKS.match(label[0]) and phrases.THANKED.match(rest)
    if LINK.match(rest[thanked.end() :] if thanked else rest.lstrip("<([")):
        return True
    return label.start() == 0 and _is_from_a_name(label[0], rest)


def _is_from_a_name(label: str, rest: str) -> bool:
    return label in ("From", "from") and bool(phrases.NAME_ALONE.match(rest.rstrip(".")))


def _name_in(sentence: _Sentence, around: Surroundings) -> str | None:
    if sentence.force is Force.SURE:
        # A folder is often named after the project whose code it holds, or works with.
        around = around._replace(is_own_folder=lambda _name: False)
    elif not sentence.is_of_this_code:
        return None
    if sentence.force is Force.LABEL and not _is_from_a_name(sentence.phrase, sentence.rest):
        return None
    name = project_named(sentence.after, around)
    if name is None or phrases.OWN_THREAD.search(sentence.after):
        return None
    if name.text.islower() and not (name.is_certain or sentence.is_of_this_code):
        return None
    if phrases.CITATION.search(sentence.after):
        return None
    if sentence.phrase.lower().startswith("deriv") and phrases.SUBCLASS.search(sentence.before):
        return None
    if sentence.force is Force.LOOSE and phrases.AN_IDEA.search(
        " ".join(sentence.after.split()[:6])
    ):
        return None
    # Users paste from other programs too.
    is_pasting = sentence.phrase.lower().endswith("paste from")
    is_vague = (
        sentence.force is Force.LOOSE or is_pasting or phrases.NOUN_PHRASE.match(sentence.phrase)
    )
    is_a_constant = name.text.isupper() and sentence.after.startswith("the ")
    if (name.is_certain and not is_a_constant) or not is_vague:
        return name.text
    if name.is_an_adjective or name.text.isupper():
        return None
    if phrases.REWORKING.match(sentence.phrase) and phrases.NO_SUBJECT.fullmatch(sentence.before):
        is_a_noun = phrases.NOUN_PHRASE.match(sentence.phrase)
        return name.text if is_a_noun or name.text.istitle() else None
    is_proper = name.text[0].isupper()
    has_a_subject = sentence.speaks_of_code(3) or sentence.before.lower().startswith("this is")
    return name.text if is_proper and has_a_subject else None


def _link_in(sentence: _Sentence, *, is_named: bool) -> re.Match[str] | None:
    """Find the link that a phrase is about."""
    match = LINK.search(sentence.rest)
    if not match:
        return None
    force, between = sentence.force, sentence.rest[: match.start()]
    if force is Force.LABEL:
        is_near = sentence.is_of_this_code or len(sentence.before.split()) <= 2
        return match if is_near or read_link(match[0]).page is Page.ANSWER else None
    if match.start() > len(sentence.after):
        opens_the_next = len(between[len(sentence.after) :].split()) <= 3
        is_firm = is_named or (sentence.is_of_this_code and force is not Force.LOOSE)
        return match if opens_the_next and is_firm else None
    is_loose_talk = force is Force.LOOSE and re.search(r"(?i)\bsee\b", between)
    may_be_far = is_named or force is Force.SURE or (sentence.is_of_this_code and not is_loose_talk)
    words = re.findall(r"\w+", phrases.LINK_MARKUP.sub("", between))
    return match if len(words) <= (_MAX_WORDS_TO_LINK if may_be_far else 0) else None


def _counts(link: Link, sentence: _Sentence) -> bool:
    force = Force.LOOSE if phrases.CREDIT.match(sentence.phrase) else sentence.force
    is_firm = sentence.is_of_this_code or link.page is not Page.EXPLANATION
    return link.page in _PAGES[force] and is_firm


def _is_own(link: Link, around: Surroundings) -> bool:
    return link.page is not Page.ANSWER and around.is_own_site(link.source)
