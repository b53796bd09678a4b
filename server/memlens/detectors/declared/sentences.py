"""The sentence around a phrase, and what it is about."""

from dataclasses import dataclass
from functools import cached_property

from memlens.detectors.declared import phrases
from memlens.detectors.declared.links import LINK
from memlens.detectors.declared.phrases import Force


@dataclass(frozen=True)
class Sentence:
    """A phrase, and the words around it."""

    before: str
    phrase: str
    force: Force
    rest: str  # of its paragraph, or the next one if it ends there

    @cached_property
    def after(self) -> str:
        return phrases.SENTENCE_END.split(self.rest, maxsplit=1)[0]

    @cached_property
    def has_no_subject(self) -> bool:
        return bool(phrases.NO_SUBJECT.fullmatch(self.before))

    @cached_property
    def is_of_this_code(self) -> bool:
        """Whether its subject is code, or it has none."""
        is_an_aside = self.before.rstrip().endswith(("(", ",", "-", ":"))
        return is_an_aside or self.has_no_subject or self.speaks_of_code(8)

    def speaks_of_code(self, last_words: int) -> bool:
        return bool(phrases.ABOUT_CODE.search(" ".join(self.before.split()[-last_words:])))

    @property
    def is_a_noun(self) -> bool:
        return bool(phrases.NOUN_PHRASE.match(self.phrase))

    @property
    def is_plain(self) -> bool:
        """Whether it says that this code was taken, whatever follows."""
        if self.force is Force.LOOSE:
            return bool(phrases.THIS_CODE.search(self.before))
        is_about_code = self.has_no_subject or self.before.endswith("(") or self.speaks_of_code(4)
        return is_about_code or self.is_by_hand

    @property
    def is_by_hand(self) -> bool:
        """Whether it has a word such as "verbatim", which rules out a copy at run time."""
        words = [*self.before.split()[-1:], self.phrase]
        return bool(phrases.BY_HAND.search(" ".join(words)))

    @property
    def says_something_else(self) -> bool:
        """Whether it denies a copy, only plans one, or is about what is no code."""
        if phrases.NOT_DONE.search(self.before) or phrases.NOT_CODE.search(self.before):
            return True
        if phrases.A_PEER.match(self.rest) and not LINK.search(self.after):
            return True
        if phrases.A_COUNTERPART.match(self.phrase) and phrases.API_REFERENCE.match(self.rest):
            return True
        if phrases.FACTS.search(self.before):
            return not (self.force is Force.SURE or phrases.FIRM.match(self.phrase))
        is_a_version = self.force is Force.TAKING and phrases.A_VERSION.match(self.phrase)
        if self.is_a_noun or (is_a_version and not self.speaks_of_code(4)):
            is_one = self.has_no_subject or phrases.IS_ONE.search(self.before)
            return not (is_one or LINK.match(self.rest))
        start = " ".join(LINK.split(self.after)[0].split()[:4])
        return self.force is Force.LOOSE and bool(phrases.AN_ACCOUNT.search(start))
