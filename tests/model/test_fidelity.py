"""The engine against plain fp32 transformers, on real weights."""

import math
from contextlib import closing
from statistics import mean

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from memlens.config.settings import Settings
from memlens.inference.client import LocalHost
from memlens.inference.engine import kernels, timing
from memlens.inference.engine.scorer import Scorer
from memlens.inference.engine.tokens import windows
from memlens.inference.tracer import Tracer
from tests.samples import FRESH_JAVASCRIPT, FRESH_PYTHON, numbered

TEXTS = [FRESH_PYTHON, FRESH_JAVASCRIPT, numbered(4)]


def plain_log_probs(folder, texts, network=None):
    network = network or AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    found = []
    for text in texts:
        ids = [tokenizer.eos_token_id, *tokenizer(text, add_special_tokens=False).input_ids]
        with torch.no_grad():
            logits = network.eval()(torch.tensor([ids])).logits[0, :-1]
        found += logits.log_softmax(1)[range(len(ids) - 1), ids[1:]].tolist()
    return found


def mean_error(traces, expected):
    ours = [value for trace in traces for value in trace.log_probs]
    return mean(abs(a - b) for a, b in zip(ours, expected, strict=True))


needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])


@on_each_device
def test_log_probabilities_are_within_three_hundredths_of_a_nat(default_models, memorized, device):
    texts = [*TEXTS, memorized["_.max"]]
    with closing(LocalHost()) as host:
        traced = Tracer(default_models, host, Settings(device=device), cache=False).trace(texts)
    for model, traces in zip(default_models.all, zip(*traced, strict=True), strict=True):
        assert mean_error(traces, plain_log_probs(model.folder, texts)) <= 0.03


def scorer(folder, modes=()):
    return Scorer(str(folder), None, str(folder), "cpu", torch.float16, list(modes))


def test_mixed_precision_holds_on_any_cpu(tiny_models):
    folder = tiny_models.references[0].folder
    mixed = scorer(folder, ["bf16"])
    assert mixed.mode.startswith("bf16")
    assert mean_error(mixed.trace(TEXTS), plain_log_probs(folder, TEXTS)) <= 0.03


needs_kernels = pytest.mark.skipif(not kernels.are_available(), reason="no AVX2 on Linux")


@needs_kernels
def test_integer_products_hold_to_a_hundredth_of_a_nat(tiny_models):
    folder = tiny_models.references[0].folder
    mixed = scorer(folder, ["int16"])
    assert mixed.mode == "int16"
    assert mean_error(mixed.trace(TEXTS), plain_log_probs(folder, TEXTS)) <= 0.01


def test_a_batch_changes_no_score(tiny_models):
    engine = scorer(tiny_models.target.folder)
    alone = [value for text in TEXTS for value in engine.trace([text])[0].log_probs]
    assert mean_error(engine.trace(TEXTS), alone) < 0.002


def test_a_text_longer_than_the_context_is_scored_whole(tiny_models):
    text = "".join(map(numbered, range(24)))
    (trace,) = scorer(tiny_models.target.folder).trace([text])
    assert len(trace.log_probs) > 2_048
    assert trace.ends[-1] == len(text)
    assert mean(trace.log_probs[2_048:]) > mean(trace.log_probs[:100])  # it has its lead-in


@pytest.mark.parametrize("length", [1, 2, 8, 9, 30])
def test_windows_score_each_token_once(length):
    found = windows(length, 8)
    assert [n for w in found for n in range(w.first_scored, w.stop)] == list(range(1, length))
    assert all(w.start < w.first_scored and w.stop - w.start <= 8 for w in found)


def test_a_special_token_in_code_is_text(tiny_models):
    (trace,) = scorer(tiny_models.target.folder).trace(["<|endoftext|>"])
    assert len(trace.log_probs) > 3


@needs_kernels
@pytest.mark.parametrize(
    ("costs", "expected"),
    [((1, 2, 4), "int16"), ((2, 1, 4), "bf16"), ((3, 2, 1), "fp32"), ((1, 0.98, 4), "int16")],
)
def test_the_fastest_mode_that_passes_is_chosen(random_models, monkeypatch, costs, expected):
    by_type = dict(zip((torch.int16, torch.bfloat16, torch.float32), costs, strict=True))
    monkeypatch.setattr(timing, "_seconds", lambda shape, dtype: math.prod(shape) * by_type[dtype])
    assert scorer(random_models["model"], ["int16", "bf16", "fp32"]).mode == expected
