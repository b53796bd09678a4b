"""The workspace verdict, on made-up scores in which each project has a level of its own."""

import random

import pytest

from memlens.detectors.membership.calibration import Calibration, Observation
from memlens.detectors.membership.projects import judge_project


def project(generator, size, shift=0.0):
    level = generator.gauss(shift, 0.4)
    return [generator.gauss(level, 1) for _ in range(size)]


def calibration_of(projects):
    rows = [(str(n), score) for n, scores in enumerate(projects) for score in scores]
    return Calibration((), [Observation(name, "go", 300, {"loss": s}) for name, s in rows], "loss")


@pytest.mark.parametrize("size", [20, 70, 1_000])
def test_unseen_projects_of_any_size_are_rarely_accused_and_trained_ones_are_found(size):
    generator, wrong, right = random.Random(size), [], []
    for _ in range(60):
        calibration = calibration_of([project(generator, 70) for _ in range(30)])
        wrong += [judge_project(project(generator, size), calibration) for _ in range(10)]
        right.append(judge_project(project(generator, size, shift=2.5), calibration))
    assert sum(v.verdict == "evidence_of_training" for v in wrong) <= 0.06 * len(wrong)
    assert sum(v.verdict == "evidence_of_training" for v in right) >= 0.95 * len(right)


@pytest.mark.parametrize(
    ("projects", "functions", "verdict", "words"),
    [
        (19, 20, "evidence_of_training", "above all 19 unseen projects (p = 0.05)"),
        (18, 500, "inconclusive", "19 projects of 20 functions or more, and there are 18"),
        (30, 19, "inconclusive", "20 distinct scored functions, not 19"),
    ],
)
def test_too_little_to_go_on_is_inconclusive(projects, functions, verdict, words):
    generator = random.Random(0)
    calibration = calibration_of([project(generator, size) for size in [70] * projects + [5]])
    found = judge_project([50.0] * functions, calibration)
    assert found.verdict == verdict and words in found.sentence


def test_without_a_calibration_there_is_no_verdict():
    assert judge_project([50.0] * 99, None).verdict == "inconclusive"
