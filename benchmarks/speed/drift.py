"""Whether the shipped calibration holds for today's engine: a sample of it is scored afresh."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from statistics import fmean

import click

from benchmarks.frozen import draw_unseen, verified
from benchmarks.rates import shown, table
from benchmarks.scoring import FPR, default_models, shipped
from benchmarks.speed.rig import Figures, kept
from memlens.detectors.membership.calibration import Calibration, Observation
from memlens.detectors.membership.samples.sampling import Specimen, seeded_rank
from memlens.detectors.membership.scoring import MembershipScorer

_FUNCTIONS, _AT_ONCE = 300, 50


def _identity(observation: Observation) -> str:
    """A calibration holds no code, so this is all that tells its rows apart."""
    return f"{observation.project} {observation.language} {observation.length}"


def _scores(calibration: Calibration, observations: Sequence[Observation]) -> Figures:
    counts = Counter(map(_identity, observations))
    unique = [o for o in observations if counts[_identity(o)] == 1]
    return dict(zip(map(_identity, unique), shown(unique, calibration), strict=True))


def _afresh(scorer: MembershipScorer, specimens: Sequence[Specimen]) -> Figures:
    return _scores(shipped(scorer).calibration, scorer.observe(specimens))


@click.command(help=__doc__)
def main() -> None:
    specimens = [item.specimen for item in verified(draw_unseen())]
    specimens.sort(key=lambda specimen: seeded_rank(specimen.function.text))
    now: Figures = {}
    with default_models(cache=False) as (scorer, _):
        calibration = shipped(scorer).calibration
        for first in range(0, _FUNCTIONS, _AT_ONCE):
            part = specimens[first : first + _AT_ONCE]
            now |= kept(f"drift {first}", partial(_afresh, scorer, part))
    then = _scores(calibration, calibration.observations)
    pairs = [(then[identity], now[identity]) for identity in now if identity in then]
    shifts = [abs(new - old) for old, new in pairs]
    flags = [[calibration.p_value(score) <= FPR for score in pair] for pair in pairs]
    headings = "functions", "mean shift", "largest", "flagged then", "now", "changed"
    counts = *map(sum, zip(*flags, strict=True)), sum(old != new for old, new in flags)
    print(table(headings, [[len(pairs), f"{fmean(shifts):.2g}", f"{max(shifts):.2g}", *counts]]))


if __name__ == "__main__":
    main()
