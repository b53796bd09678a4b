"""The rule table: all that reports and editors say about each finding code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from memlens.base.wording import one_in, rarity
from memlens.findings.copies import Copy
from memlens.findings.declarations import Declaration
from memlens.findings.evidence import HighScore, Recited, WrittenBack
from memlens.findings.regeneration import Regeneration, conclusion, evidence_lines
from memlens.findings.secrets import Leak

Severity = Literal["note", "warning"]

MEMBERSHIP, VERBATIM, FUNCTIONAL, COPIED = "membership", "verbatim", "functional", "copied"
SECRET, DECLARED, SIMILAR = "secret", "declared", "similar"
CAVEAT = (
    "A flag is a lead, not proof of training. It names no source or licence, and its error rate "
    "does not hold for code that this same model wrote."
)
DECISION = "Attribute or rewrite a function that is someone else's, and accept one that is not."
FIX_DENIED_COPY = (
    "Where a copy's licence is not allowed, use the library as a dependency, or write the code "
    "afresh from its requirements."
)
FIX_ALLOWED_COPY = "Where a copy's licence is allowed, attribute it."
ACCEPTING = (
    "To accept a finding, use the editor's quick fix, `memlens accept` with its place, or a "
    "comment `memlens: ignore[CODE] the reason` above its first line."
)
_MAX_NAMES = 8  # that a sentence lists


@dataclass(frozen=True)
class Words:
    """One finding's evidence, as it is shown."""

    message: str
    brief: str  # follows the name in a list of findings
    tag: str  # a word or two, for a side bar
    details: Sequence[str] = ()
    listing: str = ""  # code, shown after the details
    fields: Mapping[str, Any] = field(default_factory=dict)  # for JSON


@dataclass(frozen=True)
class Rule:
    name: str
    level: Severity  # of most of its findings
    title: str
    meaning: str
    describe: Callable[[Any], Words]
    rank: int = 0  # a higher one is stronger evidence, and is listed first
    label: str = "May be memorized"
    # The editor's command that shows it.
    view: Literal["explain", "regenerate", "source"] | None = "explain"
    caveat: str = CAVEAT
    decision: str = DECISION


def _high_score(evidence: HighScore) -> Words:
    brief, method = rarity(evidence.p_value, evidence.kind), evidence.by_method
    how = " under other names" if evidence.restored_names else ""
    message = f"{evidence.target} may have memorized this {evidence.kind}{how}: {brief}{method}."
    words = Words(message, brief + how, f"1 in {one_in(evidence.p_value)}")
    if not evidence.restored_names:
        return words
    names = evidence.restored_names
    return replace(words, details=[expected_names(names)], fields={"restored_names": dict(names)})


def expected_names(names: Mapping[str, str], code: Callable[[str], str] = "`{}`".format) -> str:
    """Say what a model would call some variables. `code` marks a name."""
    pairs = [f"{code(written)} {code(expected)}" for written, expected in names.items()]
    more = [f"{len(pairs) - _MAX_NAMES} more otherwise"] if len(pairs) > _MAX_NAMES else []
    *first, last = *pairs[:_MAX_NAMES], *more
    return f"It would call {', '.join(first)}{', and ' if first else ''}{last}."


def _others(references: Sequence[str]) -> str:
    return f"{references[0]} does not" if len(references) == 1 else "no reference does"


def _leak(leak: Leak) -> Words:
    part = "" if leak.extent == "whole" else "part of "
    message = (
        f"{leak.target} writes out {part}this {leak.kind}, and {_others(leak.references)}: "
        f"{leak.brief.removeprefix('the model writes ')}."
    )
    return Words(message, leak.brief, f"{leak.extent} leak", fields=leak.fields)


def _written_back(evidence: WrittenBack | Recited) -> Words:
    if isinstance(evidence, Recited):
        amount = f"{evidence.tokens:,} tokens in a row ({evidence.share:.0%} of the record)"
        message = (
            f"{evidence.target} writes {amount} word for word, which no reference could guess."
        )
        return Words(message, f"the model writes {amount} word for word", VERBATIM)
    target, references, best = evidence.target, " or ".join(evidence.references), evidence.best
    how, doubt = f"from its signature, and {_others(evidence.references)}", ""
    if not evidence.is_fine_tune:
        doubt = f" {references} may have seen this code too, and be too small to recall it."
    shown = [conclusion(target, Regeneration((best,))), *evidence_lines(best)], best.text
    if best.outcome == VERBATIM:
        message = f"{target} writes this function back {how}.{doubt}"
        return Words(message, "the model writes it back, word for word or nearly", VERBATIM, *shown)
    message = (
        f"{target} writes this function's logic back in other words {how} "
        f"({best.outcome}: {best.reason}).{doubt}"
    )
    brief = f"the model writes its logic back in other words ({best.outcome})"
    return Words(message, brief, best.outcome, *shown, {"certainty": best.outcome})


