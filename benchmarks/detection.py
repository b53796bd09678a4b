"""Error rate and detection of the default on the frozen sample, beside the other methods.

The unseen functions' scores are the shipped calibrations' rows, so only the others are traced.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import click

from benchmarks import projects
from benchmarks.frozen import MANIFEST, draw_copied, verified
from benchmarks.rates import Rate, Trial, table
from benchmarks.same_age import draw_same_age
from benchmarks.scoring import FPR, SAME_AGE_CHARACTERS, default_models, record_detection, shipped
from memlens.detectors.membership.calibration import Observation
from memlens.detectors.membership.methods import DEFAULT, METHODS, USUAL, Method
from memlens.detectors.membership.samples.sampling import Specimen
from memlens.detectors.membership.store import Stored
from memlens.syntax.languages import TITLES

_LENGTHS = ((200, 300), (300, 500), (500, 1_000), (1_000, 2_000), (2_000, None))

Subset = Callable[[Observation], bool]


@dataclass(frozen=True)
class _Scored:
    """Every group of functions under one choice of references."""

    stored: Stored
    groups: dict[str, Sequence[Observation]]


class _Contender:
    def __init__(self, scored: _Scored, method: Method) -> None:
        self.groups = scored.groups
        self.trial = Trial(self.groups["unseen"], method.component, FPR)

    def rate(self, group: str, subset: Subset = lambda _: True) -> Rate:
        measure = self.trial.false_positives if group == "unseen" else self.trial.detection
        return measure(filter(subset, self.groups[group]))

    def cell(self, group: str, subset: Subset) -> str:
        return str(self.rate(group, subset)) if any(map(subset, self.groups[group])) else ""


@click.command(help=__doc__)
@click.option("--record", is_flag=True, help="Update the rates that memlens reports.")
def main(record: bool) -> None:
    drawn = verified(draw_copied())
    groups = {half: [i.specimen for i in drawn if i.group == half] for half in ("tuning", "test")}
    groups["same age"] = draw_same_age(SAME_AGE_CHARACTERS)
    both, one = _score(groups), _score(groups, "pythia-160m")
    default = _Contender(both, DEFAULT)
    published = {f"`{m.name}`": _Contender(one, m) for m in USUAL if not m.is_default}
    published["`reference`, with both"] = _Contender(both, METHODS["reference"])
    contenders = {
        "`default`": default,
        "`default`, with pythia-160m alone": _Contender(one, DEFAULT),
        **published,
    }
    print(
        *_tables(contenders, max(published, key=lambda n: published[n].rate("test").value)),
        sep="\n",
    )
    print(*projects.tables(default.trial, both.groups["copied"]), sep="\n")
    for scored in (both, one) if record else ():
        record_detection(scored.stored, _Contender(scored, DEFAULT).trial, scored.groups["copied"])


def _tables(contenders: dict[str, _Contender], best: str) -> Iterator[str]:
    default, rival = contenders["`default`"], contenders[best]
    groups = "unseen", "same age", "tuning", "test", "copied"
    sizes = ["{0.functions} in {0.projects}".format(default.rate(group)) for group in groups]
    rows = [[name, *(one.rate(group) for group in groups)] for name, one in contenders.items()]
    yield table(["flagged", *groups], [["*functions in projects*", *sizes], *rows])
    found, found_by_rival = default.rate("test"), rival.rate("test")
    times = found.value / found_by_rival.value
    yield f"Test half, against {best}: {times:.1f} times, {found - found_by_rival} more.\n"

    def language(name: str) -> list[str]:
        subset = partial(_in_language, name)
        ours = (default.cell(group, subset) for group in ("unseen", "same age", "copied", "test"))
        return [TITLES[name], *ours, rival.cell("test", subset)]

    columns = ["unseen", "same age", "copied", "test", f"test, {best}"]
    yield table(["language", *columns], map(language, TITLES))
    spans = {
        f"{a} to {b - 1}" if b else f"{a} and up": partial(_in_span, a, b) for a, b in _LENGTHS
    }
    by_length = [
        [n, default.cell("unseen", s), default.cell("copied", s)] for n, s in spans.items()
    ]
    yield table(["characters", "unseen", "copied"], by_length)


def _in_language(name: str, observation: Observation) -> bool:
    return observation.language == name


def _in_span(low: int, high: int | None, observation: Observation) -> bool:
    return low <= observation.length and (high is None or observation.length < high)


def _score(specimens: dict[str, list[Specimen]], *references: str) -> _Scored:
    with default_models(*references) as (scorer, progress):
        stored = shipped(scorer)
        groups: dict[str, Sequence[Observation]] = {
            name: scorer.observe(group, DEFAULT, progress) for name, group in specimens.items()
        }
    unseen = stored.calibration.observations
    lines = (line.split("\t") for line in MANIFEST.read_text().splitlines())
    frozen = Counter(project for group, project, _ in lines if group == "unseen")
    if Counter(observation.project for observation in unseen) - frozen:
        raise SystemExit(f"{stored.path} was not built from the frozen sample.")
    return _Scored(
        stored, groups | {"unseen": unseen, "copied": [*groups["tuning"], *groups["test"]]}
    )


if __name__ == "__main__":
    main()
