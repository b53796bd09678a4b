"""Models that cost almost nothing, so that whatever else grows with a workspace shows."""

from pathlib import Path

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import GPTNeoXConfig, GPTNeoXForCausalLM, PreTrainedTokenizerFast

from benchmarks.speed import rig
from memlens.base.storage import cache_dir

_VOCABULARY = 2_048
_END = "<|endoftext|>"


def pair() -> tuple[Path, Path]:
    return _random_model(0), _random_model(1)


def _random_model(seed: int) -> Path:
    folder = cache_dir() / "speed" / f"random-{seed}"
    if not (folder / "model.safetensors").exists():
        learned = ByteLevelBPETokenizer()
        files = list(map(str, rig.source_files()))
        learned.train(files, _VOCABULARY, show_progress=False, special_tokens=[_END])
        PreTrainedTokenizerFast(tokenizer_object=learned, bos_token=_END).save_pretrained(folder)
        torch.manual_seed(seed)
        shape = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2}
        config = GPTNeoXConfig(vocab_size=_VOCABULARY, num_hidden_layers=2, **shape)
        GPTNeoXForCausalLM(config).save_pretrained(folder)
    return folder
