"""A probe fitted on labelled data, and whether it can be believed."""

from collections.abc import Mapping
from dataclasses import dataclass

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress
from memlens.detectors.membership.probes import Probe, text_digest
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.studies.evaluation.dataset import Dataset, balanced_sample
from memlens.studies.evaluation.evaluate import activations
from memlens.studies.evaluation.metrics import Estimate
from memlens.studies.evaluation.probing import FEWEST, fit, held_out_scores
from memlens.studies.evaluation.results import Result, model_free, separability

_ABOUT_AS_WELL = 0.1  # in AUROC


@dataclass(frozen=True)
class ProbeTrial:
    probe: Probe
    results: Mapping[str, Result]  # the probe and the baselines, on projects that they did not see


def fit_probe(
    dataset: Dataset, scorer: MembershipScorer, size: int, progress: Progress
) -> ProbeTrial:
    examples = balanced_sample(dataset.examples, size)
    pooled = activations(examples, scorer, progress)
    tested = Result(examples, held_out_scores(examples, pooled, progress))
    if tested.overall is None:
        raise MemlensError(
            "A probe is tested on other projects than it saw. It needs members and non-members "
            f"from two or more projects, and {FEWEST} of each outside every project."
        )
    baselines = model_free(examples)
    whole = baselines if len(examples) == len(dataset.examples) else model_free(dataset.examples)
    probe = Probe(
        scorer.models.target.identity,
        fit(examples, pooled, progress),
        frozenset(text_digest(example.snippet.text) for example in examples),
        _objection(tested.overall.auroc, baselines, whole),
    )
    return ProbeTrial(probe, {"probe": tested} | baselines)


def _objection(auroc: Estimate, *baselines: Mapping[str, Result]) -> str | None:
    confound = next(filter(None, map(separability, baselines)), None)
    if auroc.low <= 0.5 and not confound:
        return f"The probe is no better than chance on other projects: AUROC {auroc}."
    best = max(r.overall.auroc.value for each in baselines for r in each.values() if r.overall)
    is_close = best >= auroc.value - _ABOUT_AS_WELL
    if not is_close and not confound:
        return None
    comparison = "about as well as" if is_close else "less well than"
    return (
        f"{confound or ''} A model-free baseline ({best:.2f}) separates the data {comparison} the "
        f"probe ({auroc.value:.2f}), which may have learned age, style or length."
    ).lstrip()
