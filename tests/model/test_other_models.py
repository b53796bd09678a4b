"""Folders, adapters and other tokenizers."""

import itertools
import os
from contextlib import closing

import pytest
import torch
import transformers
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file

from memlens.analysis.profiles import open_models
from memlens.config.settings import Settings
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.inference.client import LocalHost
from memlens.inference.engine.scorer import Scorer
from memlens.inference.tracer import ModelChanged
from tests.model.test_fidelity import TEXTS, mean_error, plain_log_probs
from tests.samples import FRESH_PYTHON, snippet


@pytest.fixture(scope="module")
def host():
    with closing(LocalHost()) as running:
        yield running


def scorer(host, model, *references, precision="auto"):
    settings = Settings(str(model), references, precision=precision)
    return MembershipScorer(open_models(settings, host, lambda rows: None))


def test_a_reference_with_another_tokenizer_is_aligned_by_character(host):
    pair = scorer(host, "pythia-70m", "smollm2-135m")
    ((target, reference),) = pair.tracer.trace([FRESH_PYTHON])
    (evidence,) = pair.examine([snippet(FRESH_PYTHON)])
    assert target.ends != reference.ends
    assert "".join(token.text for token in evidence.tokens) == FRESH_PYTHON
    shared_out = sum(token.reference_log_probs[0] for token in evidence.tokens)
    assert shared_out == pytest.approx(sum(reference.log_probs))


def test_an_overwritten_folder_never_gives_old_results(host, model_folder):
    old = scorer(host, model_folder, "pythia-160m")
    (before,) = old.examine([snippet(FRESH_PYTHON)])
    file = model_folder / "model.safetensors"
    status = file.stat()
    weights = {name: tensor.clone() for name, tensor in load_file(file).items()}
    weights["gpt_neox.final_layer_norm.weight"] *= 0.5
    save_file(weights, file, {"format": "pt"})
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(ModelChanged):
        list(old.examine([snippet(FRESH_PYTHON)]))
    (after,) = scorer(host, model_folder, "pythia-160m").examine([snippet(FRESH_PYTHON)])
    assert abs(after.score - before.score) > 0.02


@pytest.mark.parametrize("precision", ["fp32", "mixed"])
def test_an_adapter_is_compared_with_its_own_base(host, tiny_models, tmp_path, precision):
    folder = tiny_models.references[0].folder
    base = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    without = plain_log_probs(folder, TEXTS, base)
    torch.manual_seed(0)
    config = LoraConfig(r=2, lora_alpha=1, target_modules=["dense"], init_lora_weights=False)
    base.name_or_path = "EleutherAI/pythia-160m"
    adapted = get_peft_model(base, config)
    adapted.save_pretrained(tmp_path / "adapter")
    pair = scorer(host, tmp_path / "adapter", precision=precision)
    on, off = zip(*pair.tracer.trace(TEXTS), strict=True)
    assert pair.models.references[0].identity == tiny_models.references[0].identity
    assert mean_error(on, plain_log_probs(folder, TEXTS, adapted)) <= 0.03
    assert mean_error(off, without) <= 0.03
    assert mean_error(on, without) > 0.1


def test_work_that_cuts_in_with_the_adapter_off_leaves_it_on(tiny_models, tmp_path):
    folder = str(tiny_models.target.folder)
    config = LoraConfig(r=2, target_modules=["dense"], init_lora_weights=False)
    base = transformers.AutoModelForCausalLM.from_pretrained(folder)
    get_peft_model(base, config).save_pretrained(tmp_path)
    scorer = Scorer(folder, str(tmp_path), folder, "cpu", torch.float16, [])
    on, off = (scorer.trace(TEXTS[:1], adapter=state) for state in (True, False))
    moments, between = itertools.count(), []

    def cut_in():
        if next(moments) == 9:
            between.extend(scorer.trace(TEXTS[:1], adapter=False))

    scorer.network.on_checkpoint = cut_in
    assert scorer.trace(TEXTS[:1]) == on != off == between
