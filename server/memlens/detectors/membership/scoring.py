"""Scoring functions with a target and its references."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

from memlens.base.cache import SCORES
from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, part_of, silent
from memlens.base.sequences import batches
from memlens.detectors.membership import cascade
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
from memlens.detectors.membership.restoring import NO_SCORE, RESTORED, restore
from memlens.detectors.membership.samples.sampling import Specimen
from memlens.detectors.membership.significance import MembershipTest, method_for
from memlens.detectors.membership.tokens import Token, align, joined_log_probs, without_secrets
from memlens.inference.trace import Encoding, Trace
from memlens.inference.tracer import Tracer
from memlens.models.resolve import Model
from memlens.syntax.masks.sersem import character_mask
from memlens.syntax.renaming import LEVELS, at_level, new_names, renamed
from memlens.syntax.scopes import local_variables
from memlens.syntax.snippets import Snippet

if TYPE_CHECKING:
    from memlens.detectors.membership.probes import Floats

# Traces of this much text are held at once. Models that take turns in memory swap this often.
_CHARACTERS_AT_ONCE = 1_500_000
_RESTORING_SHARE = 0.35  # of the work on functions


@dataclass(frozen=True)
class Scored:
    """One method's score for a function, and the tokens with the weights that produced it."""

    tokens: Sequence[Token]
    score: float | None  # None where it has too few novel tokens
    references_read: int | None = None  # where the cascade stopped before the last

    @property
    def shown(self) -> Sequence[Token]:
        return without_secrets(self.tokens)


@dataclass(frozen=True)
class Renamed:
    """A function's score with some of its local names replaced by random ones."""

    names: tuple[str, ...]
    score: float | None
    log_prob: float  # the target's mean
    p_value: float | None = None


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

    def sift(
        self,
        snippets: Sequence[Snippet],
        order: Sequence[Model],
        goes_on: Callable[[Snippet, int, float | None], bool],
        progress: Progress = silent,
        *,
        are_openings: bool = False,
    ) -> list[Scored]:
        """As `recall` by the default, but the references read in turn: see `cascade`.

        `goes_on` is asked after each but the last, with the references so far and their score.
        """
        self.tracer.require_current()
        results: dict[Snippet, Scored] = {}
        traces: dict[tuple[Model, str], Trace] = {}
        going = [*dict.fromkeys(snippets)]
        for references in range(1, len(order)):
            models, is_last = order[: references + 1], references == len(order) - 1
            keys = {snippet: self._key(snippet, DEFAULT, models) for snippet in going}
            known = {s: key and self.tracer.store.get(SCORES, key) for s, key in keys.items()}
            for place, model in enumerate(models):
                texts = [s.text for s in going if not known[s] and (model, s.text) not in traces]
                step = part_of(progress, place / len(order), 1 / len(order))
                read = self.tracer.stream(
                    texts, step, [model], encoding=self._encoding, are_openings=are_openings
                )
                traces |= {(model, t): trace for t, (trace,) in zip(texts, read, strict=True)}
            for snippet in going:
                if stored := known[snippet]:
                    score, tokens = json.loads(stored), []
                else:
                    shown = self.models.all if is_last else models
                    tokens = align(snippet.text, [traces[model, snippet.text] for model in shown])
                    score = cascade.score_so_far(tokens, references)
                    if key := self._key(snippet, DEFAULT, models):
                        self.tracer.store.put(SCORES, key, json.dumps(score).encode())
                results[snippet] = (
                    Scored(tokens, score) if is_last else Scored((), score, references)
                )
            going = [s for s in going if not is_last and goes_on(s, references, results[s].score)]
        return [results[snippet] for snippet in snippets]

    def _key(self, snippet: Snippet, method: Method, models: Sequence[Model] = ()) -> str | None:
        """Only a default's version says when its scores change."""
        if not method.is_default:
            return None
        traces = self.tracer.joint_key(snippet.text, self._encoding, models)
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
                value := test.standardize(evidence.score, snippet.language.name),
                fmean(token.log_prob for token in evidence.tokens),
                test.p_value(value, snippet.language.name),
            )
            for changed, evidence in zip(texts, examined, strict=True)
        ]

    def observe(
        self,
        specimens: Sequence[Specimen],
        method: Method = DEFAULT,
        progress: Progress = silent,
        *,
        restores: bool = False,
    ) -> list[Observation]:
        """Scores by `method`, and by every method that needs only the usual traces."""
        snippets, share = [s.unit.snippet for s in specimens], _RESTORING_SHARE if restores else 0
        extras: list[Components] = [{}] * len(snippets)
        if restores:
            restored = restore(self.tracer, snippets, part_of(progress, 0, share))
            extras = [{RESTORED: NO_SCORE if r.score is None else r.score} for r in restored]
        readings = self.read(snippets, method, part_of(progress, share, 1 - share))
        methods = dict.fromkeys([*USUAL, DEFAULT_V1, self._default, method])

        def components(reading: Reading) -> Components:
            opening = opening_score(reading.snippet.text, reading.tokens)
            stages = cascade.stage_scores(reading.snippet.text, reading.tokens)
            openings = {} if opening is None else {OPENING: opening}
            return {**measure(reading, methods), **openings, **stages}

        return [
            Observation(
                s.project, s.unit.language.name, len(s.unit.text), {**components(r), **extra}
            )
            for s, r, extra in zip(specimens, readings, extras, strict=True)
            if r.novel >= MIN_NOVEL_TOKENS
        ]

    def calibrate(
        self,
        specimens: Sequence[Specimen],
        method: Method = DEFAULT,
        progress: Progress = silent,
        *,
        restores: bool = True,
    ) -> Calibration:
        restores &= self._default == DEFAULT  # a fine-tune's score is another one
        functions, blocks = (
            [s for s in specimens if s.unit.kind == k] for k in ("function", "block")
        )
        _require_enough(len(functions))
        share = len(functions) / len(specimens)
        observations = self.observe(
            functions, method, part_of(progress, 0, share), restores=restores
        )
        _require_enough(len(observations))
        observed = self.observe(blocks, method, part_of(progress, share, 1 - share))
        identities, component = self.models.identities, self._default.component
        return Calibration(identities, observations, component, observed, by_language=True)


def _require_enough(count: int) -> None:
    if count < MIN_FUNCTIONS:
        raise MemlensError(
            f"Only {count} distinct functions there are long enough to score. A calibration needs "
            f"at least {MIN_FUNCTIONS}, and 99 for the default fpr of 0.01. Give it more code."
        )
