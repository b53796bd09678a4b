import json
import random
from contextlib import closing

import numpy as np
import pytest

from benchmarks.rates import Trial, by_project, flagged, own_threshold
from memlens.analysis.profiles import open_models
from memlens.base.errors import MemlensError
from memlens.config.settings import Settings
from memlens.detectors.membership import store
from memlens.detectors.membership.calibration import Calibration, Observation, threshold
from memlens.detectors.membership.methods import DEFAULT, DEFAULT_V1, USUAL
from memlens.detectors.membership.scores import SCORE_VERSION
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.inference.client import LocalHost
from tests.samples import FRESH_JAVASCRIPT, FRESH_PYTHON, snippet
from tests.support import audit, write

SHIPPED = store.SHIPPED / "pythia-410m.json"


def components(ratio):
    return {"pooled": ratio, "loss": -1.0, "novel": 50}


def calibration_of(ratios, identities=("target", "reference")):
    return Calibration(identities, [Observation("p", "go", 300, components(r)) for r in ratios])


def test_a_p_value_counts_ties_and_the_function_itself():
    calibration = calibration_of([0.1, 0.2, 0.2, 0.3])
    p_values = [calibration.p_value(ratio) for ratio in (0, 0.2, 0.25, 9)]
    assert p_values == [1, 4 / 5, 2 / 5, 1 / 5]


def test_a_rate_that_the_calibration_cannot_resolve_is_refused():
    calibration_of([0.0] * 99).require_resolution(0.01)
    with pytest.raises(MemlensError, match=r"below 1/99.*at least 99 functions"):
        calibration_of([0.0] * 98).require_resolution(0.01)


def test_the_benchmark_flags_exactly_what_the_product_flags():
    generator = random.Random(0)
    calibration = calibration_of([generator.randrange(150) / 100 for _ in range(299)])
    scores = np.array([o.components["pooled"] for o in calibration.observations])
    for fpr in (0.001, 0.01, 0.05):
        limit = threshold(sorted(scores), fpr)
        assert all((s > limit) == (calibration.p_value(s) <= fpr) for s in [*scores, 1e9])


def test_the_benchmark_has_the_product_s_threshold_for_a_language():
    calibration = Calibration(
        (), varied("go", 1, 3) + varied("c", 1, 2), "pooled", by_language=True
    )
    for language in ("go", "c"):
        own = [s for p, own in calibration.scores_by_project.items() if language in p for s in own]
        for fpr in (0.005, 0.01, 0.05):
            limit = max(threshold(calibration.scores, fpr), own_threshold(np.array(own), fpr))
            for score in calibration.scores:
                assert (score > limit) == (calibration.p_value(score, language) <= fpr)


def test_the_shipped_calibration_is_for_this_score_version_and_these_models(default_models):
    assert json.loads(SHIPPED.read_text())["score_version"] == SCORE_VERSION
    stored = store.find_calibration(default_models.identities)
    assert (stored.origin, len(stored.detection.languages)) == ("shipped", 10)
    assert stored.calibration.size > 2_000


@pytest.mark.parametrize(
    ("method", "references", "expected"),
    [(DEFAULT_V1, ("pythia-160m",), [0.190, 0.0864]), (DEFAULT, (), [0.0369, -0.0597])],
)
def test_a_score_is_still_the_one_that_its_version_names(
    default_models, method, references, expected
):
    """A change here voids every stored calibration: give the new score a new version."""
    snippets = [snippet(FRESH_PYTHON), snippet(FRESH_JAVASCRIPT, "js")]
    with closing(LocalHost()) as host:
        scorer = MembershipScorer(
            open_models(Settings("pythia-410m", references), host, lambda rows: None)
        )
        found = [evidence.score for evidence in scorer.examine(snippets, method)]
    assert found == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("method", USUAL, ids=lambda method: method.name)
