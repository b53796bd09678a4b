"""What `auto` picks, and what counts as a fine-tune."""

import json
import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.scoring import flags
from memlens.analysis import profiles
from memlens.base.progress import silent
from memlens.config.settings import Settings
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.detectors.membership.store import SHIPPED, read_calibration, save_as_users
from memlens.inference.client import LocalHost
from memlens.inference.messages import Answer, Hardware, Inspect
from memlens.models.resolve import Model, ModelSet
from tests.samples import snippet
from tests.support import write


class WithCard(LocalHost):
    def __init__(self, gigabytes):
        super().__init__()
        self.card = Answer(Hardware(gigabytes, gigabytes, ["fp16"], ""), "cuda")

    def ask(self, request):
        return self.card if isinstance(request.job, Inspect) else super().ask(request)


@pytest.fixture(autouse=True)
def with_a_driver(monkeypatch):
    monkeypatch.setattr(profiles, "may_have_gpu", lambda: True)


def test_on_a_large_gpu_a_first_audit_can_flag(memorized):
    with closing(WithCard(24)) as host:
        scorer = MembershipScorer(profiles.open_models(Settings(), host, lambda rows: None))
        assert scorer.models.target.title == "pythia-1.4b"
        known = [snippet(memorized[name], "javascript") for name in ("_.max", "_.min")]
        assert flags(scorer, known, silent) == [True, True]


@pytest.mark.parametrize(
    ("gigabytes", "settings", "expected"),
    [
        (12, Settings(), "starcoder2-3b"),
        (12, Settings(precision="fp32"), "pythia-1.4b"),
        (8, Settings(precision="fp32"), "pythia-410m"),
        (4, Settings(), "pythia-410m"),
        (80, Settings(device="cpu"), "pythia-410m"),
    ],
)
def test_auto_takes_a_stronger_model_once_it_is_calibrated_and_fits(gigabytes, settings, expected):
    row = 'id = "a/b"\nrevision = "c"\nreferences = ["smollm2-135m"]\nmemory_gb = 13'
    write(Path(os.environ["MEMLENS_CONFIG_DIR"]), {"models.toml": f"[models.starcoder2-3b]\n{row}"})
    assert profiles.choose_model("auto", settings, WithCard(gigabytes)) != "starcoder2-3b"
    shipped = read_calibration(SHIPPED / "pythia-410m.json")
    save_as_users(replace(shipped, identities=("a/b@c", shipped.identities[2])))
    assert profiles.choose_model("auto", settings, WithCard(gigabytes)) == expected


def test_a_fine_tune_is_known_by_its_reference_and_not_by_its_folder(tmp_path):
    def model(name, layers):
        config = {"model_type": "llama", "num_hidden_layers": layers, "_name_or_path": name}
        write(tmp_path, {f"{name}/config.json": json.dumps(config)})
        return Model(name, name, tmp_path / name, stamps=((tmp_path / name, ""),))

    ours = model("ours", 24)
    assert ModelSet(ours, (model("base", 24),)).is_fine_tune
    assert not ModelSet(ours, (model("smaller", 12),)).is_fine_tune
