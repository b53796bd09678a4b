"""A plain statement that code was copied. It counts unless what follows shows otherwise."""

import re

from memlens.detectors.declared import phrases
from memlens.detectors.declared.links import LINK
from memlens.detectors.declared.naming import Surroundings, outside_origin
from memlens.detectors.declared.phrases import Force
from memlens.detectors.declared.sentences import Sentence

_STRONG_VERB = re.compile(r"(?i)copied|borrowed|taken|took|forked|decompiled|drawn|modified")
# These are as often said of values at run time, so their subject must point at the code.
_WEAK_VERB = re.compile(r"(?i)derived|extracted|comes?\b|came")
_WRITTEN = (
    r"(?:code|implementation|algorithm|function|method|class|routine|macro|logic|regexp?|snippet"
    r"|constant|table|test|test case|hint|definition|keyword|value|name)(?:e?s)?"
)
_IS = r"(?: (?:is|are|was|were|has|have|been|here|below|all|\w+ly))* ?\W?$"
_OPENS_WITH_CODE = re.compile(rf"(?i)(?:^|\()\W*(?:(?!the )\w+ )?{_WRITTEN}{_IS}")
_POINTS_AT_CODE = re.compile(rf"(?i)\b(?:this|these|following) (?:\w+ )?{_WRITTEN}{_IS}")
_ITS_CODE = re.compile(r"(?i)(?:\S+ ){1,4}(?:implementation|code)\b")
# Nobody says these of anything but code.
_ONLY_OF_CODE = re.compile(
    r"(?i)\b(?:ported|adapted|cribbed|shameless|blatant|verbatim|decompiled)"
)


def origin_of_a_copy(sentence: Sentence, around: Surroundings) -> str | None:
    """Give the origin's name, which is empty if it has none, or None if this is no such copy."""
    after = LINK.split(sentence.after)[0]
    if phrases.OWN_THREAD.match(after) or phrases.CITATION.search(after):
        return None
    if not says_code_was_copied(sentence) or sentence.before.lower() == "the ":
        return None
    name = outside_origin(after, around)
    words = f"{sentence.before[-14:]}{sentence.phrase} {after[:16]}"
    return name if name or _ONLY_OF_CODE.search(words) else None


def says_code_was_copied(sentence: Sentence) -> bool:
    before, phrase = sentence.before, sentence.phrase
    is_pointed_at = bool(_POINTS_AT_CODE.search(before))
    is_of_code = is_pointed_at or sentence.has_no_subject or bool(_OPENS_WITH_CODE.search(before))
    if sentence.force is Force.SURE:
        return is_of_code or sentence.is_plain or phrase.startswith(("ports", "port of"))
    if _STRONG_VERB.match(phrase):
        return is_of_code or "ly taken" in f"{before[-3:]}{phrase}"
    is_about_its_code = bool(_ITS_CODE.match(sentence.after))
    if phrase.lower().startswith("based"):
        return is_about_its_code and (is_pointed_at or sentence.has_no_subject)
    return is_pointed_at and bool(_WEAK_VERB.match(phrase))
