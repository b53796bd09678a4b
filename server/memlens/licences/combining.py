"""From the licences that one text names to one expression.

A text often names a licence several times, in a notice, an address and its full terms, so the
weaker names are dropped. Each exception then joins its licence. What remains all applies, unless
the words between offer a choice.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from memlens.base.alignment import Span
from memlens.licences import legalese
from memlens.licences.catalog import spdx_id
from memlens.licences.expressions import (
    choices,
    families,
    is_exception,
    joined,
    licences_in,
    without_variant,
)
from memlens.licences.obligations import category, is_permissive, is_relaxing
from memlens.licences.rulebook import Kind, Rule
from memlens.licences.words import SHORT_RULE_WORDS

_GNU_FAMILIES = {"GPL", "LGPL", "AGPL"}
# What LicenseDB gives for a GNU licence that is named without a version.
_ANY_VERSION = {"GPL-1.0-or-later", "LGPL-2.0-or-later"}
# LicenseDB's categories of text that gives no right to copy.
_NO_LICENCE = ("Unstated License", "CLA")
# Legal text that neither grants nor withholds the right to copy.
_HARMLESS = re.compile(r"warranty-disclaimer|here-disclaimer|trademark|export-compliance")
# The words between two licences are searched this far back for a choice.
_CHOICE_WORDS = 80


@dataclass(frozen=True)
class Named:
    """A licence that a text names in one place."""

    expression: str
    kind: Kind
    size: int  # in words
    relevance: int
    is_granted: bool
    refers_to_a_file: bool
    span: Span  # of characters
    preceding: str  # the words since the licence before, that no rule explains
    words: str
    following: str  # such words to the end of its sentence

    @property
    def is_vague(self) -> bool:
        """Whether the words would suit other licences of its family as well."""
        if self.expression in _ANY_VERSION:
            return "later" not in self.words and "+" not in self.words
        is_brief = self.size <= 3 * SHORT_RULE_WORDS and self.kind is not Kind.TEXT
        is_bsd = families(self.expression) == {"BSD"}
        return is_brief and (self.relevance < 100 or (is_bsd and self.refers_to_a_file))


def named_by(rule: Rule) -> str | None:
    """Give a rule's licences, "" if it is harmless text, or None if its terms have no name."""
    return _licences_only(rule.expression, bool(rule.referenced_files))


@lru_cache(maxsize=1024)
def _licences_only(expression: str, refers_to_a_file: bool) -> str | None:
    # A notice that only says where a patent grant can be found has set no terms.
    left_out = (*_NO_LICENCE, "Patent License") if refers_to_a_file else _NO_LICENCE
    others = [name for name in licences_in(expression) if category(name) in left_out]
    if not others:
        return expression
    ways = [[name for name in way if name not in others] for way in choices(expression)]
    if any(ways):
        return joined("OR", (joined("AND", way) for way in ways if way))
    is_harmless = all(
        category(name) != "Unstated License" or _HARMLESS.search(name) for name in others
    )
    return "" if is_harmless or refers_to_a_file else None


def combined(named: Sequence[Named]) -> str:
    if any(legalese.rules_out_later_versions(licence.preceding) for licence in named):
        exact = [licence for licence in named if "-or-later" not in licence.expression]
        named = exact if any("-only" in licence.expression for licence in exact) else named
    distinct = _without_repeats(named)
    riders = [n for n in distinct if is_exception(n.expression) and not is_relaxing(n.expression)]
    kept = _with_exceptions([licence for licence in distinct if licence not in riders])
    groups = [[licence.expression] for licence in kept[:1]]
    for before, licence in pairwise(kept):
        if _is_alternative(named, before, licence, len(kept)):
            groups[-1].append(licence.expression)
        else:
            groups.append([licence.expression])
    groups += ([rider.expression] for rider in riders)  # which no choice removes
    return joined("AND", (joined("OR", group) for group in groups))


