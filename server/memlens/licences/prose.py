"""Reading legal text: the licences that it names, and any terms that no known licence explains."""

import re
from dataclasses import dataclass
from functools import lru_cache

from memlens.base.alignment import Span
from memlens.licences import legalese
from memlens.licences.combining import Named, combined, with_version
from memlens.licences.licence import UNKNOWN
from memlens.licences.marking import MarkedText, Setting
from memlens.licences.unexplained import pointers, unexplained_terms
from memlens.source.secrets import masked

# A longer text is read only this far. The longest licences have about 50,000 characters.
_MAX_CHARACTERS = 200_000
_QUOTED_CHARACTERS = 120
_FILE_NAME = re.compile(
    r"(?<![\w/.:-])(?:[\w.-]+/)*(?:[\w-]*(?:LICEN[CS]E|COPYING|COPYRIGHT|EULA)[\w.-]*(?<!\.)"
    r"|[\w-]+\.(?:txt|md|h|hpp|c|rst)\b)"
)


@dataclass(frozen=True)
class Prose:
    """What a text says of licensing."""

    expression: str | None  # UNKNOWN for terms that cannot be named, and None if it has no terms
    unexplained: str  # the sentence that makes it UNKNOWN
    is_restricted: bool  # by that sentence, in plain words
    named: tuple[Named, ...]
    referenced_files: tuple[str, ...]
    points_elsewhere: bool
    rule_spans: tuple[Span, ...]  # the characters that are a licence's own words

    @property
    def is_granted(self) -> bool:
        """Whether it puts the code under its licence, or only mentions that."""
        return any(licence.is_granted for licence in self.named)

    @property
    def is_vague(self) -> bool:
        """Whether it says no more than "BSD-style", or the GPL without a version."""
        return bool(self.named) and all(licence.is_vague for licence in self.named)


@lru_cache(maxsize=512)
def read_prose(text: str, setting: Setting, *, is_tagged: bool = False) -> Prose:
    """`is_tagged` says that a tag beside the text names its licence already."""
    marked = MarkedText(text[:_MAX_CHARACTERS], setting)
    named = tuple(map(with_version, marked.named()))
    terms = unexplained_terms(marked, is_tagged=is_tagged)
    expression = combined(named) if named else None
    pointing = pointers(marked)
    written = [name for sentence in pointing for name in _FILE_NAME.findall(sentence)]
    by_rules = [file for match in marked.matches for file in match.rule.referenced_files]
    runs = (run for match in marked.naming for run in match.runs)
    return Prose(
        UNKNOWN if terms else expression,
        _quoted(marked.written(*terms)) if terms else "",
        bool(terms and legalese.restricts(marked.left_over(*terms))),
        named,
        referenced_files=tuple(dict.fromkeys(written or by_rules)),
        points_elsewhere=bool(pointing or by_rules),
        rule_spans=tuple(marked.characters(run.start, run.end) for run in runs),
    )


def _quoted(sentence: str) -> str:
    sentence = " ".join(re.sub(r"\n[\s*#/]*", " ", masked(sentence)).split())
    if len(sentence) <= _QUOTED_CHARACTERS:
        return sentence
    return sentence[:_QUOTED_CHARACTERS].rstrip() + "…"
