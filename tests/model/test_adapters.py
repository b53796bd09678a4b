"""Each kind of LoRA adapter agrees with the model that was trained, or is refused by name."""

import json

import peft
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer

from benchmarks.random_models import VOCABULARY, random_model
from benchmarks.speed import plain
from memlens.base.errors import MemlensError
from memlens.inference.engine import service
from memlens.inference.engine.service import Engine
from memlens.inference.messages import ModelSpec, Prompt, Request, Score, Urgency, Write
from memlens.inference.trace import Trace
from memlens.models.inventory import local_models

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # PEFT's, on nearly every option

NEW_TOKENS = ["tide_fee", "harbour"]
NEW_IDS = [VOCABULARY, VOCABULARY + 1]
TEXTS = ["def tide_fee(harbour):\n    return harbour.depth * 12 + 7\n", "fee = tide_fee(None)\n"]
SHAPE = {"hidden_size": 32, "intermediate_size": 64, "initializer_range": 0.1}
LAYERS = {"num_hidden_layers": 2, "num_attention_heads": 4}
ENDS = ["embed_tokens", "lm_head"]


@pytest.fixture(autouse=True)
def no_collections(monkeypatch):
    monkeypatch.setattr(service, "give_back", lambda: None)  # it takes longer than these models


def train(folder, options, *, tokens=(), rows=0, tied=False, padding=0, saves="auto"):
    """Save a base and an adapter with random weights, and give the tuned model."""
    shape = SHAPE | LAYERS | {"tie_word_embeddings": tied, "vocab_size": VOCABULARY + padding}
    # PiSSA and the like round their changed base to the type that it is loaded in.
    dtype = torch.float32 if {"init_lora_weights", "kasa_config"} & {*options} else torch.bfloat16
    random_model(folder / "base", "llama", dtype=dtype, **shape)
    network = plain.load(folder / "base")
    tokenizer = AutoTokenizer.from_pretrained(folder / "base")
    tokenizer.add_tokens(list(tokens))
    tokenizer.save_pretrained(folder / "adapter")
    if rows:
        network.resize_token_embeddings(rows)
    defaults = {"r": 2, "target_modules": ["q_proj", "up_proj"], "task_type": "CAUSAL_LM"}
    tuned = peft.get_peft_model(network, peft.LoraConfig(**defaults | options))
    for weight in filter(lambda weight: weight.requires_grad, tuned.parameters()):
        weight.data += 0.1 * torch.randn_like(weight)
    tuned.save_pretrained(folder / "adapter", save_embedding_layers=saves)
    return tuned.eval()


def ask(engine, model, job, precision="fp32", urgency=Urgency.BACKGROUND):
    adapter = model.adapter and str(model.adapter)
    spec = ModelSpec(str(model.folder), adapter, model.adapter_on, precision=precision)
    return engine.answer(Request(job, "cpu", spec, urgency=urgency)).result


def error(traces, network, folder):
    exact, _ = plain.score(plain.logits_of(network), plain.encode(folder, TEXTS))
    return plain.mean_error([Trace.unpack(packed).log_probs for packed in traces], exact)


GROWN = {"tokens": NEW_TOKENS, "rows": VOCABULARY + 2}
# The adapter's options, how it was trained, and whether it shares its loaded base.
KINDS = {
    "plain": ({"use_rslora": True, "rank_pattern": {"up_proj": 4}}, {}, True),
    "parameters": ({"target_modules": [], "target_parameters": ["up_proj.weight"]}, {}, True),
    "tokens in spare rows": ({}, {"tokens": NEW_TOKENS, "padding": 8}, True),
    "resized": ({}, GROWN, False),
    "resized, not saved": ({}, GROWN | {"saves": False}, False),
    "shrunk": ({}, GROWN | {"padding": 8, "tied": True}, False),
    "whole embeddings": ({"modules_to_save": ENDS}, GROWN | {"rows": VOCABULARY + 64}, False),
    "tied embeddings": (
        {"modules_to_save": ENDS[:1], "ensure_weight_tying": True},
        GROWN | {"tied": True},
        False,
    ),
    "LoRA on embeddings": ({"target_modules": ENDS}, GROWN, False),
    "LoRA on tied embeddings": (
        {"target_modules": ENDS[:1], "ensure_weight_tying": True},
        {"tied": True},
        False,
    ),
    "trainable tokens": (
        {"trainable_token_indices": NEW_IDS},
        GROWN | {"tied": True, "rows": VOCABULARY + 64},
        False,
    ),
    "trainable tokens alone": (
        {"trainable_token_indices": dict.fromkeys(ENDS, NEW_IDS)},
        GROWN | {"saves": False},
        False,
    ),
    "whole norms": ({"modules_to_save": ["norm"]}, {}, False),
    "PiSSA": ({"init_lora_weights": "pissa"}, {}, False),
    "OLoRA": ({"init_lora_weights": "olora"}, {}, False),
    "repeated layers": ({"layer_replication": [[0, 2], [1, 2]]}, {}, False),
}