def with_version(licence: Named) -> Named:
    """Take a GNU licence's version, and "or later", from the words that follow its name."""
    expression = licence.expression
    version = re.match(r"(?:l?gpl )?([123](?:\.1)?)\b", licence.following)
    if version and licence.is_vague and expression in _ANY_VERSION:
        number = version[1] if "." in version[1] else f"{version[1]}.0"
        expression = spdx_id(f"{expression.partition('-')[0]}-{number}-only") or expression
    is_open = re.search(r"^\+|\bor (?:\w+ ){0,4}(?:later|newer|higher)\b", licence.following)
    if is_open and " " not in expression:
        expression = expression.replace("-only", "-or-later")
    if expression == licence.expression:
        return licence
    words = f"{licence.words} {licence.following}"
    return replace(licence, expression=expression, relevance=100, words=words)


def _without_repeats(named: Sequence[Named]) -> list[Named]:
    def authority(licence: Named) -> tuple[bool, ...]:
        # Only a notice can say whether later versions, or other licences, may be chosen.
        return (
            " OR " in licence.expression,
            not licence.is_vague,
            " WITH " in licence.expression,
            licence.kind in (Kind.NOTICE, Kind.TAG) and "-or-later" in licence.expression,
            licence.size > SHORT_RULE_WORDS,
        )

    kept: list[Named] = []
    for licence in sorted(named, key=authority, reverse=True):
        if not any(_repeats(licence, other) for other in kept):
            kept.append(licence)
    return sorted(kept, key=lambda licence: licence.span)


def _repeats(licence: Named, other: Named) -> bool:
    def versions(expression: str) -> set[str]:
        return set(map(without_variant, licences_in(expression)))

    if licence.expression in other.expression.split() or licence.expression == other.expression:
        return True
    if versions(licence.expression) <= versions(other.expression):
        return True
    ours, theirs = families(licence.expression), families(other.expression)
    if licence.is_vague and ours <= _GNU_FAMILIES:
        return ours <= theirs or (not licence.is_granted and bool(theirs & _GNU_FAMILIES))
    if " OR " in other.expression and not is_permissive(other.expression):
        return ours <= theirs  # it spells out the choice
    is_loose = licence.size <= SHORT_RULE_WORDS or " OR " in other.expression
    return ours <= theirs and (licence.is_vague or (is_loose and is_permissive(licence.expression)))


def _with_exceptions(named: list[Named]) -> list[Named]:
    """Give each exception to the nearest licence before it, or else after it."""
    exceptions = [n for n in named if is_exception(n.expression)]
    licences = [n for n in named if n not in exceptions]
    for exception in exceptions:
        plain = [n for n in licences if " " not in n.expression]
        copyleft = [n for n in plain if not is_permissive(n.expression)] or plain
        earlier = [n for n in copyleft if n.span < exception.span]
        if host := earlier[-1:] or copyleft[:1]:
            expression = f"{host[0].expression} WITH {exception.expression}"
            licences[licences.index(host[0])] = replace(host[0], expression=expression)
        else:
            licences.append(exception)
    return sorted(licences, key=lambda licence: licence.span)


def _is_alternative(every: Sequence[Named], before: Named, licence: Named, count: int) -> bool:
    between = [n for n in every if before.span < n.span <= licence.span]
    if any(re.search(r"(^|_ )or\b(?! (\w+ ){0,4}later)|\bor$", n.preceding) for n in between):
        return True
    if any(n.words.startswith(("or ", "alternatively")) for n in between):
        return True
    # With more licences, an earlier "either" does not say which of them it is about.
    considered = [n for n in every if n.span <= licence.span] if count == 2 else between
    words = (" ".join(n.preceding.split()[-_CHOICE_WORDS:]) for n in considered)
    after = licence.following if count == 2 else ""
    return any(map(legalese.offers_a_choice, (*words, after)))
