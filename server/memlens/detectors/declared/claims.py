"""Phrases that say where code came from, such as "ported from", with a link or a name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

from memlens.detectors.declared import phrases
from memlens.detectors.declared.blocks import Block, Line
from memlens.detectors.declared.copying import origin_of_a_copy
from memlens.detectors.declared.folders import is_folder_licence
from memlens.detectors.declared.links import (
    LINK,
    SHARE_ALIKE,
    STACK_OVERFLOW,
    Link,
    Page,
    read_link,
)
from memlens.detectors.declared.naming import Surroundings
from memlens.detectors.declared.origins import is_firm_enough, link_in, name_in
from memlens.detectors.declared.paragraphs import REACH_CHARACTERS, Paragraph
from memlens.detectors.declared.phrases import Force
from memlens.detectors.declared.sentences import Sentence
from memlens.findings.provenance import Source

# Of a block with more phrases, the others are not read.
_MAX_PHRASES = 200
_OF_CODE = Page.CODE, Page.ANSWER
# As in "KILN ORIGINAL: lib/glaze.c".
_ORIGINAL_MARK = re.compile(r"([A-Z]\w{2,30}) (?:ORIGINAL|Original): +([\w./-]*[/.]\w+)")
_CLASS_NAME = re.compile(r"(?:[A-Z][a-z]+){2,}")
_LINE_ANCHOR = re.compile(r"#L\d")
_POST = re.compile(r"(?i)\bblogs?\b|blogspot|wordpress|magazine|/(?:19|20)\d\d/\d\d/")


@dataclass(frozen=True)
class Claim:
    """A comment's word on where code came from."""

    source: Source
    licence: str | None  # that follows from its site
    line: Line
    quote: str
    is_of_the_file: bool = False  # by its own words
    is_bare: bool = False  # it is only a link, which may as well explain the code
    is_whole_comment: bool = False  # it is a link to source lines or a post, with no other words
    is_a_signature: bool = False  # of whoever gave the code to the public domain


def may_claim(block: Block) -> bool:
    """Whether a block could be a claim in some file, though it is none in another."""
    found = (p for lines in block.paragraphs for p in _phrases_in(Paragraph(lines).text))
    if any(phrase.lastgroup != Force.LABEL.name or _may_name_a_project(phrase) for phrase in found):
        return True
    links = map(read_link, LINK.findall(block.text))
    return any(link.source.path or link.licence or _is_lines_or_a_post(link) for link in links)


def _may_name_a_project(label: re.Match[str]) -> bool:
    before = label.string[max(label.start() - REACH_CHARACTERS, 0) : label.start()]
    return not before or bool(phrases.ABOUT_CODE.search(before))


def claims_in(block: Block, around: Surroundings) -> Iterator[Claim]:
    paragraphs = [*map(Paragraph, block.paragraphs)]
    budget = _MAX_PHRASES
    is_given_away = any("public domain" in paragraph.text.lower() for paragraph in paragraphs)
    is_given_away = is_given_away and not around.is_dedication_usual()
    for number, paragraph in enumerate(paragraphs):
        following = paragraphs[number + 1].text if number + 1 < len(paragraphs) else ""
        for phrase in _phrases_in(paragraph.text):
            if (budget := budget - 1) < 0:
                return
            # A bare "Written by" is how a project's own people sign their files.
            is_a_signature = _is_a_signature(paragraph, phrase)
            if is_a_signature and not is_given_away:
                continue
            if claim := _claim(paragraph, phrase, following[:REACH_CHARACTERS], around):
                yield replace(claim, is_a_signature=is_a_signature)
    yield from _without_a_phrase(block, around)
    if is_given_away:
        yield from _dedicators(block, around)


def _dedicators(block: Block, around: Surroundings) -> Iterator[Claim]:
    """Find the outsider who gave code to the public domain. Such code has no copyright line."""
    for line in block.lines[:_MAX_PHRASES]:
        signed = phrases.DEDICATOR.match(line.words)
        if not signed or phrases.NO_PERSON.search(signed[1]) or around.is_own_person(line.words):
            continue
        if not around.is_own_person(signed[1]):
            yield Claim(Source(signed[1]), None, line, line.words, is_a_signature=True)
            return


