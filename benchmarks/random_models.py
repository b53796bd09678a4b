"""Models with random weights, made without a network."""

from functools import cache
from pathlib import Path
from typing import Any

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast, logging

import memlens

VOCABULARY = 2_048  # the tokenizer's. A model's may be larger.
_END = "<|endoftext|>"


def own_files() -> list[Path]:
    return sorted(Path(memlens.__file__).parent.rglob("*.py"))


@cache
def _tokenizer() -> Any:
    learned = ByteLevelBPETokenizer()
    files = list(map(str, own_files()))
    learned.train(files, VOCABULARY, show_progress=False, special_tokens=[_END])
    return PreTrainedTokenizerFast(tokenizer_object=learned, bos_token=_END)


def random_model(
    folder: Path,
    kind: str,
    *,
    seed: int = 0,
    device: str = "cpu",
    dtype: torch.dtype = torch.float32,
    **shape: Any,
) -> Any:
    """Save a model of this architecture in `dtype`, with a tokenizer, and give it in fp32."""
    logging.disable_progress_bar()
    torch.manual_seed(seed)
    ends = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), 0)
    config = AutoConfig.for_model(kind, **ends | {"vocab_size": VOCABULARY} | shape)
    with torch.device(device):
        network = AutoModelForCausalLM.from_config(config, dtype=dtype)
    network.save_pretrained(folder)
    _tokenizer().save_pretrained(folder)
    return network.float().eval()
