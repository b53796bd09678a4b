import json
import random
from contextlib import closing

import numpy as np
import pytest

from benchmarks.rates import Trial, threshold
from memlens.analysis import Analyzer
from memlens.errors import MemlensError
from memlens.membership import store
from memlens.membership.calibration import Calibration, Observation
from memlens.membership.methods import METHODS, USUAL
from memlens.membership.scores import SCORE_VERSION
from memlens.model.client import Host
from memlens.settings import Settings
from memlens.verdicts import Judge
from tests.samples import FRESH_JAVASCRIPT, FRESH_PYTHON, snippet
from tests.support import write

SHIPPED = store.SHIPPED / "pythia-410m.json"


def components(ratio):
    return {"ratio": ratio, "loss": -1.0, "novel": 50}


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
    scores = np.array([o.components["ratio"] for o in calibration.observations])
    for fpr in (0.001, 0.01, 0.05):
        limit = threshold(scores, fpr)
        assert all((s > limit) == (calibration.p_value(s) <= fpr) for s in [*scores, 1e9])


def test_the_shipped_calibration_is_for_this_score_version_and_these_models(default_pair):
    assert json.loads(SHIPPED.read_text())["score_version"] == SCORE_VERSION
    stored = store.find_calibration(default_pair.identities)
    assert (stored.origin, len(stored.detection.languages)) == ("shipped", 10)
    assert stored.calibration.size > 2_000


def test_the_score_is_still_the_one_that_its_version_names(default_pair):
    """A change here voids every stored calibration: give the new score a new version."""
    expected = {1: [0.190, 0.0864]}[SCORE_VERSION]
    with closing(Host()) as host:
        analyzer = Analyzer(Settings("pythia-410m"), host, lambda rows: None)
        found = [
            e.score
            for e in analyzer.examine([snippet(FRESH_PYTHON), snippet(FRESH_JAVASCRIPT, "js")])
        ]
    assert found == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("method", USUAL, ids=lambda method: method.name)
def test_the_shipped_error_rate_holds_for_projects_left_out(method):
    unseen = store.read_calibration(SHIPPED).of(method).observations
    assert len(unseen) > 2_000
    assert 0.005 <= Trial(unseen, method.component, 0.01).false_positives(unseen).value <= 0.02


def test_a_calibration_with_only_the_first_three_components_still_serves_them(default_pair):
    target, reference = default_pair.identities
    row = {"project": "p", "language": "go", "length": 300, "components": components(0.1)}
    head = {"format": 1, "score_version": 1, "target": target, "references": [reference]}
    path = store.user_path(default_pair.identities)
    write(path.parent, {path.name: json.dumps(head | {"functions": [row] * 99})})
    default, loss, sersem = (
        Judge.find(default_pair, METHODS[name], 0.01) for name in ("default", "loss", "sersem")
    )
    assert default.stored.calibration.p_value(0.2) == loss.stored.calibration.p_value(-0.5) == 0.01
    assert sersem.stored is None and "not calibrated for sersem" in sersem.uncalibrated_notice


def test_a_users_calibration_wins_and_the_one_it_replaces_is_kept(default_pair):
    first, second = (calibration_of([r] * 20, default_pair.identities) for r in (0.1, 0.2))
    store.save_as_users(first)
    _, backup = store.save_as_users(second)
    stored = store.find_calibration(default_pair.identities)
    assert (stored.origin, stored.calibration, stored.detection) == ("user", second, None)
    assert store.read_calibration(backup) == first


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "Upgrade memlens"),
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
