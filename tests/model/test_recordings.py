"""The recordings that other tests replay are what the engine gives today."""

from contextlib import closing

import pytest

from memlens.config.settings import Settings
from memlens.inference.client import LocalHost
from memlens.inference.tracer import Tracer
from tests import recorded
from tests.model.test_fidelity import mean_error
from tests.samples import FRESH_PYTHON

TEXT = FRESH_PYTHON.rstrip()  # as an audit in membership/test_ordinary_code.py scores it


def trace(models, text):
    with closing(LocalHost()) as host:
        (traces,) = Tracer(models, host, Settings(), cache=False).trace([text])
    return traces


def test_a_recording_agrees_with_the_real_model(default_models):
    for model, live in zip(default_models.all, trace(default_models, TEXT), strict=True):
        key = recorded.key_of(model.folder, TEXT)
        assert key in recorded.recordings(), "run `make recordings`"
        replayed = recorded.from_recording(recorded.recordings()[key])
        assert (replayed.starts, replayed.ends) == (live.starts, live.ends)
        assert mean_error([replayed], live.log_probs) <= 0.03
        assert replayed.means == pytest.approx(live.means, abs=0.3)


def test_a_text_with_no_recording_goes_to_the_real_model(tiny_models, monkeypatch):
    live, _ = trace(tiny_models, "unrecorded = 1")
    monkeypatch.setattr(LocalHost, "ask", recorded.replay)
    passed_on, _ = trace(tiny_models, "unrecorded = 1")
    assert all(passed_on.top_texts) and mean_error([passed_on], live.log_probs) <= 0.03
