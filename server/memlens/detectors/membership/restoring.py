"""Seeing through new names: the target names a function's locals, and that text is scored.

The names that the function had play no part, so every renaming of it gets the same score. The
chosen names do not count towards it: they are the target's own favourites, in any code. All
other tokens do, syntax and repeats too, since few novel ones are left.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from memlens.base.progress import Progress, part_of, silent
from memlens.detectors.membership.methods import MIN_NOVEL_TOKENS
from memlens.detectors.membership.scores import log_pooled_ratio
from memlens.detectors.membership.tokens import Token, align, spelled_as, without_secrets
from memlens.inference.messages import Blanks
from memlens.inference.tracer import Tracer
from memlens.source.secrets import masked
from memlens.syntax.blanking import Blanked, blanked
from memlens.syntax.keywords import keywords
from memlens.syntax.masks.reasons import Reason
from memlens.syntax.snippets import Snippet

# A calibration stores the score under this name, so a change to how it is made needs another.
RESTORED = "restored"
# What it stores for a function that has no such score. It is below any score.
NO_SCORE = -99.0
# Of a function, names aside. This bounds the cost, which keeps it below that of the plain score.
_READ_CHARACTERS = 800
_NAMING_SHARE = 0.6  # of the work
_CHOSEN = Reason(0, "name", "a name that the target chose itself")
_COUNTED = Reason(1, "counted", "under restored names, every other token counts alike")


@dataclass(frozen=True)
class Restored:
    """A function under the names that the target expects."""

    names: Mapping[str, str]  # each local's, where it differs from the one that was written
    text: str  # with stars for the written text's secrets
    score: float | None = None  # None with no local, or too few other tokens
    tokens: Sequence[Token] = ()  # of the text's first lines


def restore(
    tracer: Tracer, snippets: Sequence[Snippet], progress: Progress = silent
) -> list[Restored]:
    wholes = [*map(blanked, snippets)]
    starts = [whole.cut(_READ_CHARACTERS) for whole in wholes]
    asked = {n: _blanks(start, snippets[n]) for n, start in enumerate(starts) if start.variables}
    chosen = tracer.name([*asked.values()], part_of(progress, 0, _NAMING_SHARE))
    names = {number: found for number, found in zip(asked, chosen, strict=True) if found}
    texts = [starts[number].filled(found) for number, found in names.items()]
    traced = tracer.stream(texts, part_of(progress, _NAMING_SHARE, 1 - _NAMING_SHARE))
    results = [Restored({}, "")] * len(snippets)
    for (number, found), text, traces in zip(names.items(), texts, traced, strict=True):
        tokens = _without_names(align(text, traces), starts[number].spans(found))
        results[number] = _restored(wholes[number], found, tokens)
    return results


def _blanks(text: Blanked, snippet: Snippet) -> Blanks:
    return Blanks(text.pieces, text.variables, tuple(keywords(snippet.language.name)), text.others)


def _without_names(tokens: Sequence[Token], spans: Sequence[tuple[int, int]]) -> list[Token]:
    ends = [end for _, end in spans]

    def is_in_a_name(token: Token) -> bool:
        place = bisect_right(ends, token.start)
        return place < len(spans) and spans[place][0] < token.end

    return [structs.replace(t, reason=_CHOSEN) if is_in_a_name(t) else t for t in tokens]


def _restored(whole: Blanked, chosen: Sequence[str], tokens: Sequence[Token]) -> Restored:
    """A local that comes after the part that was read keeps its name."""
    changed = {old: new for old, new in zip(whole.names, chosen, strict=False) if old != new}
    # A secret may be known only by the name that it was written under.
    hidden = whole.over(masked(whole.filled(whole.names)))
    restored = Restored(changed, hidden.filled([*chosen, *whole.names[len(chosen) :]]))
    if sum(bool(token.reason.weight) for token in tokens) < MIN_NOVEL_TOKENS:
        return restored
    tokens = [t if t.reason is _CHOSEN else structs.replace(t, reason=_COUNTED) for t in tokens]
    shown = without_secrets(spelled_as(tokens, restored.text))
    return replace(restored, score=log_pooled_ratio(tokens), tokens=shown)
