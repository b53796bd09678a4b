"""The name or the link that a sentence gives as the code's origin.

The less a phrase says, the more the rest must. "Stolen from" may be followed by any link or name.
"Taken from" is also said of values at run time, so a name counts only in a sentence about the code.
"Based on" and "source:" are also said of ideas, so they do not count with a link to a manual.
"""

import re

from memlens.detectors.declared import phrases
from memlens.detectors.declared.copying import says_code_was_copied
from memlens.detectors.declared.holders import emails_in
from memlens.detectors.declared.links import LINK, Link, Page, read_link
from memlens.detectors.declared.naming import Name, Surroundings, project_among, project_named
from memlens.detectors.declared.phrases import Force
from memlens.detectors.declared.sentences import Sentence

# A link is a phrase's object if no more words come between them.
_MAX_WORDS_TO_LINK = 14
# The kinds of page that may follow each kind of phrase.
_PAGES = {
    Force.SURE: (Page.CODE, Page.ANSWER, Page.ARTICLE, Page.EXPLANATION),
    Force.TAKING: (Page.CODE, Page.ANSWER, Page.ARTICLE, Page.EXPLANATION),
    Force.LOOSE: (Page.CODE, Page.ANSWER, Page.ARTICLE),
    Force.AUTHOR: (Page.CODE, Page.ANSWER),
    Force.LABEL: (Page.CODE, Page.ANSWER),
}


def name_in(sentence: Sentence, around: Surroundings) -> str | None:
    after = sentence.after
    if phrases.OWN_THREAD.match(after) or phrases.CITATION.search(after):
        return None
    if sentence.force is Force.AUTHOR:
        return _author_in(sentence, around)
    if sentence.force is Force.LABEL:
        return _name_after_from(sentence, around)
    if sentence.phrase.lower().startswith("deriv") and phrases.SUBCLASS.search(sentence.before):
        return None
    if sentence.force is Force.LOOSE and phrases.AN_IDEA.search(" ".join(after.split()[:6])):
        return None
    if sentence.force is Force.SURE:
        # A folder is often named after the project whose code it holds, or works with.
        name = project_named(after, around._replace(is_own_folder=lambda _name: False))
    else:
        name = project_named(after, around) if sentence.is_of_this_code else None
    if name and _is_an_origin(name, sentence, around):
        return name.text
    name = _host_of_the_original(sentence, around) or project_among(after, around)
    return name.text if name and _is_an_origin_further_on(name, sentence) else None


def _host_of_the_original(sentence: Sentence, around: Surroundings) -> Name | None:
    """Read the project in "this code is based on the glaze types in Kiln, under its licence"."""
    place = phrases.PART_OF_A_PROJECT.match(sentence.after)
    if not (place and phrases.THIS_CODE.search(sentence.before)):
        return None
    if around.has(place[1]) or around.is_in_code(place[1]) or "licen" not in sentence.after.lower():
        return None
    return Name(place[1], is_certain=True)


def _is_an_origin_further_on(name: Name, sentence: Sentence) -> bool:
    """A name that is not the phrase's own object needs a firmer sentence, or a surer shape."""
    if sentence.force is Force.LOOSE:
        if name.text == "Go standard library" and sentence.has_no_subject:
            return True
        is_a_file = bool(re.match(r"[^_].*\.[a-z]", name.text))
        return name.is_certain and (sentence.is_plain or (is_a_file and sentence.has_no_subject))
    if name.is_certain or not sentence.is_plain:
        return name.is_certain
    # "A copy of Config.name" describes a field, and "a variation of Dijkstra" an idea.
    is_of_a_value = sentence.phrase.lower() == "copy of" and len(sentence.before.split()) < 2
    is_of_an_idea = sentence.phrase.endswith(" of") and re.match("[A-Z][a-z]+(?: |$)", name.text)
    return not (is_of_a_value or is_of_an_idea)


def _author_in(sentence: Sentence, around: Surroundings) -> str | None:
    person = phrases.PERSON.match(sentence.after)
    if not person or phrases.AN_IDEA.search(sentence.before):
        return None
    # Programs write files too, and may have names like people's.
    is_of_code = sentence.speaks_of_code(5) or len(sentence.before.split()) <= 2
    if sentence.phrase.lower() == "written by" and not is_of_code:
        return None
    is_a_thing = any(map(around.is_in_code, person[0].split()))
    signature = " ".join([person[0], *emails_in(sentence.after)[:1]])
    return None if is_a_thing or around.is_own_person(signature) else person[0]


