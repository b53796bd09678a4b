"""The default models, as the benchmarks of detection use them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from memlens.analysis import Analyzer
from memlens.cli import options
from memlens.membership.calibration import Calibration
from memlens.membership.store import Stored
from memlens.progress import Progress
from memlens.settings import Settings
from memlens.syntax.snippets import Snippet

PROFILE = "pythia-410m"
FPR = 0.01
SAME_AGE_CHARACTERS = 1_000


@contextmanager
def default_models(*references: str, cache: bool = True) -> Iterator[tuple[Analyzer, Progress]]:
    with options.analyzing(Settings(PROFILE, references), {"no_cache": not cache}) as both:
        yield both


def shipped(analyzer: Analyzer) -> Stored:
    stored = analyzer.judge(FPR).stored
    if stored is None or stored.origin != "shipped":
        raise SystemExit(
            "This measures the shipped calibration. Set MEMLENS_DATA_DIR to an empty folder."
        )
    return stored


def flags(analyzer: Analyzer, snippets: Sequence[Snippet], progress: Progress) -> list[bool | None]:
    """Whether an audit would flag each, or None where it has too few tokens to score."""
    calibration: Calibration = shipped(analyzer).calibration
    examined = analyzer.examine(snippets, progress=progress)
    return [
        None
        if evidence.score is None
        else calibration.p_value(calibration.standardize(evidence.score, s.language.name)) <= FPR
        for s, evidence in zip(snippets, examined, strict=True)
    ]
