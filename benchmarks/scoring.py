"""The default models, as the benchmarks of detection use them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from memlens.base.progress import Progress
from memlens.cli import options
from memlens.config.settings import Settings
from memlens.detectors.membership.calibration import Calibration
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.detectors.membership.significance import MembershipTest
from memlens.detectors.membership.store import Stored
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
    """Whether an audit would flag each, or None where it has too few tokens to score."""
    calibration: Calibration = shipped(scorer).calibration
    examined = scorer.examine(snippets, progress=progress)
    return [
        None
        if evidence.score is None
        else calibration.p_value(calibration.standardize(evidence.score, s.language.name)) <= FPR
        for s, evidence in zip(snippets, examined, strict=True)
    ]