def _name_after_from(sentence: Sentence, around: Surroundings) -> str | None:
    if sentence.phrase.lower() != "from":
        return None
    if not sentence.before.strip():
        is_enough = phrases.NAME_ALONE.match(sentence.rest.rstrip("."))
    elif phrases.A_THING.fullmatch(sentence.before) or phrases.THIS_CODE.search(sentence.before):
        is_enough = phrases.A_RELEASE.fullmatch(sentence.after) or phrases.UNDER_TERMS.search(
            sentence.after
        )
    else:
        return None
    if not is_enough:
        return None
    name = project_named(sentence.after, around) or project_among(sentence.after, around)
    return name.text if name else None


def _is_an_origin(name: Name, sentence: Sentence, around: Surroundings) -> bool:
    """Whether the name that follows a phrase is where the code is from, and not what it uses."""
    is_a_word = name.text.islower() and "-" not in name.text
    if is_a_word and not (name.is_certain or sentence.is_of_this_code):
        return False
    phrase = sentence.phrase.lower()
    is_of_its_code = phrases.ABOUT_CODE.search(sentence.after)
    if phrase.startswith("based") and around.is_dependency(name.text) and not is_of_its_code:
        return False
    # Users paste from other programs too.
    is_vague = sentence.force is Force.LOOSE or phrase.endswith("paste from") or sentence.is_a_noun
    is_a_constant = name.text.isupper() and sentence.after.startswith("the ")
    if (name.is_certain and not is_a_constant) or not is_vague:
        return True
    if name.is_an_adjective or name.text.isupper():
        return False
    if phrases.REWORKING.match(phrase) and sentence.has_no_subject:
        return sentence.is_a_noun or name.text.istitle()
    has_a_subject = sentence.speaks_of_code(3) or sentence.before.lower().startswith("this is")
    return name.text[0].isupper() and has_a_subject


def link_in(sentence: Sentence, *, is_named: bool) -> re.Match[str] | None:
    """Find the link that a phrase is about."""
    match = LINK.search(sentence.rest)
    if not match or (sentence.force is Force.AUTHOR and not is_named):
        return None
    force, between = sentence.force, sentence.rest[: match.start()]
    is_an_answer = read_link(match[0]).page is Page.ANSWER
    if force is Force.LABEL and not is_named:
        is_thanked = phrases.THANKS.match(sentence.phrase) and phrases.THANKED.fullmatch(between)
        is_introduced = is_thanked or (is_an_answer and phrases.AN_ANSWER.fullmatch(between))
        if between.strip("<([") and not is_introduced:
            return None
        before = sentence.before
        is_near = sentence.is_of_this_code or len(before.split()) <= 2 or phrases.IS.search(before)
        return match if is_near or is_an_answer else None
    if match.start() > len(sentence.after):
        opens_the_next = len(between[len(sentence.after) :].split()) <= 3
        is_firm = is_named or (sentence.is_of_this_code and force is not Force.LOOSE)
        is_firm = is_firm or says_code_was_copied(sentence)
        return match if opens_the_next and is_firm else None
    is_a_footnote = re.search(r"(?i)\b(?:see|refer)\b", between)
    is_loose_talk = force is Force.LOOSE and is_a_footnote
    may_be_far = is_named or force is Force.SURE or (sentence.is_of_this_code and not is_loose_talk)
    words = re.findall(r"\w+", phrases.LINK_MARKUP.sub("", between))
    if may_be_far or (is_an_answer and force is Force.TAKING and not is_a_footnote):
        return match if len(words) <= _MAX_WORDS_TO_LINK else None
    # As in "derived from Kiln (LINK)".
    is_its_repository = len(words) == 1 and words[0].lower() in match[0].lower()
    return match if is_its_repository or not words else None


def is_firm_enough(link: Link, sentence: Sentence) -> bool:
    # With more words, "From" and a link more often introduce a quotation.
    is_all_it_says = sentence.has_no_subject and LINK.fullmatch(sentence.rest)
    is_a_credit = phrases.CREDIT.match(sentence.phrase) or (
        is_all_it_says and sentence.phrase.lower() == "from"
    )
    force = Force.LOOSE if is_a_credit else sentence.force
    is_firm = sentence.is_of_this_code or link.page is not Page.EXPLANATION
    return link.page in _PAGES[force] and is_firm
