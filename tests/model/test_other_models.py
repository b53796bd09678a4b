"""Folders, adapters, other tokenizers and other architectures."""

import os
import shutil
from contextlib import closing

import pytest
import torch
import transformers
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file

from memlens.analysis import Analyzer
from memlens.model.client import Host
from memlens.model.engine.scorer import Scorer
from memlens.model.tracer import ModelChanged
from memlens.settings import Settings
from tests.model.test_fidelity import TEXTS, mean_error, plain_log_probs
from tests.samples import FRESH_PYTHON, snippet


@pytest.fixture(scope="module")
def host():
    with closing(Host()) as running:
        yield running


def analyzer(host, model, *references, precision="auto"):
    settings = Settings(str(model), references, precision=precision)
    return Analyzer(settings, host, lambda rows: None)


def test_a_reference_with_another_tokenizer_is_aligned_by_character(host):
    pair = analyzer(host, "pythia-70m", "smollm2-135m")
    ((target, reference),) = pair.tracer.trace([FRESH_PYTHON])
    (evidence,) = pair.examine([snippet(FRESH_PYTHON)])
    assert target.ends != reference.ends
    assert "".join(token.text for token in evidence.tokens) == FRESH_PYTHON
    shared_out = sum(token.reference_log_probs[0] for token in evidence.tokens)
    assert shared_out == pytest.approx(sum(reference.log_probs))


def test_an_overwritten_folder_never_gives_old_results(host, model_folder):
    old = analyzer(host, model_folder, "pythia-160m")
    (before,) = old.examine([snippet(FRESH_PYTHON)])
    file = model_folder / "model.safetensors"
    status = file.stat()
    weights = {name: tensor.clone() for name, tensor in load_file(file).items()}
    weights["gpt_neox.final_layer_norm.weight"] *= 0.5
    save_file(weights, file, {"format": "pt"})
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(ModelChanged):
        list(old.examine([snippet(FRESH_PYTHON)]))
    (after,) = analyzer(host, model_folder, "pythia-160m").examine([snippet(FRESH_PYTHON)])
    assert abs(after.score - before.score) > 0.02


@pytest.mark.parametrize("precision", ["fp32", "mixed"])
def test_an_adapter_is_compared_with_its_own_base(host, tiny_pair, tmp_path, precision):
    folder = tiny_pair.references[0].folder
    base = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    without = plain_log_probs(folder, TEXTS, base)
    torch.manual_seed(0)
    config = LoraConfig(r=2, lora_alpha=1, target_modules=["dense"], init_lora_weights=False)
    base.name_or_path = "EleutherAI/pythia-160m"
    adapted = get_peft_model(base, config)
    adapted.save_pretrained(tmp_path / "adapter")
    pair = analyzer(host, tmp_path / "adapter", precision=precision)
    on, off = zip(*pair.tracer.trace(TEXTS), strict=True)
    assert pair.pair.references[0].identity == tiny_pair.references[0].identity
    assert mean_error(on, plain_log_probs(folder, TEXTS, adapted)) <= 0.03
    assert mean_error(off, without) <= 0.03
    assert mean_error(on, without) > 0.1


SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "vocab_size": 50_304}
GROUPED = {"intermediate_size": 64, "num_key_value_heads": 2}


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("starcoder2", GROUPED | {"sliding_window": 16}),
        ("qwen2", GROUPED),
        ("gemma2", GROUPED | {"head_dim": 8, "final_logit_softcapping": 1.0}),
        ("gpt2", {}),
    ],
)
def test_other_architectures_on_random_weights(tiny_pair, tmp_path, kind, options):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SHAPE, **options, initializer_range=0.3)
    network = transformers.AutoModelForCausalLM.from_config(config)
    network.save_pretrained(tmp_path)
    tokenizer = tiny_pair.target.folder
    shutil.copy(tokenizer / "tokenizer.json", tmp_path)
    engine = Scorer(str(tmp_path), None, str(tokenizer), "cpu", torch.float32, ["bf16"])
    assert mean_error(engine.trace(TEXTS), plain_log_probs(tokenizer, TEXTS, network)) <= 0.03
