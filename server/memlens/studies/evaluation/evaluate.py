"""Every method on one labelled data set, beside the baselines that need no model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from memlens.base.progress import Progress
from memlens.detectors.membership.methods import ABLATIONS, DEFAULT, METHODS, Method
from memlens.detectors.membership.probes import Floats
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.detectors.membership.significance import MembershipTest
from memlens.models.resolve import ModelSet
from memlens.studies.evaluation.dataset import Dataset, Example, balanced_sample
from memlens.studies.evaluation.probing import held_out_scores
from memlens.studies.evaluation.results import BASELINES, Result, model_free, separability
from memlens.syntax.units import MIN_CHARACTERS


@dataclass(frozen=True)
class Evaluation:
    dataset: Dataset
    models: ModelSet | None  # None where only the model-free baselines ran
    results: Mapping[str, Result]
    ablation: Mapping[str, Result]  # SynPrune, by the group that it does not prune
    separability: str | None

    @property
    def is_separable(self) -> bool | None:
        """None where that cannot be ruled out."""
        is_tested = all(self.results[name].overall for name in BASELINES)
        return bool(self.separability) if is_tested or self.separability else None

    @property
    def warnings(self) -> list[str]:
        found = []
        if self.separability:
            found.append(
                f"{self.separability} Members differ from non-members in more than membership, "
                "so a method's figure here may measure age, style or length."
            )
        if unfitted := [name for name, result in self.results.items() if result.scores is None]:
            found.append(
                f"Not measured: {', '.join(unfitted)}. A fitted method is tested on other projects "
                "than it saw, and one label has too few projects or functions for that."
            )
        return found

    @property
    def notes(self) -> list[str]:
        short = sum(len(e.snippet.text) < MIN_CHARACTERS for e in self.dataset.examples)
        note = f"Functions under {MIN_CHARACTERS} characters, which an audit would not score"
        return [*self.dataset.notes, *([f"{note}: {short:,}."] if short else [])]


def evaluate(
    dataset: Dataset,
    scorer: MembershipScorer | None,
    names: Collection[str],
    slow_sample: int,
    progress: Progress,
) -> Evaluation:
    """Methods that need more than the usual traces see a sample of `slow_sample` functions."""
    examples = dataset.examples
    results: dict[str, Result] = {}
    ablation: dict[str, Result] = {}
    if scorer:
        usual = {n: method for n, method in METHODS.items() if n in names and not method.is_slow}
        ablated = ABLATIONS if "synprune" in names else {}
        results = _scored(examples, scorer, usual | ablated, progress)
        ablation = {group: results.pop(group) for group in ablated}
        few = balanced_sample(examples, slow_sample)
        if "pac" in names:
            results |= _scored(few, scorer, {"pac": METHODS["pac"]}, progress)
        if "probe" in names:
            pooled = activations(few, scorer, progress)
            results["probe"] = Result(few, held_out_scores(few, pooled, progress))
    progress("Fitting the model-free baselines", None)
    baselines = model_free(examples)
    models = scorer.models if scorer else None
    return Evaluation(dataset, models, results | baselines, ablation, separability(baselines))


def activations(
    examples: Sequence[Example], scorer: MembershipScorer, progress: Progress
) -> Floats:
    pooled = []
    for done, example in enumerate(examples):
        progress("Pooling activations", done / len(examples))
        pooled.append(scorer.activations(example.snippet))
    return np.stack(pooled)


def _scored(
    examples: Sequence[Example],
    scorer: MembershipScorer,
    methods: Mapping[str, Method],
    progress: Progress,
) -> dict[str, Result]:
    """All of `methods` must do with what the first one reads."""
    if not methods:
        return {}
    # The default is scored as an audit would show it.
    test = MembershipTest.find(scorer.models, 1) if DEFAULT.name in methods else None
    methods = {**methods, DEFAULT.name: test.method} if test else methods
    snippets = [example.snippet for example in examples]
    readings = scorer.read(snippets, next(iter(methods.values())), progress)
    table = np.array([[method.score(one) for method in methods.values()] for one in readings])
    columns = dict(zip(methods, table.T, strict=True))
    if test:
        languages = [snippet.language.name for snippet in snippets]
        columns[DEFAULT.name] = np.array([*map(test.standardize, columns[DEFAULT.name], languages)])
    return {name: Result(examples, column) for name, column in columns.items()}
