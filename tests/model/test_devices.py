"""The CUDA branches, on a GPU if there is one and else under its rules. Nothing is downloaded."""

import warnings
from contextlib import nullcontext
from functools import partial

import peft
import pytest
import torch
from msgspec.structs import replace

from benchmarks.random_models import random_model
from benchmarks.speed import plain
from memlens.base.errors import MemlensError, NoRoom
from memlens.config.catalog import load_catalog
from memlens.inference.engine import devices, scorer, service
from memlens.inference.engine.network import Network
from memlens.inference.engine.service import Engine
from memlens.inference.messages import (
    Blanks,
    Inspect,
    ModelSpec,
    Name,
    Pool,
    Prompt,
    Request,
    Score,
    Urgency,
    Write,
)
from memlens.inference.trace import Trace
from tests.model.tagged_cuda import tagged_cuda, tagged_old_mac
from tests.samples import FRESH_JAVASCRIPT, FRESH_PYTHON

TEXTS = [FRESH_PYTHON, FRESH_JAVASCRIPT]
SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.1}
DENSE = {"intermediate_size": 64, "num_attention_heads": 4}
GROUPED = DENSE | {"num_key_value_heads": 2}
# How a profile's name begins, and its architecture.
FAMILIES = {
    "pythia": ("gpt_neox", DENSE),
    "starcoder2": ("starcoder2", GROUPED | {"sliding_window": 4_096}),
    "qwen2": ("qwen2", GROUPED),
    "gpt-neo": ("gpt_neo", DENSE | {"attention_types": [[["global", "local"], 1]]}),
    "olmo-3": ("olmo3", DENSE),
    "smollm2": ("llama", GROUPED | {"tie_word_embeddings": True}),
    "mamba": ("mamba", {"state_size": 4}),
}


@pytest.fixture(autouse=True)
def unchosen():
    devices.choose_device.cache_clear()
    yield
    devices.choose_device.cache_clear()


def cuda():
    return nullcontext() if torch.cuda.is_available() else tagged_cuda()


def build(folder, family, **options):
    kind, shape = FAMILIES[family]
    return random_model(folder, kind, **SHAPE | shape | options)


def ask(engine, spec, job, urgency=Urgency.BACKGROUND):
    with cuda():
        answer = engine.answer(Request(job, "auto", spec, urgency=urgency))
    assert answer.device == "cuda"
    return answer


def error(answer, network, folder, texts=TEXTS):
    exact, _ = plain.score(plain.logits_of(network), plain.encode(folder, texts))
    return plain.mean_error([Trace.unpack(packed).log_probs for packed in answer.result], exact)


def does_every_job(spec, network, folder):
    engine, edited = Engine(lambda: None), [FRESH_PYTHON.replace("tide_fee", "toll")]
    answer = ask(engine, spec, Score(TEXTS))
    assert answer.mode.startswith("fp16") and error(answer, network, folder) <= 0.03
    for texts in (TEXTS[:1], edited):
        assert error(ask(engine, spec, Score(texts), Urgency.EDIT), network, folder, texts) <= 0.03
    prompts = [Prompt("", 0, "def area(r):", 3, "$^"), Prompt("", 0, "x", 5, "$^", temperature=1)]
    on_the_cpu = engine.answer(Request(Write(prompts), "cpu", replace(spec, precision="fp32")))
    assert ask(engine, replace(spec, precision="fp32"), Write(prompts)).result == on_the_cpu.result
    assert any(written.text for written in ask(engine, spec, Write(prompts)).result)
    layers, pooled = ask(engine, spec, Pool("x = 1", [1.0] * 5)).result
    assert len(pooled) == layers * 2 * 32 * 4
    blanks = [Blanks(("def f(", ", ", "):\n    return ", ""), (0, 1, 0), ("if",), ("f",))]
    blanks.append(Blanks(("", " = 1"), (0,), (), ()))
    named = ask(engine, spec, Name(blanks))
    with cuda():
        packs = engine.scorer(spec, "cuda").packs
    if not packs:
        assert named.result == [None, None]
        return
    texts = [text.filled(names) for text, (names, _) in zip(blanks, named.result, strict=True)]
    traces = replace(named, result=[trace for _, trace in named.result])
    assert error(traces, network, folder, texts) <= 0.03


