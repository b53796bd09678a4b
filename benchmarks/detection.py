"""Error rate and detection of the default score on the frozen sample, beside plain loss.

The unseen functions' scores are the shipped calibration's rows, so only the copied ones are traced.
"""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict
from functools import partial

import click

from benchmarks.frozen import MANIFEST, draw_copied, verified
from benchmarks.rates import Trial, table
from memlens.analysis import Analyzer
from memlens.cli.options import announce_download
from memlens.cli.terminal import showing_progress
from memlens.membership.calibration import Observation
from memlens.membership.methods import DEFAULT
from memlens.membership.store import SHIPPED, Detection, detection_path, read_calibration
from memlens.model.client import Host
from memlens.settings import Settings
from memlens.syntax.languages import TITLES

PROFILE = "pythia-410m"
_CALIBRATION = SHIPPED / f"{PROFILE}.json"
_LENGTHS = ((200, 300), (300, 500), (500, 1_000), (1_000, 2_000), (2_000, None))

Subset = Callable[[Observation], bool]


@click.command(help=__doc__)
@click.option("--fpr", default=0.01, show_default=True)
@click.option("--record", is_flag=True, help="Update the rates that memlens reports.")
def main(fpr: float, record: bool) -> None:
    unseen, halves = _unseen(), _copied()
    copied = halves["tuning"] + halves["test"]
    default, loss = Trial(unseen, DEFAULT.component, fpr), Trial(unseen, "loss", fpr)

    flagged = default.false_positives(unseen), loss.false_positives(unseen)
    rows = [["unseen", flagged[0].projects, flagged[0].functions, *flagged, ""]]
    for name, part in {"all": copied, **{f"{h} half": o for h, o in halves.items()}}.items():
        ours, plain = default.detection(part), loss.detection(part)
        rows.append([f"copied, {name}", ours.projects, ours.functions, ours, plain, ours - plain])
    print(table(["flagged", "projects", "functions", "memlens", "plain loss", "difference"], rows))

    def row(title: str, subset: Subset) -> list[object]:
        wrong = default.false_positives(filter(subset, unseen))
        found, plain = (trial.detection(filter(subset, copied)) for trial in (default, loss))
        sizes = [f"{rate.functions} in {rate.projects}" for rate in (wrong, found)]
        return [title, sizes[0], wrong, sizes[1], found, f"{plain.value:.1%}"]

    columns = ["unseen (in projects)", "flagged", "copied (in projects)", "found", "by plain loss"]
    languages = {name: partial(_in_language, name) for name in TITLES}
    print(table(["language", *columns], [row(TITLES[n], s) for n, s in languages.items()]))
    lengths = {
        f"{a} to {b - 1}" if b else f"{a} and up": partial(_in_span, a, b) for a, b in _LENGTHS
    }
    print(table(["characters", *columns], [row(*item) for item in lengths.items()]))

    if record:
        rates = {
            n: round(default.detection(filter(s, copied)).value, 3) for n, s in languages.items()
        }
        detection = Detection(fpr, round(default.detection(copied).value, 3), rates)
        detection_path(_CALIBRATION).write_text(json.dumps(asdict(detection), indent=1) + "\n")


def _in_language(name: str, observation: Observation) -> bool:
    return observation.language == name


def _in_span(low: int, high: int | None, observation: Observation) -> bool:
    return low <= observation.length and (high is None or observation.length < high)


def _unseen() -> Sequence[Observation]:
    observations = read_calibration(_CALIBRATION).observations
    lines = (line.split("\t") for line in MANIFEST.read_text().splitlines())
    frozen = Counter(project for group, project, _ in lines if group == "unseen")
    if Counter(observation.project for observation in observations) - frozen:
        raise SystemExit(f"{_CALIBRATION} was not built from the frozen sample.")
    return observations


def _copied() -> dict[str, list[Observation]]:
    drawn = verified(draw_copied())
    with closing(Host()) as host, showing_progress() as progress:
        analyzer = Analyzer(Settings(model=PROFILE), host, announce_download, progress)
        return {
            half: analyzer.observe(
                [i.specimen for i in drawn if i.group == half], DEFAULT, progress
            )
            for half in ("tuning", "test")
        }


if __name__ == "__main__":
    main()