def _copy(copy: Copy) -> Words:
    source, licence = copy.source, copy.licence.label
    singular, plural = "matches", "match"
    if copy.kind != "copy":
        singular, plural = f"is a {copy.kind} of", f"are a {copy.kind} of"
    brief = f"{singular} {source.title} ({licence})"
    message = f"These lines {plural} {source} ({licence}). {copy.grounds}".rstrip()
    return Words(message, brief, f"{source.name}, {licence}", [*copy.details()], fields=copy.fields)


def _similar(copy: Copy) -> Words:
    source, licence = copy.source, copy.licence.label
    brief = f"resembles {source.title} ({licence})"
    message = f"These lines resemble {source} ({licence}). {copy.grounds}"
    return Words(message, brief, f"like {source.name}", [*copy.details()], fields=copy.fields)


def _declaration(declaration: Declaration) -> Words:
    origin = f"{declaration.source.title} ({declaration.licence.label})"
    message = f"These lines are declared to come from {origin}. {declaration.sentence}"
    tag = f"{declaration.source.title}, {declaration.licence.label}"
    details, fields = [*declaration.details()], declaration.fields
    return Words(message, f"declared to come from {origin}", tag, details, fields=fields)


RULES = {
    MEMBERSHIP: Rule(
        "PossiblyMemorized",
        "note",
        "A model may have memorized this function",
        "The model predicts this function better than its references do, by a margin that is rare "
        "in code that it cannot have seen. Some findings of this kind come by chance.",
        _high_score,
    ),
    VERBATIM: Rule(
        "WrittenBack",
        "warning",
        "A model writes this function back",
        "From the signature, the model writes this function word for word or nearly, and its "
        "references do not.",
        _written_back,
        rank=1,
        view="regenerate",
    ),
    FUNCTIONAL: Rule(
        "LogicWrittenBack",
        "note",
        "A model writes this function's logic back in other words",
        "From the signature, the model writes other text with the same logic, and its references "
        "do not. It is a warning if running both versions confirmed that.",
        _written_back,
        rank=1,
        view="regenerate",
    ),
    COPIED: Rule(
        "Copied",
        "note",
        "These lines match an indexed source",
        "These lines agree with an indexed source in what their task does not dictate, such as "
        "comments, rare names, messages or the order of many steps. It is a warning if your "
        "policy, or else your project's own licence, does not allow the source's licence.",
        _copy,
        rank=3,
        label="Copy",
        view="source",
        caveat="A match does not say who copied from whom, and the licence is read by a program: "
        "check both in the source. This is not legal advice.",
        decision=f"{FIX_DENIED_COPY} {FIX_ALLOWED_COPY}",
    ),
    SECRET: Rule(
        "LeakedSecret",
        "warning",
        "A model writes out this secret",
        "From the text before it, the model writes this credential or personal detail, and its "
        "references do not. It is a note if the model writes only a part.",
        _leak,
        rank=4,
        label="Leaked secret",
        view=None,
        caveat="Anyone who can prompt the model with that text can get the secret.",
        decision="Rotate the secret, remove its records from the training data, and retrain.",
    ),
    DECLARED: Rule(
        "Declared",
        "note",
        "A comment says that this code came from elsewhere",
        "The code has a licence tag, notice or copyright line that is not the project's, or a "
        "comment that names its origin. It is a warning if the licence, as stated or as follows "
        "from the link, is not allowed. As a note it fails no gate.",
        _declaration,
        rank=3,
        label="Declared",
        view=None,
        caveat="A declaration is the comment's word, and was not compared with the source.",
        decision="Where code is declared to be someone else's, keep the comment, and see that its "
        "licence is met.",
    ),
    SIMILAR: Rule(
        "Similar",
        "note",
        "These lines resemble an indexed source",
        "These lines match an indexed source, but convention, a required API, a shared table or "
        "the same generator could explain that. It is listed only on request, and fails no gate.",
        _similar,
        rank=-1,
        label="Similar",
        view="source",
        caveat="A similar match is too little evidence of copying.",
        decision="It needs no decision.",
    ),
}
