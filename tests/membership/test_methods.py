"""Each method against its formula, worked out from plain transformers."""

import math
import zlib
from contextlib import closing

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from memlens.analysis.profiles import open_models
from memlens.config.settings import Settings
from memlens.detectors.membership.methods import FINE_TUNE_DEFAULT, METHODS, altered_copies
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.inference.client import LocalHost
from memlens.syntax.masks.sersem import character_mask
from tests.samples import FRESH_JAVASCRIPT, snippet

SNIPPET = snippet(FRESH_JAVASCRIPT, "javascript")


class Plain:
    def __init__(self, model):
        self.network = AutoModelForCausalLM.from_pretrained(model.folder, dtype=torch.float32)
        self.tokenizer = AutoTokenizer.from_pretrained(model.folder)

    @torch.no_grad()
    def run(self, text):
        ids = [0, *self.tokenizer(text).input_ids]
        output = self.network(torch.tensor([ids]), output_hidden_states=True)
        every = output.logits[0, :-1].double().log_softmax(1)
        log_probs, mean = every[range(len(ids) - 1), ids[1:]], (every.exp() * every).sum(1)
        spread = ((every.exp() * every.square()).sum(1) - mean.square()).sqrt()
        return log_probs, (log_probs - mean) / spread, output.hidden_states


@pytest.fixture(scope="module")
def scorer(tiny_models):
    with closing(LocalHost()) as host:
        settings = Settings("pythia-70m", ("pythia-160m",), precision="fp32")
        yield MembershipScorer(open_models(settings, host, lambda rows: None))


@pytest.fixture(scope="module")
def target(tiny_models):
    return Plain(tiny_models.target)


def examine(scorer, name):
    (evidence,) = scorer.examine([SNIPPET], METHODS[name])
    return evidence.score, torch.tensor([token.reason.weight for token in evidence.tokens])


def lowest(values, share):
    return values.sort().values[: int(share * len(values))].mean()


def test_the_baselines(scorer, target, tiny_models):
    def gap(values):
        return -lowest(-values, 0.05) - lowest(values, 0.3)

    log_probs, z, _ = target.run(SNIPPET.text)
    reference = Plain(tiny_models.references[0]).run(SNIPPET.text)[0]
    gaps = [gap(target.run(copy)[0]) for copy in altered_copies(SNIPPET.text)]
    expected = {
        "loss": log_probs.mean(),
        "zlib": log_probs.mean() / len(zlib.compress(SNIPPET.text.encode())),
        "min-k": lowest(log_probs, 0.2),
        "min-k++": lowest(z, 0.2),
        "reference": math.log(reference.mean() / log_probs.mean()),
        "pac": sum(gaps) / 5 - gap(log_probs),
    }
    found = {name: examine(scorer, name)[0] for name in expected}
    assert found == pytest.approx({n: float(value) for n, value in expected.items()}, rel=0.01)


def test_the_scores_for_fine_tunes(scorer, target, tiny_models):
    advantages = target.run(SNIPPET.text)[0] - Plain(tiny_models.references[0]).run(SNIPPET.text)[0]
    gains = advantages.clamp(max=1)
    (steady,) = scorer.examine([SNIPPET], FINE_TUNE_DEFAULT)
    assert len(gains) <= 150
    assert steady.score == pytest.approx(float(gains.sum() / gains.norm()), abs=0.02)
    score, is_wrong = examine(scorer, "ez-mia")
    up, down = (float((sign * advantages * is_wrong).clamp(min=0).sum()) for sign in (1, -1))
    assert 0 < is_wrong.sum() < len(gains) and score == pytest.approx(up / (up + down), abs=0.01)


@pytest.mark.parametrize(
    ("name", "column"), [("synprune", 0), ("min-k", 0), ("sersem", 1), ("min-k++", 1)]
)
def test_the_weights_shown_are_those_that_produced_the_score(scorer, target, name, column):
    score, weights = examine(scorer, name)
    values = target.run(SNIPPET.text)[column]
    assert len(set(weights.tolist())) > 1
    assert score == pytest.approx(float((weights * values).sum() / weights.sum()), rel=0.01)


def test_pac_swaps_words_and_keeps_the_layout():
    copies = altered_copies(SNIPPET.text)
    assert copies == altered_copies(SNIPPET.text) and len({SNIPPET.text, *copies}) == 6
    assert all(sorted(copy.split()) == sorted(SNIPPET.text.split()) for copy in copies)
    assert altered_copies("x") == ["x"] * 5


def test_activations_are_pooled_plainly_and_under_sersems_weights(scorer, target):
    weights = examine(scorer, "sersem")[1].float()
    assert weights.max() == max(reason.weight for reason in character_mask(SNIPPET))
    layers = [states[0, 1:] for states in target.run(SNIPPET.text)[2][1:]]
    expected = torch.stack([torch.cat([s.mean(0), weights @ s / weights.sum()]) for s in layers])
    for _ in ("computed", "cached"):
        assert torch.allclose(torch.tensor(scorer.activations(SNIPPET)), expected, atol=0.02)
