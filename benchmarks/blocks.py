"""The share of unseen blocks that is flagged, from the shipped calibrations' rows.

Each project is judged by a calibration without it. No model runs.
"""

from benchmarks.rates import Trial, table
from benchmarks.scoring import FPR
from memlens.detectors.membership.methods import DEFAULT
from memlens.detectors.membership.store import SHIPPED, read_calibration
from memlens.syntax.languages import TITLES


def main() -> None:
    rows = []
    for path in sorted(SHIPPED.glob("*.json"), reverse=True):
        calibration = read_calibration(path)
        for kind, own in (("functions", calibration.observations), ("blocks", calibration.blocks)):
            trial = Trial(own, DEFAULT.component, FPR)
            each = (trial.false_positives(o for o in own if o.language == n).value for n in TITLES)
            overall = trial.false_positives(own)
            rows.append([path.stem, f"{len(own):,} {kind}", overall, *(f"{v:.1%}" for v in each)])
    print(table(["calibration", "units", "flagged", *TITLES.values()], rows))


if __name__ == "__main__":
    main()
