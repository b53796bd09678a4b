"""Scoring functions with a target and its references."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

from memlens.base.cache import SCORES
from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, part_of, silent
from memlens.base.sequences import batches
from memlens.detectors.membership.calibration import MIN_FUNCTIONS, Calibration, Observation
from memlens.detectors.membership.methods import (
    DEFAULT,
    DEFAULT_V1,
    MIN_NOVEL_TOKENS,
    USUAL,
    Components,
    Method,
    Reading,
    altered_copies,
    measure,
)
from memlens.detectors.membership.openings import OPENING, opening_score
from memlens.detectors.membership.samples.sampling import Specimen
from memlens.detectors.membership.significance import MembershipTest, method_for
from memlens.detectors.membership.tokens import Token, align, joined_log_probs, without_secrets
from memlens.inference.trace import Encoding
from memlens.inference.tracer import Tracer
from memlens.syntax.masks.sersem import character_mask
from memlens.syntax.renaming import LEVELS, at_level, new_names, renamed
from memlens.syntax.scopes import local_variables
from memlens.syntax.snippets import Snippet

if TYPE_CHECKING:
    from memlens.detectors.membership.probes import Floats

# Traces of this much text are held at once. Models that take turns in memory swap this often.
_CHARACTERS_AT_ONCE = 1_500_000


@dataclass(frozen=True)
class Scored:
    """One method's score for a function, and the tokens with the weights that produced it."""

    tokens: Sequence[Token]
    score: float | None  # None where it has too few novel tokens

    @property
    def shown(self) -> Sequence[Token]:
        return without_secrets(self.tokens)


@dataclass(frozen=True)
class Renamed:
    """A function's score with some of its local names replaced by random ones."""

    names: tuple[str, ...]
    score: float | None
    log_prob: float  # the target's mean


