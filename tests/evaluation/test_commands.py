import gzip
import json
import random
from pathlib import Path

import pytest
from safetensors.numpy import load_file, save_file

from memlens.base.errors import MemlensError
from memlens.detectors.membership.methods import METHODS
from memlens.detectors.membership.places import probe_path
from memlens.detectors.membership.probes import read_probe
from memlens.detectors.membership.store import read_calibration, user_path
from memlens.studies.evaluation import probing
from tests.samples import TINY, numbered
from tests.support import audit, memlens, refusal, write

WORDS = "total = price * count + tax - 1"


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    """These labels are so easy that a probe improves in every epoch, and would never stop early."""
    monkeypatch.setattr(probing, "_MAX_EPOCHS", 10)


def labelled(text_of, count):
    rows = [{"function": text_of(n, n % 2), "label": n % 2} for n in range(count)]
    Path("data.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    return "data.gz"


def dated(number, is_member):
    return f"def f{number}(a):\n    return a.{'iteritems' if is_member else 'items'}()"


def ordered(number, is_member):
    """Both labels have the same words, and only a model can tell which order is natural."""
    words = WORDS.split()
    if not is_member:
        random.Random(number).shuffle(words)
    return f"def f():\n    # {' '.join(words)}\n    return {number // 2 + 10}"


def test_evaluate_measures_every_method_and_is_not_fooled(any_models):
    flags = "--format=json", "--plot=roc.svg", *any_models
    result = memlens("evaluate", labelled(dated, 24), *flags)
    report = json.loads(result.stdout)
    assert list(report["methods"]) == [*METHODS, "length", "bag-of-words"]
    for figures in (*report["methods"].values(), *report["synprune_without"].values()):
        low, high = figures["auroc_interval"]
        assert 0 <= low <= figures["auroc"] <= high <= 1
    assert report["methods"]["length"]["by_language"]["python"]["auroc"] == 1
    assert report["separable_without_model"] and "separable without a model" in result.stderr
    assert "<svg" in Path("roc.svg").read_text()


def test_the_model_free_rows_always_appear_and_need_no_model():
    text = memlens("evaluate", labelled(dated, 24), "--method=length", "--model=./absent").stdout
    assert "bag-of-words" in text and "Warning: The data is separable without a model" in text


def test_evaluate_refuses_before_it_loads_a_model():
    write(Path(), {"bad.jsonl": '{"code": "x", "label": 1}\n{"code": "y"}\n'})
    assert "bad.jsonl, line 2: it has no `label`" in refusal("evaluate", "bad.jsonl")
    assert "named twice" in refusal("evaluate", "bad.jsonl", "--output", "./bad.jsonl")


def test_a_probe_that_may_have_learned_something_else_raises_no_findings(any_models):
    command = "audit", "--method=probe", *any_models
    assert "no probe for this revision of random-0" in refusal(*command)
    assert "about as well as the probe" in memlens("probe", labelled(dated, 24), *any_models).stdout
    assert "separable without a model" in refusal(*command)


def test_a_sound_probe_raises_findings_once_it_is_calibrated(tiny_models, tmp_path):
    assert "Warning" not in memlens("probe", labelled(ordered, 40), *TINY).stdout
    write(tmp_path, {"unseen/a.py": "\n".join(map(numbered, range(20)))})
    memlens("calibrate", "unseen", "--method=probe", *TINY)
    flags = ("unseen", "--method=probe", "--fpr=0.05", *TINY)
    functions = sorted(audit(*flags, "--fpr=0.5")["functions"], key=lambda f: -f["score"])
    flagged = [function for function in functions if function["findings"]]
    assert 8 <= len(flagged) <= 10 and flagged == functions[: len(flagged)]
    assert all("by probe" in function["findings"][0]["message"] for function in flagged)
    calibration = read_calibration(user_path(tiny_models.identities))
    assert calibration.of(METHODS["sersem"]).size == 20 and not calibration.of(METHODS["pac"])

    path = probe_path(tiny_models.target.identity)
    probe = read_probe(path)
    assert rb'"score_version\": 1,' in path.read_bytes()  # or stored probes would be refused
    assert probe.identity == tiny_models.target.identity and len(probe.classifiers) == 5
    assert probe.was_fitted_on(ordered(1, True))
    assert "previous probe is kept" in memlens("probe", "data.gz", "--sample=30", *TINY).stdout
    assert "calibrate --method probe" in audit(*flags)["functions"][0]["summary"]

    save_file(load_file(path), path, {"memlens": json.dumps({"format": 2})})
    with pytest.raises(MemlensError, match="Upgrade memlens"):
        read_probe(path)
    path.write_bytes(b"\x80\x04 not safetensors")
    with pytest.raises(MemlensError, match="damaged"):
        read_probe(path)
