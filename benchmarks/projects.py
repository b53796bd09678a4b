"""How often the workspace verdict is wrong about unseen projects, and right about copied ones."""

import random
from collections.abc import Iterator, Sequence
from statistics import fmean

from benchmarks.rates import Trial, by_project, share, shown, table
from memlens.detectors.membership.calibration import Calibration, Observation
from memlens.detectors.membership.projects import judge_project

_SIZES = (20, 50)
_DRAWS = 200


def tables(trial: Trial, copied: Sequence[Observation]) -> Iterator[str]:
    """An unseen project is judged by a calibration that was built without it."""
    unseen, members = by_project(trial.calibration.observations), by_project(copied)
    rows, found = [], {}
    for size in _SIZES:
        wrong = [
            _chance(own, trial.without(name), size)
            for name, own in unseen.items()
            if len(own) >= size
        ]
        found[size] = {
            name: _chance(own, trial.calibration, size)
            for name, own in members.items()
            if len(own) >= size
        }
        right = list(found[size].values())
        rows.append([size, *(x for c in (wrong, right) for x in (len(c), share(sum(c), len(c))))])
    yield table(["functions", "unseen projects", "false alarms", "copied projects", "found"], rows)
    verdicts = {
        name: judge_project(shown(own, trial.calibration), trial.calibration)
        for name, own in members.items()
    }
    for kind in ("evidence_of_training", "none_found", "inconclusive"):
        yield f"{kind}: {', '.join(name for name, v in verdicts.items() if v.verdict == kind)}\n"


def _chance(project: Sequence[Observation], calibration: Calibration, size: int) -> float:
    """That a seeded draw of its functions gets the verdict."""
    scores, generator = shown(project, calibration), random.Random(0)
    draws = (generator.sample(scores, size) for _ in range(_DRAWS if size < len(scores) else 1))
    return fmean(judge_project(d, calibration).verdict == "evidence_of_training" for d in draws)