class MembershipScorer:
    def __init__(self, tracer: Tracer, *, rebuilt_ids: bool = False) -> None:
        self.tracer, self.models = tracer, tracer.models
        self._encoding: Encoding = "rebuilt" if rebuilt_ids else "own"

    @cached_property
    def _default(self) -> Method:
        return method_for(self.models, DEFAULT.name)

    def read(
        self,
        snippets: Sequence[Snippet],
        method: Method = DEFAULT,
        progress: Progress = silent,
        *,
        are_openings: bool = False,
    ) -> Iterator[Reading]:
        """Each reading serves `method`, and every method that needs only the usual traces."""
        texts = [snippet.text for snippet in snippets]
        done, total, pending = 0, sum(map(len, texts)), iter(snippets)
        for group in batches(texts, _CHARACTERS_AT_ONCE, len):
            size = sum(map(len, group))
            traced = self.tracer.stream(
                group,
                part_of(progress, done / total, size / total),
                encoding=self._encoding,
                are_openings=are_openings,
            )
            for text, traces in zip(group, traced, strict=True):
                reading = Reading(next(pending), align(text, traces))
                if method.is_slow:
                    progress(f"Scoring by {method.name}", done / total)
                    reading = self._extended(reading, method)
                yield reading
                done += len(text)

    def _extended(self, reading: Reading, method: Method) -> Reading:
        if method.probe:
            return replace(reading, probed=method.probe.score(self.activations(reading.snippet)))
        copies = altered_copies(reading.snippet.text)
        traced = self.tracer.stream(copies, models=[self.models.target], encoding=self._encoding)
        altered = [joined_log_probs(c, trace) for c, (trace,) in zip(copies, traced, strict=True)]
        return replace(reading, altered=altered)

    def activations(self, snippet: Snippet) -> "Floats":
        """The target's, pooled for a probe."""
        from memlens.inference.pooling import pool

        weights = [reason.weight for reason in character_mask(snippet)]
        return pool(self.tracer, self.models.target, snippet.text, weights)

    def examine(
        self,
        snippets: Sequence[Snippet],
        method: Method = DEFAULT,
        progress: Progress = silent,
        *,
        are_openings: bool = False,
    ) -> Iterator[Scored]:
        for reading in self.read(snippets, method, progress, are_openings=are_openings):
            weighed = method.weigh(reading)
            is_enough = reading.novel >= MIN_NOVEL_TOKENS
            yield Scored(weighed.tokens, method.compute(weighed) if is_enough else None)

    def recall(
        self,
        snippets: Sequence[Snippet],
        method: Method = DEFAULT,
        progress: Progress = silent,
        *,
        are_openings: bool = False,
    ) -> Iterator[Scored]:
        """As `examine`, but a score that is in the cache comes without its tokens."""
        self.tracer.require_current()
        store, keys = self.tracer.store, [self._key(snippet, method) for snippet in snippets]
        known = [store.get(SCORES, key) if key else None for key in keys]
        new = [snippet for snippet, own in zip(snippets, known, strict=True) if not own]
        examined = self.examine(new, method, progress, are_openings=are_openings)
        for snippet, own in zip(snippets, known, strict=True):
            scored = Scored((), json.loads(own)) if own else next(examined)
            if not own and (key := self._key(snippet, method)):  # the modes are known by now
                store.put(SCORES, key, json.dumps(scored.score).encode())
            yield scored

    def _key(self, snippet: Snippet, method: Method) -> str | None:
        """Only a default's version says when its scores change."""
        traces = self.tracer.joint_key(snippet.text, self._encoding) if method.is_default else None
        return traces and f"{method.component}\0{snippet.language.name}\0{traces}"

    def rename(
        self, snippet: Snippet, test: MembershipTest, progress: Progress = silent
    ) -> list[Renamed]:
        """The function as it is, and at each level that changes more of its names."""
        variables = local_variables(snippet)
        names = new_names(variables, snippet.text, seed=0)
        steps = (at_level(names, level) for level in range(LEVELS + 1))
        texts = {tuple(step): renamed(snippet.text, variables, step) for step in steps}
        examined = self.examine(
            [replace(snippet, text=t) for t in texts.values()], test.method, progress
        )
        return [
            Renamed(
                changed,
                test.standardize(evidence.score, snippet.language.name),
                fmean(token.log_prob for token in evidence.tokens),
            )
            for changed, evidence in zip(texts, examined, strict=True)
        ]

    def observe(
        self, specimens: Sequence[Specimen], method: Method = DEFAULT, progress: Progress = silent
    ) -> list[Observation]:
        """Scores by `method`, and by every method that needs only the usual traces."""
        readings = self.read([s.unit.snippet for s in specimens], method, progress)
        methods = dict.fromkeys([*USUAL, DEFAULT_V1, self._default, method])

        def components(reading: Reading) -> Components:
            opening = opening_score(reading.snippet.text, reading.tokens)
            return {**measure(reading, methods), **({} if opening is None else {OPENING: opening})}

        return [
            Observation(s.project, s.unit.language.name, len(s.unit.text), components(r))
            for s, r in zip(specimens, readings, strict=True)
            if r.novel >= MIN_NOVEL_TOKENS
        ]

    def calibrate(
        self, specimens: Sequence[Specimen], method: Method = DEFAULT, progress: Progress = silent
    ) -> Calibration:
        functions, blocks = (
            [s for s in specimens if s.unit.kind == k] for k in ("function", "block")
        )
        _require_enough(len(functions))
        share = len(functions) / len(specimens)
        observations = self.observe(functions, method, part_of(progress, 0, share))
        _require_enough(len(observations))
        observed = self.observe(blocks, method, part_of(progress, share, 1 - share))
        return Calibration(self.models.identities, observations, self._default.component, observed)


def _require_enough(count: int) -> None:
    if count < MIN_FUNCTIONS:
        raise MemlensError(
            f"Only {count} distinct functions there are long enough to score. A calibration needs "
            f"at least {MIN_FUNCTIONS}, and 99 for the default fpr of 0.01. Give it more code."
        )
