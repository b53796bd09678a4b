"""Packing, resuming and drafts change no result, in any architecture. The weights are random."""

import shutil

import peft
import pytest
import torch
import transformers
from torch.nn.attention import SDPBackend, sdpa_kernel

from memlens.inference.engine import memory, prefixes
from memlens.inference.engine.kv_cache import kv_cache
from memlens.inference.engine.precision import fast_modes
from memlens.inference.engine.prefixes import Prefixes, share_budget
from memlens.inference.engine.scorer import Scorer
from memlens.inference.messages import Prompt
from tests.model.test_fidelity import TEXTS, mean_error, needs_cuda, on_each_device, plain_log_probs
from tests.samples import FRESH_PYTHON, numbered

SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "vocab_size": 50_304}
GROUPED = {"intermediate_size": 64, "num_key_value_heads": 2}
# Each kind's options, and whether it can be packed and resumed.
KINDS = {
    "starcoder2": (GROUPED | {"sliding_window": 16}, True, True),
    "qwen2": (GROUPED | {"max_position_embeddings": 256}, True, True),
    "llama": (GROUPED | {"head_dim": 16}, True, True),
    "gemma2": (GROUPED | {"head_dim": 8, "final_logit_softcapping": 1.0}, False, True),
    "gpt2": ({}, True, True),
    "gpt_neo": ({"attention_types": [[["global", "local"], 1]], "window_size": 24}, False, True),
}


@pytest.fixture
def build(tiny_models, tmp_path):
    def build_scorer(kind, device="cpu", modes=()):
        torch.manual_seed(0)
        options = SHAPE | KINDS[kind][0] | {"initializer_range": 0.3}
        config = transformers.AutoConfig.for_model(kind, **options)
        network = transformers.AutoModelForCausalLM.from_config(config)
        network.save_pretrained(tmp_path)
        tokenizer = tiny_models.target.folder
        shutil.copy(tokenizer / "tokenizer.json", tmp_path)
        scorer = Scorer(str(tmp_path), None, str(tokenizer), device, torch.float32, list(modes))
        return scorer, lambda texts: plain_log_probs(tokenizer, texts, network)

    return build_scorer


def tokens_read(scorer):
    """A list that gains the size of each forward pass."""
    sizes, embeddings = [], scorer.network.module.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, given: sizes.append(given[0].numel()))
    return sizes


@on_each_device
@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_in_half_width_matches_plain_transformers(build, kind, device):
    scorer, plain = build(kind, device, ["bf16"] if device == "cpu" else fast_modes(device))
    texts = [*TEXTS, "x", "y = 1", "return z"]
    assert mean_error(scorer.trace(texts), plain(texts)) <= 0.03
    assert scorer.mode.startswith(("bf16", "fp16")), "it fell back to fp32, which proves nothing"
    assert (scorer.packs, scorer.resumes) == KINDS[kind][1:]


@on_each_device
@pytest.mark.parametrize("kind", KINDS)
def test_an_edit_is_read_from_its_first_changed_token(build, kind, device):
    scorer, plain = build(kind, device)
    scorer.trace([FRESH_PYTHON], is_edit=True)
    sizes = tokens_read(scorer)
    late = FRESH_PYTHON.replace("tide_fee", "toll")
    for text in (late, late + "    pass\n", late[:-20], late.replace("deck =", "d ="), "q" + late):
        assert mean_error(scorer.trace([text], is_edit=True), plain([text])) < 1e-3
    assert max(sizes[:3]) < 10 < sizes[3] < sizes[4]


@on_each_device
@pytest.mark.parametrize("kind", KINDS)
def test_a_text_is_read_from_the_end_of_its_opening(build, kind, device):
    scorer, plain = build(kind, device)
    texts = ["def total(deck):\n    return deck + 1", "for crate in hold: weigh(crate)", "z = 3"]
    sizes = tokens_read(scorer)
    scorer.trace(texts)
    whole = sum(sizes)
    # The second one ends inside a token, and the third is no opening of anything.
    scorer.trace([texts[0][:16], texts[1][:20], "pass"], are_openings=True)
    sizes.clear()
    assert mean_error(scorer.trace(texts), plain(texts)) < 1e-3
    assert (sum(sizes) <= whole - 8) == scorer.packs


