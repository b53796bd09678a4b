"""The default models, as the benchmarks of detection use them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial

from benchmarks.rates import Trial
from memlens.base.progress import Progress
from memlens.cli import options
from memlens.config.settings import Settings
from memlens.detectors.membership.calibration import Observation
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.detectors.membership.significance import MembershipTest
from memlens.detectors.membership.store import Detection, Stored, detection_path
from memlens.syntax.languages import TITLES
from memlens.syntax.snippets import Snippet

PROFILE = "pythia-410m"
FPR = 0.01
SAME_AGE_CHARACTERS = 1_000


@contextmanager
def with_models(
    target: str, *references: str, cache: bool = True
) -> Iterator[tuple[MembershipScorer, Progress]]:
    flags = {"no_cache": not cache}
    with options.running(Settings(target, references), flags) as (tracer, progress):
        yield MembershipScorer(tracer), progress


default_models = partial(with_models, PROFILE)


def shipped(scorer: MembershipScorer) -> Stored:
    stored = MembershipTest.find(scorer.models, FPR).stored
    if stored is None or stored.origin != "shipped":
        raise SystemExit(
            "This measures the shipped calibration. Set MEMLENS_DATA_DIR to an empty folder."
        )
    return stored


def flags(
    scorer: MembershipScorer, snippets: Sequence[Snippet], progress: Progress
) -> list[bool | None]:
    """Whether an audit with full scores would flag each as written, or None where it has none."""
    return [None if p is None else p <= FPR for p in p_values(scorer, snippets, progress)]


def p_values(
    scorer: MembershipScorer, snippets: Sequence[Snippet], progress: Progress
) -> Iterator[float | None]:
    calibration = shipped(scorer).calibration
    for snippet, evidence in zip(
        snippets, scorer.examine(snippets, progress=progress), strict=True
    ):
        if evidence.score is None:
            yield None
        else:
            language = snippet.language.name
            yield calibration.p_value(calibration.standardize(evidence.score, language), language)


def record_detection(stored: Stored, trial: Trial, copied: Sequence[Observation]) -> None:
    """Write the rates that memlens reports for a shipped calibration."""

    def rate(own: Iterable[Observation]) -> float:
        return round(trial.detection(own).value, 3)

    rates = {name: rate(o for o in copied if o.language == name) for name in TITLES}
    detection = Detection(FPR, rate(copied), rates)
    detection_path(stored.path).write_text(json.dumps(asdict(detection), indent=1) + "\n")