@pytest.mark.parametrize("kind", KINDS)
def test_an_adapter_is_the_trained_model_and_its_reference_is_the_base(tmp_path, kind):
    options, training, is_shared = KINDS[kind]
    tuned, base, adapter = (
        train(tmp_path, options, **training),
        tmp_path / "base",
        tmp_path / "adapter",
    )
    engine, (target, reference) = Engine(lambda: None), local_models(str(adapter)).all
    assert (reference.adapter is not None) == is_shared
    for urgency in (Urgency.BACKGROUND, Urgency.EDIT):
        traces = ask(engine, target, Score(TEXTS), urgency=urgency)
        # New rows that were neither trained nor saved are known only roughly.
        assert error(traces, tuned, adapter) < (0.01 if "saves" in training else 1e-3)
        assert error(ask(engine, reference, Score(TEXTS)), plain.load(base), base) < 1e-3
    assert error(ask(engine, target, Score(TEXTS), "mixed"), tuned, adapter) < 0.03


def test_trained_biases_do_not_reach_the_reference(tmp_path):
    base, adapter = tmp_path / "base", tmp_path / "adapter"
    random_model(base, "gpt_neox", **SHAPE | LAYERS)
    tuned = peft.get_peft_model(plain.load(base), peft.LoraConfig(bias="all"))
    for weight in filter(lambda weight: weight.requires_grad, tuned.parameters()):
        weight.data += 0.1 * torch.randn_like(weight)
    tuned.save_pretrained(adapter)
    engine, (target, reference) = Engine(lambda: None), local_models(str(adapter)).all
    assert error(ask(engine, target, Score(TEXTS)), tuned.eval(), base) < 1e-3
    assert error(ask(engine, reference, Score(TEXTS)), plain.load(base), base) < 1e-3


def test_a_shared_base_writes_with_its_own_tokenizer(tmp_path):
    train(tmp_path, {}, tokens=NEW_TOKENS, padding=8)
    engine, job = Engine(lambda: None), Write([Prompt("", 0, "def tide_fee(harbour", 6, "$^")])
    (shared,) = local_models(str(tmp_path / "adapter")).references
    apart = Request(job, "cpu", ModelSpec(str(tmp_path / "base"), precision="fp32"))
    assert ask(engine, shared, job) == engine.answer(apart).result


def test_work_that_cuts_in_never_finds_a_parameter_adapted(tmp_path):
    train(tmp_path, KINDS["parameters"][0])
    target, reference = local_models(str(tmp_path / "adapter")).all
    may_cut_in, answers, job = False, [], Score(TEXTS[1:])

    def cut_in():
        nonlocal may_cut_in
        if may_cut_in:
            may_cut_in = False
            answers.append(ask(engine, reference, job))
            may_cut_in = True

    engine = Engine(cut_in)
    on, off = ask(engine, target, job), ask(engine, reference, job)
    may_cut_in = True
    assert ask(engine, target, job) == on != off
    assert answers and all(answer == off for answer in answers)


def refusal(adapter):
    with pytest.raises(MemlensError) as raised:
        ask(Engine(lambda: None), local_models(str(adapter)).target, Score(TEXTS))
    return str(raised.value)


def test_an_option_that_cannot_be_honoured_is_refused_by_name(tmp_path):
    train(tmp_path, {})
    file = tmp_path / "adapter" / "adapter_config.json"
    config = json.loads(file.read_text())
    for change, words in [
        ({"alora_invocation_tokens": [5, 6]}, "activated LoRA"),
        ({"arrow_config": {"top_k": 3}}, "Arrow"),
        ({"megatron_config": {"tensor_model_parallel_size": 2}}, "Megatron"),
        ({"init_lora_weights": "lora_ga"}, "lora_ga"),
        ({"init_lora_weights": "pissa_niter_4"}, "pissa_niter_4"),
        ({"task_type": "SEQ_CLS"}, "SEQ_CLS"),
        ({"peft_type": "PREFIX_TUNING"}, "PREFIX_TUNING"),
        ({"use_next_years_idea": True}, "use_next_years_idea"),
        ({"base_model_name_or_path": str(file.parent)}, "itself an adapter"),
        ({"target_modules": ["q_proj"]}, "no place for base_model.model.model.layers.0.mlp"),
        ({"target_modules": ["q_proj", "up_proj", "v_proj"]}, "lacks base_model.model.model"),
        ({"modules_to_save": ["lm_head"]}, "lacks base_model.model.lm_head"),
    ]:
        file.write_text(json.dumps(config | change))
        assert words in refusal(file.parent)


def test_weights_that_would_not_be_loaded_are_refused(tmp_path):
    train(tmp_path, {})
    file = tmp_path / "adapter" / "adapter_model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(file).items()}
    save_file({f"_orig_mod.{name}": tensor for name, tensor in weights.items()}, file)
    assert "no place for _orig_mod" in refusal(file.parent)
    save_file({}, file)
    assert "it lacks" in refusal(file.parent)
    file.write_bytes(b"version https://git-lfs.github.com/spec/v1\n")
    assert f"Cannot read {file}" in refusal(file.parent)


@pytest.mark.parametrize(
    ("options", "training"), [({}, GROWN), ({"trainable_token_indices": NEW_IDS}, {"padding": 8})]
)
def test_new_tokens_need_their_tokenizer(tmp_path, options, training):
    train(tmp_path, options, **training)
    for file in (tmp_path / "adapter").glob("tokenizer*"):
        file.unlink()
    assert "adds tokens" in refusal(tmp_path / "adapter")
