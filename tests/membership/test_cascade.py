"""An audit asks a reference only while a flag is possible, and goes through likely files first."""

import os
import random
from dataclasses import replace

import pytest

from memlens.analysis.ordering import rank_for
from memlens.config.settings import Settings
from memlens.detectors.membership import cascade, store
from memlens.detectors.membership.openings import opening_of
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.detectors.membership.significance import MembershipTest
from memlens.inference.client import LocalHost
from memlens.inference.tracer import Tracer
from tests.samples import FRESH_PYTHON, lengthy, snippet
from tests.support import audit, write


def calibrate(centre):
    """Give the shipped calibration a stage whose unseen scores lie around this."""
    shipped, generator = (
        store.read_calibration(store.SHIPPED / "pythia-410m.json"),
        random.Random(0),
    )
    rows = [
        replace(
            row, components=row.components | {cascade.stage_name(1): generator.gauss(centre, 0.1)}
        )
        for row in shipped.observations
    ]
    store.save_as_users(replace(shipped, observations=rows))


@pytest.mark.parametrize(("centre", "read"), [(9, 1), (-9, None)])
@pytest.mark.parametrize("flags", [(), ("--no-cache",)])
def test_it_stops_at_the_first_ordinary_score(
    default_models, tmp_path, monkeypatch, centre, read, flags
):
    calibrate(centre)
    write(tmp_path, {"a.py": FRESH_PYTHON})
    (full,) = audit("--full-scores")["functions"]
    asked, ask = [], Tracer._request
    monkeypatch.setattr(
        Tracer, "_request", lambda s, m, job: asked.append((m, job)) or ask(s, m, job)
    )
    report = audit(*flags)
    (function,) = report["functions"]
    assert function.get("references_read") == read
    assert report["summary"]["screened"] == (read is not None)
    assert function["status"] == "not_flagged"
    if read is None:
        assert function["score"] == pytest.approx(full["score"], abs=0.05)
    readers = [model for model, job in asked if job.texts]
    assert readers == (list(default_models.all[: 3 if read is None else read + 1]) if flags else [])


def test_a_calibration_has_the_scores_that_the_cascade_gives(default_models):
    scorer = MembershipScorer(Tracer(default_models, LocalHost(), Settings(), cache=True))
    whole = snippet(lengthy(0).rstrip())
    opening, seen = replace(whole, text=opening_of(whole.text)), {}

    def goes_on(_snippet, references, score):
        seen[cascade.stage_name(references)] = score
        return True

    scorer.sift([opening], default_models.all, goes_on)
    (reading,) = scorer.read([whole])
    assert cascade.stage_scores(whole.text, reading.tokens) == pytest.approx(seen, abs=0.01)


def test_vendored_and_old_files_come_first_and_then_telling_languages(default_models, tmp_path):
    files = {
        "third_party/lib/a.rb": "",
        "old.rs": "// Copyright (c) 2014-2024 The Tide Project\n",
        "plain.js": "// Copyright 2025 The Tide Project\n",
        "later.rs": "",
        "earlier.rs": "",
    }
    write(tmp_path, files)
    os.utime("earlier.rs", (1, 1))
    rank = rank_for(MembershipTest.find(default_models, 0.01))
    paths = [tmp_path / name for name in files]
    assert sorted(random.Random(0).sample(paths, len(paths)), key=rank, reverse=True) == paths