@pytest.mark.parametrize("room", [0, 100, 10_000])
def test_an_opening_beyond_the_context_or_the_room_changes_no_result(build, room):
    scorer, _ = build("qwen2")
    scorer.prefixes.limit(room * scorer.token_bytes)
    text = "".join(map(numbered, range(12)))
    sizes = tokens_read(scorer)
    (fresh,), whole = scorer.trace([text]), sum(sizes)
    (opening,) = scorer.trace([text[: len(text) // 2]], are_openings=True)
    sizes.clear()
    assert mean_error(scorer.trace([text]), fresh.log_probs) < 1e-3
    assert sum(sizes) <= whole - (len(opening.log_probs) - 1 if room > 100 else 255)


def test_an_adapter_that_trains_tokens_of_a_tied_head_runs_in_half_width(tiny_models, tmp_path):
    config = transformers.AutoConfig.for_model(
        "llama", **SHAPE, **GROUPED, tie_word_embeddings=True
    )
    network = transformers.AutoModelForCausalLM.from_config(config).half()
    network.save_pretrained(base := tmp_path / "base")
    lora = peft.LoraConfig(target_modules=["q_proj"], trainable_token_indices=[187, 209])
    tuned = peft.get_peft_model(network.float(), lora)
    for weight in filter(lambda weight: weight.requires_grad, tuned.parameters()):
        weight.data.normal_()
    tuned.save_pretrained(adapter := tmp_path / "adapter")
    tokenizer = tiny_models.target.folder
    scorer = Scorer(str(base), str(adapter), str(tokenizer), "cpu", torch.float16, ["bf16"])
    assert scorer.mode.startswith("bf16")
    assert mean_error(scorer.trace(TEXTS), plain_log_probs(tokenizer, TEXTS, tuned)) <= 0.03


def test_an_edit_beyond_the_context_reuses_the_windows_before_it(build):
    scorer, _ = build("qwen2")
    text = "".join(map(numbered, range(5)))
    scorer.trace([text], is_edit=True)
    sizes = tokens_read(scorer)
    edited = scorer.trace([text + "pass"], is_edit=True)
    assert sum(sizes) < 5
    assert mean_error(edited, scorer.trace([text + "pass"])[0].log_probs) < 1e-3


def test_keys_and_values_stay_within_their_budget(build):
    scorer, plain = build("gpt2")
    scorer.prefixes = Prefixes(scorer.network, budget=40_000)  # 78 tokens
    for text in [*TEXTS, TEXTS[-1] + "pass"]:
        assert mean_error(scorer.trace([text], is_edit=True), plain([text])) < 1e-3
        assert 0 < scorer.prefixes.size <= 40_000


def test_models_share_one_budget_and_keep_as_many_tokens_each(build, monkeypatch):
    monkeypatch.setattr(prefixes, "_BUDGET_BYTES", 30_720)
    scorers = [build(kind)[0] for kind in ("gpt2", "qwen2")]  # 512 and 256 bytes a token
    share_budget({scorer.prefixes: scorer.token_bytes for scorer in scorers})
    for scorer in scorers:
        scorer.trace([FRESH_PYTHON], is_edit=True)
    assert [scorer.prefixes.size for scorer in scorers] == [40 * 512, 40 * 256]


def test_a_kv_cache_holds_what_a_plain_one_does():
    ours, plain = caches = kv_cache("cpu"), transformers.DynamicCache()
    rows = 3
    for step, tokens in enumerate([5, 1, 40, 1, 1, 30, 2]):
        keys, values = torch.randn(rows, 2, tokens, 4), torch.randn(rows, 2, tokens, 6)
        assert all(map(torch.equal, ours.update(keys, values, 0), plain.update(keys, values, 0)))
        rows = 2 + step % 2
        for cache in caches:
            cache.crop(-1)
            cache.reorder_cache(torch.tensor([1, 0, 1][:rows]))


@on_each_device
@pytest.mark.parametrize("kind", KINDS)
def test_a_draft_saves_passes_and_changes_no_answer(build, kind, device):
    scorer, _ = build(kind, device)

    def write(*drafts):
        openings = "def area(r):\n", "def perimeter(width, height):\n"
        pairs = zip(openings, drafts, strict=True)
        prompts = [Prompt("", 0, opening, 40, "$^", draft=d) for opening, d in pairs]
        return [answer.text for answer in scorer.write(prompts)]

    passes = tokens_read(scorer)
    one, other = answers = write("", "")
    without = len(passes)
    assert write(one, other) == answers and len(passes) - without < without
    assert write(one[:60] + " wrong" + one[60:], other[:90]) == answers
    assert write(FRESH_PYTHON, other) == answers


@on_each_device
def test_a_batch_shrinks_when_memory_runs_out(build, device):
    scorer, plain = build("gpt2", device)

    def refuse_large(_, given):
        if given[0].numel() > most:
            raise torch.OutOfMemoryError

    scorer.network.module.get_input_embeddings().register_forward_pre_hook(refuse_large)
    most = 150
    assert mean_error(scorer.trace(TEXTS), plain(TEXTS)) < 1e-3
    most = 10
    with pytest.raises(torch.OutOfMemoryError):
        scorer.trace(TEXTS)


def test_a_batch_is_sized_to_the_free_memory(monkeypatch):
    limit = memory.BatchLimit("cuda", most=16_000, bytes_per_token=1_000)
    for free, tokens in ((10**9, 16_000), (10**6, 500), (0, 64)):
        monkeypatch.setattr(memory, "free_bytes", lambda device, free=free: free)
        assert limit.run(lambda size: size, lambda: None) == tokens


def test_batches_stay_smaller_after_a_shortage_and_then_recover():
    def short_of_memory(size):
        if size > 300:
            raise RuntimeError("DefaultCPUAllocator: can't allocate memory")
        return size

    limit = memory.BatchLimit("cpu", most=1_000, bytes_per_token=1)
    assert limit.run(short_of_memory, lambda: None) == 250
    sizes = [limit.run(lambda size: size, lambda: None) for _ in range(40)]
    assert sizes[0] < 300 and sizes[-1] == 1_000
    assert not memory.is_out_of_memory(RuntimeError("CUDA error: an illegal memory access"))


@needs_cuda
def test_on_a_gpu_attention_is_fused_and_no_weight_stays_behind(build):
    scorer, plain = build("qwen2", "cuda", fast_modes("cuda"))
    expected = plain(TEXTS)
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.FLASH_ATTENTION]):
        assert mean_error(scorer.trace(TEXTS), expected) <= 0.03
    weights = [*scorer.network.module.parameters(), *(m.weight for m in scorer.network.linears)]
    assert all(weight.is_cuda for weight in weights)
