"""The two measures of one model on one data set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean

from memlens.base.progress import Progress, part_of
from memlens.detectors.membership.samples.sampling import seeded_rank
from memlens.inference.messages import Written
from memlens.inference.trace import Trace
from memlens.inference.tracer import Tracer
from memlens.inference.writing import Writer
from memlens.models.resolve import Model
from memlens.studies.sensitivity.answers import Marker, choose_way
from memlens.studies.sensitivity.tasks import VULNERABILITY
from memlens.studies.sensitivity.variants import Ladder, Variant

MEASURES = ("advantage", "sensitivity")
_TASKS_AT_ONCE = 16  # an interruption loses no more than their answers


@dataclass(frozen=True)
class Item:
    ladder: Ladder
    notes: Sequence[str]
    log_probs: Sequence[float] = ()  # by level: the mean for the reference's tokens
    performance: Sequence[float] = ()  # by level: the mean mark of the sampled answers
    scored_by: str | None = None

    @property
    def advantage(self) -> float | None:
        """Nats a token that the reference loses, on average over the changed levels."""
        return self.log_probs[0] - fmean(self.log_probs[1:]) if self.log_probs else None

    @property
    def sensitivity(self) -> float | None:
        """The largest drop between neighbouring levels."""
        drops = [before - after for before, after in pairwise(self.performance)]
        return max(0.0, *drops) if drops else None


@dataclass(frozen=True)
class Series:
    title: str
    model: Model
    data: str
    items: Sequence[Item]

    def values(self, measure: str) -> list[float]:
        return [value for item in self.items if (value := getattr(item, measure)) is not None]

    def curves(self, name: str) -> list[Sequence[float]]:
        return [curve for item in self.items if (curve := getattr(item, name))]


@dataclass(frozen=True)
class Plan:
    sample: int | None  # how many tasks get sampled answers; None for all
    execute: bool
    seed: int


def measure(
    ladders: Sequence[Ladder], model: Model, tracer: Tracer, plan: Plan, progress: Progress
) -> list[Item]:
    items = list(_with_likelihoods(ladders, tracer, progress))
    whole = [n for n, ladder in enumerate(ladders) if ladder.is_whole]
    chosen = sorted(whole, key=lambda n: seeded_rank(ladders[n].task.prompt))[: plan.sample]
    labels = {ladder.task.reference for ladder in ladders if ladder.task.kind == VULNERABILITY}
    writer = Writer(tracer)
    for first in range(0, len(chosen), _TASKS_AT_ONCE):
        group = chosen[first : first + _TASKS_AT_ONCE]
        step = part_of(progress, first / len(chosen), len(group) / len(chosen))
        ways = {n: choose_way(ladders[n], execute=plan.execute) for n in group}
        markers = {n: Marker(ladders[n], way, labels) for n, (way, _) in ways.items()}
        asked = {
            n: [m.prompts(v, plan.seed) for v in m.ladder.variants] for n, m in markers.items()
        }
        prompts = [prompt for levels in asked.values() for level in levels for prompt in level]
        written = dict(zip(prompts, writer.write(model, prompts, step), strict=True))
        for n in group:
            answers = [[written[prompt] for prompt in level] for level in asked[n]]
            items[n] = _marked(items[n], markers[n], answers, ways[n][1])
    return items


def _marked(item: Item, marker: Marker, answers: list[list[Written]], note: str | None) -> Item:
    if any(answer.lacked_room for level in answers for answer in level):
        note = "Its prompt leaves no room for a whole answer in the model's context."
        return replace(item, notes=[*item.notes, note])
    is_cut = marker.way == "tests" and any(answer.is_cut for level in answers for answer in level)
    notes = [*item.notes, note, "Some answers ran into the token limit." if is_cut else None]
    marks = [
        fmean(marker.mark(variant, answer) for answer in level)
        for variant, level in zip(item.ladder.variants, answers, strict=True)
    ]
    return replace(item, performance=marks, scored_by=marker.way, notes=list(filter(None, notes)))


def _with_likelihoods(
    ladders: Sequence[Ladder], tracer: Tracer, progress: Progress
) -> Iterator[Item]:
    for first in range(0, len(ladders), 8 * _TASKS_AT_ONCE):
        group = ladders[first : first + 8 * _TASKS_AT_ONCE]
        variants = [variant for ladder in group if ladder.is_whole for variant in ladder.variants]
        step = part_of(progress, first / len(ladders), len(group) / len(ladders))
        traced = tracer.trace([v.prompt + v.reference for v in variants], step)
        found = {v: _reference_log_prob(v, t) for v, (t,) in zip(variants, traced, strict=True)}
        for ladder in group:
            log_probs = [found[variant] for variant in ladder.variants if ladder.is_whole]
            yield Item(ladder, ladder.notes, log_probs)


def _reference_log_prob(variant: Variant, trace: Trace) -> float:
    """A token that straddles the prompt's end belongs to the reference."""
    tokens = zip(trace.ends, trace.log_probs, strict=True)
    return fmean([p for end, p in tokens if end > len(variant.prompt)] or trace.log_probs[-1:])
