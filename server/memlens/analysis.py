"""The entry point of every front end: text goes in, and plain frozen records come out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING

from memlens.corpus.sampling import Specimen
from memlens.errors import MemlensError
from memlens.membership.calibration import MIN_FUNCTIONS, Calibration, Observation
from memlens.membership.methods import (
    DEFAULT,
    FIRST_DEFAULT,
    METHODS,
    MIN_NOVEL_TOKENS,
    USUAL,
    Method,
    Reading,
    altered_copies,
    measure,
)
from memlens.membership.store import find_calibration
from memlens.membership.tokens import Token, align, joined_log_probs
from memlens.model.choice import choose_model
from memlens.model.client import Host
from memlens.model.resolve import Consent, Pair, resolve_pair
from memlens.model.tracer import Tracer, groups
from memlens.model.writing import Writer
from memlens.profiles import calibrated_references
from memlens.progress import Progress, part_of, silent
from memlens.settings import Settings
from memlens.syntax.masks.sersem import character_mask
from memlens.syntax.renaming import LEVELS, at_level, new_names, renamed
from memlens.syntax.scopes import local_variables
from memlens.syntax.snippets import Snippet
from memlens.verdicts import Judge
from memlens.workspace import SLICE_BYTES

if TYPE_CHECKING:
    from memlens.membership.probes import Floats


@dataclass(frozen=True)
class Evidence:
    """One method's score for a function, and the tokens with the weights that produced it."""

    tokens: Sequence[Token]
    score: float | None  # None where it has too few novel tokens


@dataclass(frozen=True)
class Renamed:
    """A function's score with some of its local names replaced by random ones."""

    names: tuple[str, ...]
    score: float | None
    log_prob: float  # the target's mean


class Analyzer:
    """One target and its references. Making one may download them; they load on first need."""

    def __init__(
        self,
        settings: Settings,
        host: Host,
        consent: Consent,
        progress: Progress = silent,
        *,
        cache: bool = True,
    ) -> None:
        name = choose_model(settings.model, settings.device, host)
        references = settings.reference or calibrated_references(name)
        self.pair = resolve_pair(name, references, consent, progress)
        self.tracer = tracer_for(self.pair, host, settings, cache=cache)
        self.writer = Writer(self.tracer)

    def judge(self, fpr: float, method: str = DEFAULT.name) -> Judge:
        return Judge.find(self.pair, method_for(self.pair, method), fpr)

    def read(
        self, snippets: Sequence[Snippet], method: Method = DEFAULT, progress: Progress = silent
    ) -> Iterator[Reading]:
        """Each reading serves `method`, and every method that needs only the usual traces."""
        texts = [snippet.text for snippet in snippets]
        done, total, pending = 0, sum(map(len, texts)), iter(snippets)
        for group in groups(texts, SLICE_BYTES):
            size = sum(map(len, group))
            traced = self.tracer.stream(group, part_of(progress, done / total, size / total))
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
        traced = self.tracer.trace(copies, models=[self.pair.target])
        altered = [joined_log_probs(c, trace) for c, (trace,) in zip(copies, traced, strict=True)]
        return replace(reading, altered=altered)

    def activations(self, snippet: Snippet) -> "Floats":
        """The target's, pooled for a probe."""
        from memlens.model.pooling import pool

        weights = [reason.weight for reason in character_mask(snippet)]
        return pool(self.tracer, self.pair.target, snippet.text, weights)

    def examine(
        self, snippets: Sequence[Snippet], method: Method = DEFAULT, progress: Progress = silent
    ) -> Iterator[Evidence]:
        for reading in self.read(snippets, method, progress):
            weighed = method.weigh(reading)
            is_enough = reading.novel >= MIN_NOVEL_TOKENS
            yield Evidence(weighed.tokens, method.compute(weighed) if is_enough else None)

    def standardize(self, snippets: Sequence[Snippet], scores: Iterable[float]) -> list[float]:
        """The default's scores, by language, if these models have a calibration for that."""
        stored = find_calibration(self.pair.identities)
        return [
            stored.calibration.standardize(score, snippet.language.name) if stored else score
            for snippet, score in zip(snippets, scores, strict=True)
        ]

    def rename(self, snippet: Snippet, judge: Judge, progress: Progress = silent) -> list[Renamed]:
        """The function as it is, and at each level that changes more of its names."""
        variables = local_variables(snippet)
        names = new_names(variables, snippet.text, seed=0)
        steps = (at_level(names, level) for level in range(LEVELS + 1))
        texts = {tuple(step): renamed(snippet.text, variables, step) for step in steps}
        examined = self.examine(
            [replace(snippet, text=t) for t in texts.values()], judge.method, progress
        )
        return [
            Renamed(
                changed,
                judge.standardize(evidence.score, snippet.language.name),
                fmean(token.log_prob for token in evidence.tokens),
            )
            for changed, evidence in zip(texts, examined, strict=True)
        ]

    def observe(
        self, specimens: Sequence[Specimen], method: Method = DEFAULT, progress: Progress = silent
    ) -> list[Observation]:
        """Scores by `method`, and by every method that needs only the usual traces."""
        readings = self.read([s.function.snippet for s in specimens], method, progress)
        methods = dict.fromkeys([*USUAL, FIRST_DEFAULT, method])
        return [
            Observation(
                s.project, s.function.language.name, len(s.function.text), measure(r, methods)
            )
            for s, r in zip(specimens, readings, strict=True)
            if r.novel >= MIN_NOVEL_TOKENS
        ]

    def calibrate(
        self, specimens: Sequence[Specimen], method: Method = DEFAULT, progress: Progress = silent
    ) -> Calibration:
        _require_enough(len(specimens))
        observations = self.observe(specimens, method, progress)
        _require_enough(len(observations))
        return Calibration(self.pair.identities, observations)


def method_for(pair: Pair, name: str) -> Method:
    if name != "probe":
        return METHODS[name]
    from memlens.membership.probes import usable_probe  # spares other runs numpy's import

    return replace(METHODS[name], probe=usable_probe(pair.target))


def tracer_for(pair: Pair, host: Host, settings: Settings, *, cache: bool) -> Tracer:
    device, precision = settings.device, settings.precision
    return Tracer(pair, host, device, precision, cache=cache, cache_gb=settings.cache_gb)


def _require_enough(count: int) -> None:
    if count < MIN_FUNCTIONS:
        raise MemlensError(
            f"Only {count} distinct functions there are long enough to score. A calibration needs "
            f"at least {MIN_FUNCTIONS}, and 99 for the default fpr of 0.01. Give it more code."
        )
