"""What the early exit loses: flags on copied projects, and the verdict on a whole project.

The unseen units' scores are the shipped calibration's rows, so only the copied ones are traced.
"""

from collections.abc import Sequence
from statistics import fmean

from benchmarks import projects
from benchmarks.frozen import draw_copied, verified
from benchmarks.rates import Trial, by_project, shown, table
from benchmarks.scoring import FPR, default_models, shipped
from memlens.detectors.membership.calibration import Calibration, Observation
from memlens.detectors.membership.methods import DEFAULT
from memlens.detectors.membership.openings import OPENING, goes_on

Outcome = tuple[bool, bool, bool]  # is long, is flagged in full, stops


def _by_openings(rows: Sequence[Observation]) -> Sequence[Observation]:
    first_pass = Calibration((), rows).first_pass
    return first_pass.observations if first_pass else rows


def _outcomes(rows: Sequence[Observation], calibration: Calibration) -> list[Outcome]:
    first = calibration.first_pass
    assert first
    scores = zip(rows, shown(rows, calibration), shown(_by_openings(rows), first), strict=True)
    return [
        (
            is_long := OPENING in row.components,
            calibration.p_value(whole) <= FPR,
            is_long and not goes_on(first.p_value(opening), FPR),
        )
        for row, whole, opening in scores
    ]


def _row(title: str, outcomes: Sequence[Outcome]) -> list[object]:
    flagged = [(is_long, stops) for is_long, is_flagged, stops in outcomes if is_flagged]
    long, lost = (sum(column) for column in zip(*flagged, strict=True))
    stopping = fmean(stops for is_long, _, stops in outcomes if is_long)
    kept = f"{len(flagged) - lost} ({1 - lost / len(flagged):.1%})"
    return [title, f"{len(outcomes):,}", f"{stopping:.0%}", len(flagged), long, kept]


def main() -> None:
    drawn = verified(draw_copied())
    with default_models() as (scorer, progress):
        calibration = shipped(scorer).calibration
        halves = {
            half: scorer.observe([i.specimen for i in drawn if i.group == half], DEFAULT, progress)
            for half in ("tuning", "test")
        }
    rows = [_row(f"copied, {half}", _outcomes(own, calibration)) for half, own in halves.items()]
    for kind, unseen in (("functions", calibration.observations), ("blocks", calibration.blocks)):
        trial = Trial(unseen, DEFAULT.component, FPR)
        each = (_outcomes(own, trial.without(name)) for name, own in by_project(unseen).items())
        rows.append(_row(f"unseen {kind}", [outcome for own in each for outcome in own]))
    print(table(["", "units", "long ones that stop", "flagged in full", "long", "kept"], rows))
    trial = Trial(_by_openings(calibration.observations), DEFAULT.component, FPR)
    print(*projects.tables(trial, _by_openings([*halves["tuning"], *halves["test"]])), sep="\n")


if __name__ == "__main__":
    main()