def test_every_profile_has_a_family():
    assert [name for name in load_catalog() if not name.startswith(tuple(FAMILIES))] == []


@pytest.mark.parametrize("family", FAMILIES)
def test_an_architecture_does_every_job(tmp_path, family):
    network = build(tmp_path, family, dtype=torch.float16)
    does_every_job(ModelSpec(str(tmp_path)), network, tmp_path)


@pytest.mark.parametrize("use_dora", [False, True])
def test_an_adapter_does_every_job(tmp_path, use_dora):
    base, adapter = tmp_path / "base", tmp_path / "adapter"
    config = peft.LoraConfig(r=2, target_modules=["q_proj", "up_proj"], use_dora=use_dora)
    tuned = peft.get_peft_model(build(base, "qwen2", dtype=torch.float16), config)
    for weight in filter(lambda weight: weight.requires_grad, tuned.parameters()):
        weight.data += 0.1 * torch.randn_like(weight)
    tuned.save_pretrained(adapter)
    does_every_job(ModelSpec(str(base), str(adapter)), tuned.eval(), base)


def test_a_tensor_on_the_wrong_device_fails(tmp_path, monkeypatch):
    build(tmp_path, "pythia")
    monkeypatch.setattr(Network, "tensor", lambda _, values: torch.tensor(values))
    with pytest.raises(MemlensError, match="same device"):
        ask(Engine(lambda: None), ModelSpec(str(tmp_path)), Score(TEXTS))


@pytest.mark.parametrize("job", [Score(["§ x"]), Write([Prompt("", 0, "§ x y", 2, "$^")])])
def test_text_that_overflows_fp16_moves_the_model_to_bf16(tmp_path, job):
    network, engine, spec = (
        build(tmp_path, "smollm2"),
        Engine(lambda: None),
        ModelSpec(str(tmp_path)),
    )
    rare, layer = plain.encode(tmp_path, ["§"])[0][-1], network.model.layers[0]
    with torch.no_grad():  # only that token uses the first dimension, which is then made huge
        network.model.embed_tokens.weight[:, 0] = 0
        network.model.embed_tokens.weight[rare, 0] = 0.5
        layer.input_layernorm.weight[0] = 1e6
        for projection in (layer.self_attn.q_proj, layer.self_attn.k_proj, layer.self_attn.v_proj):
            projection.weight[:, 0] *= 1e-6
    network.save_pretrained(tmp_path)
    assert ask(engine, spec, Score(TEXTS)).mode.startswith("fp16")
    assert ask(engine, spec, job).mode.startswith("bf16")
    assert error(ask(engine, spec, Score(["§ x"])), network, tmp_path, ["§ x"]) <= 0.03


@pytest.mark.parametrize(
    "job", [Score(["x"]), Write([Prompt("", 0, "x", 2, "$^")]), Pool("x", [1])]
)
def test_what_is_no_number_is_never_answered(tmp_path, job):
    network = build(tmp_path, "pythia")
    network.gpt_neox.layers[0].mlp.dense_4h_to_h.bias.data[0] = torch.nan
    network.save_pretrained(tmp_path)
    with pytest.raises(MemlensError, match="not numbers"):
        ask(Engine(lambda: None), ModelSpec(str(tmp_path)), job)


