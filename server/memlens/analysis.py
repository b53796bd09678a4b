"""The entry point of every front end: text goes in, and plain frozen records come out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from memlens.baseline import Baselines
from memlens.corpus.sampling import Specimen
from memlens.errors import MemlensError
from memlens.functional.records import Regeneration
from memlens.membership import scores
from memlens.membership.calibration import MIN_FUNCTIONS, Calibration, Observation
from memlens.membership.store import find_calibration
from memlens.membership.tokens import Token, align
from memlens.model.choice import choose_model
from memlens.model.client import Host
from memlens.model.resolve import Consent, resolve_pair
from memlens.model.tracer import Tracer, groups
from memlens.model.writing import Writer
from memlens.progress import Progress, part_of, silent
from memlens.regeneration import Regenerator
from memlens.settings import Settings
from memlens.source.discovery import Skipped, discover
from memlens.syntax.functions import Function
from memlens.syntax.outline import Outline, is_auditable, read_outlines
from memlens.verdicts import Judge, Verdict

# Traces of this much text are held at once. Models that take turns in memory swap this often.
_SLICE_CHARACTERS = 1_500_000


@dataclass(frozen=True)
class Evidence:
    """What the models say about one text, whatever file it is in."""

    tokens: Sequence[Token]
    components: scores.Components | None

    @property
    def score(self) -> float | None:
        return None if self.components is None else scores.score(self.components)


@dataclass(frozen=True)
class Entry:
    path: Path
    cell: int | None
    verdict: Verdict


@dataclass(frozen=True)
class Audit:
    judge: Judge
    entries: Sequence[Entry]
    skipped: Sequence[Skipped]

    @property
    def scored(self) -> int:
        return sum(entry.verdict.score is not None for entry in self.entries)

    @property
    def regenerations(self) -> list[Regeneration]:
        return [entry.verdict.regeneration for entry in self.entries if entry.verdict.regeneration]

    def count(self, status: str) -> int:
        return sum(entry.verdict.status == status for entry in self.entries)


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
        self.pair = resolve_pair(name, settings.reference, consent, progress)
        self.tracer = Tracer(self.pair, host, settings.device, settings.precision, cache=cache)
        self.writer = Writer(self.tracer)

    def judge(self, fpr: float) -> Judge:
        return Judge(self.pair, find_calibration(self.pair.identities), fpr)

    def examine(self, texts: Sequence[str], progress: Progress = silent) -> Iterator[Evidence]:
        done, total = 0, sum(map(len, texts))
        for group in groups(texts, _SLICE_CHARACTERS):
            size = sum(map(len, group))
            traced = self.tracer.trace(group, part_of(progress, done / total, size / total))
            for text, traces in zip(group, traced, strict=True):
                tokens = align(text, traces)
                yield Evidence(tokens, scores.measure(tokens))
            done += size

    def audit(
        self,
        paths: Iterable[Path],
        judge: Judge,
        progress: Progress = silent,
        regenerator: Regenerator | None = None,
    ) -> Audit:
        baselines = Baselines()
        progress("Reading files", None)
        found: list[tuple[Path, Outline, Function]] = []
        skipped: list[Skipped] = []
        for path in discover(paths, is_auditable):
            if isinstance(path, Skipped):
                skipped.append(path)
                continue
            for outline in read_outlines(path):
                skipped += skips(str(path), outline)
                kept = (function for function in outline.functions if not function.skip_reason)
                found += [(path, outline, function) for function in kept]
        texts = list(dict.fromkeys(f.text for _, _, f in found if f.is_scorable))
        score = {t: e.score for t, e in zip(texts, self.examine(texts, progress), strict=True)}
        jobs = [(function, outline.text) for _, outline, function in found]
        checks = regenerator.check(jobs, progress) if regenerator else [None] * len(jobs)
        entries = [
            Entry(
                path,
                outline.cell,
                judge.verdict(f, score.get(f.text), partial(baselines.reasons, path), check),
            )
            for (path, outline, f), check in zip(found, checks, strict=True)
        ]
        return Audit(judge, entries, skipped)

    def observe(
        self, specimens: Sequence[Specimen], progress: Progress = silent
    ) -> list[Observation]:
        examined = self.examine([specimen.function.text for specimen in specimens], progress)
        return [
            Observation(s.project, s.function.language.name, len(s.function.text), e.components)
            for s, e in zip(specimens, examined, strict=True)
            if e.components is not None
        ]

    def calibrate(self, specimens: Sequence[Specimen], progress: Progress = silent) -> Calibration:
        _require_enough(len(specimens))
        observations = self.observe(specimens, progress)
        _require_enough(len(observations))
        return Calibration(self.pair.identities, observations)


def skips(path: str, outline: Outline) -> list[Skipped]:
    if outline.problem:
        return [Skipped(path, outline.problem, cell=outline.cell)]
    return [
        Skipped(path, f"{function.name} {reason}", function.start_line, outline.cell)
        for function in outline.functions
        if (reason := function.skip_reason)
    ]


def _require_enough(count: int) -> None:
    if count < MIN_FUNCTIONS:
        raise MemlensError(
            f"Only {count} distinct functions there are long enough to score. A calibration needs "
            f"at least {MIN_FUNCTIONS}, and 99 for the default fpr of 0.01. Give it more code."
        )