def _is_a_signature(paragraph: Paragraph, phrase: re.Match[str]) -> bool:
    if phrase[0].lower() == "written by":
        return bool(phrases.NO_SUBJECT.fullmatch(paragraph.before(phrase.start())))
    return phrase[0].lower().startswith(("by", "author"))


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
        is_signed = line.words[written.end() :].lstrip("]>)").startswith(" by ")
        if is_signed and written.start() <= 1 and link.page in _OF_CODE:
            yield Claim(link.source, link.licence, line, line.words)
        # Below other words, a link that is not to a file is their footnote.
        opens_the_comment = link.page in _OF_CODE and line is block.paragraphs[0][0]
        is_a_file = link.page is Page.CODE and link.source.path
        is_whole = block.text.strip() == written[0] and _is_lines_or_a_post(link)
        if written[0] == line.words and (opens_the_comment or is_a_file or is_whole):
            yield Claim(
                link.source, link.licence, line, line.words, is_bare=True, is_whole_comment=is_whole
            )


def _is_lines_or_a_post(link: Link) -> bool:
    url = link.source.url or ""
    if link.page is Page.CODE:
        return bool(_LINE_ANCHOR.search(url))
    return link.page is not Page.STANDARD and bool(_POST.search(url))


def _claim(
    paragraph: Paragraph, phrase: re.Match[str], following: str, around: Surroundings
) -> Claim | None:
    force = Force[phrase.lastgroup or ""]
    rest = paragraph.text[phrase.end() : phrase.end() + 2 * REACH_CHARACTERS].lstrip(" :")
    if not rest or rest.endswith(":") or LINK.match(following):
        rest = f"{rest} {following}".strip()
    if force is Force.LABEL and not _may_lead_somewhere(rest):
        return None
    sentence = Sentence(paragraph.before(phrase.start()), phrase[0], force, rest)
    if force is Force.TAKING and sentence.is_by_hand and not phrase[0].endswith(" of"):
        sentence = replace(sentence, force=Force.SURE)
    if sentence.says_something_else:
        return None
    name = name_in(sentence, around) or origin_of_a_copy(sentence, around)
    if name and _is_a_part_of_the_project(name, around):
        name = None
    written = link_in(sentence, is_named=bool(name))
    link = read_link(written[0]) if written else None
    is_no_origin = link and (_is_own(link, around) or link.page is Page.STANDARD)
    # A later sentence may link to anything.
    if is_no_origin and written and written.start() < len(sentence.after):
        return None
    if link and is_firm_enough(link, sentence) and not is_no_origin:
        source, licence = link.source, link.licence
        if name and link.page is not Page.CODE and not (source.purl or licence):
            source = Source(name, url=source.url)
    elif name is not None:
        source, licence = Source(name), SHARE_ALIKE if name == STACK_OVERFLOW else None
    else:
        return None
    end = max(written.end() if written else 0, len(sentence.after))
    quote = f"{sentence.before}{phrase[0]} {rest[:end]}".strip()
    is_of_the_file = bool(phrases.WHOLE_FILE.search(sentence.before))
    return Claim(source, licence, paragraph.line_at(phrase.start()), quote, is_of_the_file)


def _is_a_part_of_the_project(name: str, around: Surroundings) -> bool:
    if "/" in name:
        return around.is_defined(name)
    return bool(_CLASS_NAME.fullmatch(name)) and around.is_defined(name)


def _may_lead_somewhere(rest: str) -> bool:
    """Most uses of a word such as "from" have no link and no name after them."""
    return not rest[:60].islower() or "/" in rest or bool(phrases.NAME_ALONE.match(rest))


def _is_own(link: Link, around: Surroundings) -> bool:
    return link.page is not Page.ANSWER and around.is_own_site(link.source)
