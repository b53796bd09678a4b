"""pythia-1.4b: its calibration, and what it finds.

Every trace is cached, so a run resumes.
"""

from collections.abc import Iterator, Mapping, Sequence

import click

from benchmarks.large_sample import draw_groups
from benchmarks.rates import Trial, share, table
from benchmarks.scoring import FPR, record_detection, shipped, with_models
from memlens.detectors.membership.calibration import Observation
from memlens.detectors.membership.methods import DEFAULT, USUAL
from memlens.detectors.membership.samples.sampling import Specimen
from memlens.detectors.membership.store import (
    SHIPPED,
    write_calibration,
)
from memlens.syntax.languages import TITLES

PROFILE = "pythia-1.4b"
Groups = Mapping[str, Sequence[Specimen]]


def _observed(groups: Groups, names: Sequence[str]) -> list[list[Observation]]:
    with with_models(PROFILE) as (scorer, progress):
        return [scorer.observe(groups[name], DEFAULT, progress) for name in names]


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
def calibrate() -> None:
    """Rebuild the shipped calibration."""
    groups = draw_groups()
    # This model knows the style of large old projects, so new code alone sets too low a bar.
    specimens = [*groups["unseen"], *groups["older"], *groups["blocks"]]
    with with_models(PROFILE) as (scorer, progress):
        calibration = scorer.calibrate(specimens, DEFAULT, progress)
    write_calibration(calibration, SHIPPED / f"{PROFILE}.json")


@main.command()
@click.option("--record", is_flag=True, help="Update the rates that memlens reports.")
def report(record: bool) -> None:
    """Measure the shipped calibration on the halves that no choice was made on."""
    with with_models(PROFILE) as (scorer, _):
        stored = shipped(scorer)
    names = "test", "same age", "long", "tuning"
    groups = draw_groups()
    test, same_age, long, tuning = _observed(groups, names)
    functions, blocks = stored.calibration.observations, stored.calibration.blocks
    older = {specimen.project for specimen in groups["older"]}
    unseen, copied = [o for o in functions if o.project not in older], tuning + test
    trials = {method.name: Trial(functions, method.component, FPR) for method in USUAL}
    rows = (
        [
            f"`{name}`",
            own.false_positives(unseen),
            *map(own.detection, (same_age, tuning, test, copied)),
        ]
        for name, own in trials.items()
    )
    sizes = (
        f"{len(g)} in {len({o.project for o in g})}"
        for g in (unseen, same_age, tuning, test, copied)
    )
    headings = "flagged", "unseen", "same age", "tuning", "test", "copied"
    print(table(headings, [["*functions in projects*", *sizes], *rows]))
    default = trials[DEFAULT.name]
    print(
        table(["language", "unseen", "copied", "test"], _by_language(default, unseen, copied, test))
    )
    flagged = round(default.false_positives(long).value * len(long))
    print(f"Long unseen functions: {flagged} of {len(long)}, {share(flagged, len(long))}")
    print(f"{len(blocks)} blocks:", Trial(blocks, DEFAULT.component, FPR).false_positives(blocks))
    every_age = [*same_age, *(o for o in functions if o.project in older)]
    print("All same-age files, each left out:", default.false_positives(every_age))
    if record:
        record_detection(stored, default, copied)


def _by_language(
    trial: Trial, unseen: Sequence[Observation], *copied: Sequence[Observation]
) -> Iterator[list[object]]:
    for name, title in TITLES.items():
        found = (trial.detection(own) if (own := _of(name, group)) else "" for group in copied)
        yield [title, trial.false_positives(_of(name, unseen)), *found]


def _of(language: str, observations: Sequence[Observation]) -> list[Observation]:
    return [own for own in observations if own.language == language]


if __name__ == "__main__":
    main()
