import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from memlens.base.progress import silent
from memlens.studies.evaluation.dataset import Example
from memlens.studies.evaluation.folds import cross_fit
from memlens.studies.evaluation.metrics import performance
from memlens.studies.evaluation.probing import held_out_scores
from memlens.studies.evaluation.results import model_free, separability
from tests.samples import snippet

LABELS = np.arange(400) < 200
PROJECTS = [str(n // 20) for n in range(400)]


def examples(text_of, projects=PROJECTS):
    return [Example(snippet(text_of(n)), bool(LABELS[n]), projects[n]) for n in range(400)]


def test_the_figures_are_scikit_learns_even_with_ties():
    scores = (np.random.default_rng(0).normal(size=400) + LABELS).round(1)
    found = performance(scores, LABELS, PROJECTS)
    fpr, tpr, _ = roc_curve(LABELS, scores, drop_intermediate=False)
    assert found.auroc.value == pytest.approx(roc_auc_score(LABELS, scores))
    assert found.auroc.low < found.auroc.value < found.auroc.high
    for limit, estimate in found.detection.items():
        assert estimate.value == pytest.approx(tpr[fpr <= limit].max())


def test_a_constant_score_finds_nothing_and_few_non_members_resolve_no_low_rate():
    found = performance(np.zeros(250), LABELS[:250], PROJECTS[:250])
    assert (found.auroc.value, found.detection[0.01], found.detection[0.05].value) == (0.5, None, 0)


def test_functions_that_move_with_their_project_widen_the_interval():
    scores = np.random.default_rng(0).normal(size=20).repeat(20)
    together, apart = (performance(scores, LABELS, units).auroc for units in (PROJECTS, range(400)))
    assert together.high - together.low > 3 * (apart.high - apart.low)


def test_nothing_is_tested_on_a_project_that_it_saw():
    def fit_and_score(seen, held_out):
        assert not {PROJECTS[n] for n in seen} & {PROJECTS[n] for n in held_out}
        return np.ones(len(held_out))

    assert cross_fit(examples(str), fit_and_score).tolist() == [1] * 400
    assert cross_fit(examples(str, [str(label) for label in LABELS]), fit_and_score) is None


def test_a_projects_own_words_do_not_make_data_separable():
    baselines = model_free(examples(lambda n: f"word_{n // 20:02} = {n % 20:02}"))
    assert separability(baselines) is None


@pytest.mark.parametrize(
    ("name", "member", "other"),
    [("length", "a", "a a"), ("length", "a a", "a"), ("bag-of-words", "old", "new")],
)
def test_a_baseline_finds_a_planted_giveaway(name, member, other):
    baselines = model_free(examples(lambda n: member if LABELS[n] else other))
    assert f"{name} reaches AUROC 1.00" in separability(baselines)


def test_a_giveaway_is_found_even_with_two_projects_a_label():
    projects = [str(n // 100) for n in range(400)]
    found = examples(lambda n: f"p{n // 100} q{n // 100} {'old' if LABELS[n] else 'new'}", projects)
    assert "bag-of-words reaches AUROC 1.00" in separability(model_free(found))


def test_a_probe_finds_a_signal_and_does_not_learn_projects():
    generator = np.random.default_rng(0)
    by_project = generator.normal(size=(20, 2, 40)).repeat(20, axis=0)
    pooled = (100 + by_project + generator.normal(size=(400, 2, 40))).astype(np.float32)
    assert roc_auc_score(LABELS, held_out_scores(examples(str), pooled, silent)) < 0.7
    pooled[LABELS, :, :8] += 3
    assert roc_auc_score(LABELS, held_out_scores(examples(str), pooled, silent)) > 0.95
