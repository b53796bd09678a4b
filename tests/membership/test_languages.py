"""The error rate holds in each language and kind of unit, or they are not judged."""

import random
from dataclasses import replace

import pytest

from memlens.detectors.membership import store
from memlens.detectors.membership.calibration import Calibration, Observation
from memlens.detectors.membership.restoring import NO_SCORE, RESTORED
from memlens.syntax.languages import TITLES
from tests.samples import FRESH_JAVASCRIPT, FRESH_PYTHON, TINY
from tests.support import audit, commit, memlens, write


def rows(language, draw, count=300):
    return [Observation(f"{language} {n % 3}", language, 300, draw()) for n in range(count)]


def test_a_language_with_a_long_tail_is_flagged_no_more_than_the_others():
    generator = random.Random(0)

    def tailed():
        return {"pooled": generator.gauss(0, 1) + 6 * (generator.random() < 0.05)}

    others = [rows(name, lambda: {"pooled": generator.gauss(0, 1)}) for name in "abcdefghi"]
    pooled = Calibration((), [row for own in others for row in own] + rows("rust", tailed))
    fresh = [tailed()["pooled"] for _ in range(3_000)]

    def rate(calibration):
        values = (calibration.standardize(score, "rust") for score in fresh)
        return sum(calibration.p_value(value, "rust") <= 0.01 for value in values) / len(fresh)

    assert rate(replace(pooled, by_language=True)) < 0.02 < 0.035 < rate(pooled)


@pytest.mark.parametrize("path", sorted(store.SHIPPED.glob("*.json")), ids=lambda path: path.stem)
def test_a_shipped_calibration_judges_every_language_restores_names_and_exits_early(path):
    functions = store.read_calibration(path)
    blocks = replace(functions, observations=functions.blocks)
    assert functions.by_language and functions.first_pass and blocks.first_pass
    assert functions.restoring.smallest_fpr <= 0.001  # so that a flag can be a warning
    for calibration in (functions, functions.restoring, blocks):
        assert all(calibration.vouches_for(language, 0.01) for language in TITLES)


def test_two_scores_share_one_rate():
    generator = random.Random(0)

    def both():
        restored = NO_SCORE if generator.random() < 0.1 else generator.gauss(2, 3)
        return {"pooled": generator.gauss(0, 1), RESTORED: restored}

    calibration = Calibration((), rows("go", both, 3_000), by_language=True).restoring

    def p_value(scores):
        written = calibration.standardize(scores["pooled"], "go")
        restored = calibration.standardize_restored(scores[RESTORED], "go")
        return calibration.p_value(max(written, restored), "go")

    flagged = sum(p_value(both()) <= 0.02 for _ in range(5_000))
    assert flagged / 5_000 == pytest.approx(0.02, abs=0.007)


@pytest.mark.parametrize("by_language", [True, False])
def test_one_that_it_does_not_know_is_not_judged(tmp_path, tiny_models, by_language):
    lowest = rows("python", lambda: {"pooled": -9.0}, 99)
    store.save_as_users(Calibration(tiny_models.identities, lowest, by_language=by_language))
    write(tmp_path, {"a.py": FRESH_PYTHON, "b.js": FRESH_JAVASCRIPT})
    report = audit(*TINY)
    python, javascript = report["functions"]
    assert python["status"] == "flagged"
    assert javascript["status"] == ("uncalibrated" if by_language else "flagged")
    if by_language:
        assert "too few JavaScript functions" in javascript["summary"]
        assert report["coverage"]["examined_lines"] == FRESH_PYTHON.count("\n")
        assert (report["summary"]["scored"], report["summary"]["expected_by_chance"]) == (1, 0.01)
        assert "too few like them: 1 JavaScript function" in memlens("audit", *TINY).stdout
        commit(tmp_path, {"a.py": FRESH_PYTHON})
        write(tmp_path, {"c.js": FRESH_JAVASCRIPT})
        gate = audit("--diff", "HEAD", "--fail-on", "note", *TINY, status=1)["gate"]
        assert "Nothing could judge 6 lines of JavaScript" in gate["message"]
