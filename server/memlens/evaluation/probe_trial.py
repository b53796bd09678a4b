"""A probe fitted on labelled data, and whether it can be believed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memlens.analysis import Analyzer
from memlens.errors import MemlensError
from memlens.evaluation.dataset import Dataset, balanced_sample
from memlens.evaluation.evaluate import activations
from memlens.evaluation.probing import FEWEST, fit, held_out_scores
from memlens.evaluation.results import Result, model_free, separability
from memlens.membership.probes import Probe, text_digest
from memlens.progress import Progress

_ABOUT_AS_WELL = 0.1  # in AUROC


@dataclass(frozen=True)
class ProbeTrial:
    probe: Probe
    results: Mapping[str, Result]  # the probe and the baselines, on projects that they did not see
    warnings: Sequence[str]


def fit_probe(dataset: Dataset, analyzer: Analyzer, size: int, progress: Progress) -> ProbeTrial:
    examples = balanced_sample(dataset.examples, size)
    pooled = activations(examples, analyzer, progress)
    tested = Result(examples, held_out_scores(examples, pooled, progress))
    if tested.overall is None:
        raise MemlensError(
            "A probe is tested on other projects than it saw. It needs members and non-members "
            f"from two or more projects, and {FEWEST} of each outside every project."
        )
    baselines = model_free(examples)
    whole = baselines if len(examples) == len(dataset.examples) else model_free(dataset.examples)
    confound = separability(whole) or separability(baselines)
    warnings = []
    auroc = tested.overall.auroc
    if confound:
        best = max(
            r.overall.auroc.value for r in (*whole.values(), *baselines.values()) if r.overall
        )
        comparison = (
            "about as well as" if best >= auroc.value - _ABOUT_AS_WELL else "less well than"
        )
        warnings.append(
            f"{confound} That separates it {comparison} the probe does, at {auroc}. The probe may "
            "have learned age, style or length, so it will raise no findings."
        )
    if auroc.low <= 0.5:
        warnings.append(f"The probe is no better than chance on other projects: AUROC {auroc}.")
    probe = Probe(
        analyzer.pair.target.identity,
        fit(examples, pooled, progress),
        frozenset(text_digest(example.snippet.text) for example in examples),
        confound,
    )
    return ProbeTrial(probe, {"probe": tested} | baselines, warnings)