def test_the_shipped_error_rate_holds_for_projects_left_out(method):
    for path in store.SHIPPED.glob("*.json"):
        unseen = store.read_calibration(path).of(method).observations
        assert len(unseen) > (1_000 if path.stem == "pythia-1.4b" else 2_000)
        trial = Trial(unseen, method.component, 0.01)
        projects = by_project(unseen).items()
        flags = sum(sum(flagged(own, trial.without(name), 0.01)) for name, own in projects)
        assert 0.002 <= flags / len(unseen) <= 0.015


def test_the_large_model_is_calibrated_on_older_code_too():
    rows = store.read_calibration(store.SHIPPED / "pythia-1.4b.json").observations
    older = [row for row in rows if row.project.startswith("file ")]
    assert len(older) > 100
    assert {row.language for row in older} == {"c", "go", "javascript", "python"}


def test_the_shipped_error_rate_holds_for_blocks_of_projects_left_out():
    unseen = store.read_calibration(SHIPPED).blocks
    assert len(unseen) > 1_000
    assert 0.001 <= Trial(unseen, "pooled", 0.01).false_positives(unseen).value <= 0.01


def test_a_calibration_of_the_first_version_keeps_its_score_and_its_reference(
    default_models, tmp_path
):
    target, reference, _ = default_models.identities
    scores = {"ratio": 0.1, "loss": -9.0, "novel": 50}
    row = {"project": "p", "language": "go", "length": 300, "components": scores}
    head = {"format": 1, "score_version": 1, "target": target, "references": [reference]}
    path = store.user_path((target, reference))
    write(path.parent, {path.name: json.dumps(head | {"functions": [row] * 99})})
    write(tmp_path, {"a.py": FRESH_PYTHON})
    report = audit(".")
    model, (function,) = report["model"], report["functions"]
    assert (model["calibration"], model["score_version"], len(model["references"])) == (
        "user",
        1,
        1,
    )
    assert (function["score"], function["p_value"]) == (pytest.approx(0.19, abs=0.006), 0.01)
    assert audit(".", "--method", "loss")["functions"][0]["p_value"] == 0.01
    assert "for sersem" in audit(".", "--method", "sersem")["functions"][0]["summary"]

    store.save_as_users(calibration_of([0.1] * 99, default_models.identities))
    assert audit(".")["model"]["score_version"] == 2


def test_the_former_reference_alone_still_has_a_shipped_calibration(default_models):
    assert store.find_calibration(default_models.identities[:2]).origin == "shipped"


def varied(language, deviation, projects, size=70):
    generator = random.Random(language)
    return [
        Observation(f"{language} {n}", language, 300, components(generator.gauss(0, deviation)))
        for n in range(projects)
        for _ in range(size)
    ]


def test_a_wide_language_does_not_set_the_threshold_of_a_narrow_one():
    calibration = Calibration((), varied("go", 1, 3) + varied("c", 0.1, 3) + varied("rust", 0.1, 1))
    narrow, wide, scarce, absent = (
        calibration.standardize(0.5, language) for language in ("c", "go", "rust", "java")
    )
    assert calibration.p_value(narrow) < 0.01 < calibration.p_value(wide)
    assert wide < scarce == absent < narrow


def test_a_small_calibration_or_one_large_project_leaves_scores_as_they_are():
    for observations in (varied("go", 1, 3, size=30), varied("go", 1, 1, size=900)):
        assert Calibration((), observations).standardize(0.5, "go") == 0.5


def test_a_users_calibration_wins_and_the_one_it_replaces_is_kept(default_models):
    first, second = (calibration_of([r] * 20, default_models.identities) for r in (0.1, 0.2))
    store.save_as_users(first)
    _, backup = store.save_as_users(second)
    stored = store.find_calibration(default_models.identities)
    assert (stored.origin, stored.calibration, stored.detection) == ("user", second, None)
    assert store.read_calibration(backup) == first


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "Upgrade memlens"),
        ({"score_version": 99}, "score version 99"),
        ({"functions": [{}]}, "damaged"),
    ],
)
def test_a_calibration_is_never_guessed_at(tmp_path, change, message):
    path = tmp_path / "c.json"
    store.write_calibration(calibration_of([0.1]), path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(MemlensError, match=message):
        store.read_calibration(path)