@pytest.mark.parametrize(
    ("message", "urgency"),
    [
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`", Urgency.EDIT),
        ("Invalid buffer size: 18.00 GB", Urgency.BACKGROUND),
    ],
)
def test_a_shortage_makes_the_batch_smaller(tmp_path, monkeypatch, message, urgency):
    network, engine, spec = build(tmp_path, "qwen2"), Engine(lambda: None), ModelSpec(str(tmp_path))
    states, texts = Network.states, [FRESH_PYTHON * 2] if urgency == Urgency.EDIT else TEXTS
    monkeypatch.setitem(scorer._READING_TOKENS, "cuda", 512)
    ask(engine, spec, Score([]))

    def short_of_memory(self, ids, **given):
        if ids.numel() > most:
            raise RuntimeError(message)
        return states(self, ids, **given)

    monkeypatch.setattr(Network, "states", short_of_memory)
    most = 8
    with pytest.raises(NoRoom):
        ask(engine, spec, Score(texts), urgency)
    most = sum(map(len, plain.encode(tmp_path, texts))) * 3 // 4
    assert error(ask(engine, spec, Score(texts), urgency), network, tmp_path, texts) <= 0.03


def test_a_model_needs_less_room_in_half_width(tmp_path, monkeypatch):
    weight_bytes = 4 * build(tmp_path, "pythia").num_parameters()
    monkeypatch.setattr(service, "free_bytes", lambda _: service._WORKING_BYTES + weight_bytes - 1)
    assert ask(Engine(lambda: None), ModelSpec(str(tmp_path)), Score([])).mode.startswith("fp16")
    with pytest.raises(NoRoom):
        ask(Engine(lambda: None), ModelSpec(str(tmp_path), precision="fp32"), Score([]))


def test_an_answer_says_when_models_have_had_to_take_turns(tmp_path, monkeypatch):
    engine, specs = Engine(lambda: None), [ModelSpec(str(tmp_path / name)) for name in "ab"]
    for name in "ab":
        build(tmp_path / name, "pythia")
    monkeypatch.setattr(service, "free_bytes", lambda _: 0 if engine._loaded else 10**10)
    assert [ask(engine, spec, Score([])).is_crowded for spec in specs] == [False, True]


@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_a_model_saved_in_bf16_runs_on_an_older_mac(tmp_path, precision):
    network = build(tmp_path, "pythia", dtype=torch.bfloat16)
    request = Request(Score(TEXTS), "mps", ModelSpec(str(tmp_path), precision=precision))
    with tagged_old_mac():
        answer = Engine(lambda: None).answer(request)
    assert answer.device == "mps" and error(answer, network, tmp_path) <= 0.03


def test_the_engine_switches_tf32_off():
    torch.set_float32_matmul_precision("high")  # as TORCH_ALLOW_TF32_CUBLAS_OVERRIDE=1 does
    torch.backends.cudnn.allow_tf32 = True
    Engine(lambda: None)
    assert not torch.backends.cuda.matmul.allow_tf32 and not torch.backends.cudnn.allow_tf32


def test_the_engine_keeps_to_a_containers_cores(monkeypatch, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(4)
    monkeypatch.setattr(service, "core_quota", lambda: 3)
    Engine(lambda: None).answer(Request(Inspect(), "cpu"))
    assert torch.get_num_threads() == 3


def old_driver():
    warnings.warn("CUDA initialization: The NVIDIA driver on your system is too old", stacklevel=1)
    return False


def no_kernels(*_, **__):
    raise RuntimeError("CUDA error: no kernel image is available for execution on the device")


@pytest.mark.parametrize(
    ("version", "is_available", "cure"),
    [
        (None, lambda: False, "Install a CUDA build"),
        ("13.0", old_driver, "Update the driver"),
        ("13.0", lambda: True, "no kernels for the GTX 780"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_passed_over_with_its_cure(
    monkeypatch, version, is_available, cure
):
    monkeypatch.setattr(devices, "has_nvidia_driver", lambda: True)
    monkeypatch.setattr(torch.version, "cuda", version)
    monkeypatch.setattr(torch.cuda, "is_available", is_available)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "GTX 780")
    monkeypatch.setattr(torch, "ones", no_kernels)
    device, notice = devices.choose_device("auto")
    assert device == "cpu" and cure in notice
    assert devices.choose_device("cpu") == ("cpu", "")
    with pytest.raises(MemlensError, match=cure):
        devices.choose_device("cuda")


def test_a_gpu_that_fails_as_cuda_starts_is_passed_over(monkeypatch):
    def start(*_, **__):
        raise torch.cuda.DeferredCudaCallError("CUDA call failed lazily") from RuntimeError(cause)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", start)
    cause = "CUDA error: out of memory"
    with pytest.raises(NoRoom):
        devices.choose_device("auto")
    cause = "device >= 0 && device < num_gpus"
    device, notice = devices.choose_device("auto")
    assert device == "cpu" and cause in notice
    with pytest.raises(MemlensError, match=cause):
        devices.choose_device("cuda")
