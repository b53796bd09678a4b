"""What the early exit and the cascade lose: flags, and the verdict on a whole project.

The unseen units' scores are the shipped calibration's rows, so only the copied ones are traced.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import click

from benchmarks import projects
from benchmarks.frozen import draw_half
from benchmarks.large_sample import draw_groups
from benchmarks.rates import Trial, by_project, flagged, table, without
from benchmarks.scoring import FPR, PROFILE, shipped, with_models
from memlens.detectors.membership.calibration import AUDITED, Calibration, Observation
from memlens.detectors.membership.methods import DEFAULT

Outcome = tuple[bool, bool]  # is flagged in full, stops


def _outcomes(rows: Sequence[Observation], calibration: Calibration) -> list[Outcome]:
    stops = (calibration.after_first_pass(row, FPR)[1] for row in rows)
    return [*zip(flagged(rows, calibration, FPR), stops, strict=True)]


def _row(title: str, outcomes: Sequence[Outcome]) -> list[object]:
    kept = [not stops for is_flagged, stops in outcomes if is_flagged]
    stopping = fmean(stops for _, stops in outcomes)
    return [title, len(outcomes), f"{stopping:.0%}", len(kept), f"{sum(kept)} ({fmean(kept):.1%})"]


def _as_audited(rows: Sequence[Observation], calibration: Calibration) -> list[Observation]:
    return [replace(r, components={AUDITED: calibration.after_first_pass(r, FPR)[0]}) for r in rows]


@click.command(help=__doc__)
@click.argument("half", type=click.Choice(["tuning", "test"]), default="test")
@click.option("--model", default=PROFILE)
def main(half: str, model: str) -> None:
    specimens = draw_half(half) if model == PROFILE else draw_groups()[half]
    with with_models(model) as (scorer, progress):
        calibration = shipped(scorer).calibration
        copied = scorer.observe(specimens, DEFAULT, progress)
    rows = [_row(f"copied, {half}", _outcomes(copied, calibration))]
    for kind, unseen in (("functions", calibration.observations), ("blocks", calibration.blocks)):
        whole = replace(calibration, observations=unseen, blocks=())
        each = (_outcomes(own, without(whole, name)) for name, own in by_project(unseen).items())
        rows.append(_row(f"unseen {kind}", [outcome for own in each for outcome in own]))
    print(table(["", "units", "that stop", "flagged in full", "kept"], rows))
    if model == PROFILE:  # the smaller sample has too few functions from each project
        trial = Trial(_as_audited(calibration.observations, calibration), AUDITED, FPR)
        print(*projects.tables(trial, _as_audited(copied, calibration)), sep="\n")


if __name__ == "__main__":
    main()
