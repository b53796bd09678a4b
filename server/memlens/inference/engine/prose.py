"""The small models that work on prose: an encoder-decoder that rewords it, and an embedder."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer

from memlens.inference.engine.network import add_checkpoints
from memlens.inference.messages import Embed, Reword

_LOADING = {"local_files_only": True, "trust_remote_code": False}
_MAX_TOKENS = 512
_NUCLEUS = 0.95


class ProseModel:
    def __init__(
        self, folder: str, device: str, checkpoint: Callable[[], None], *, writes: bool
    ) -> None:
        self._device = device
        kind = AutoModelForSeq2SeqLM if writes else AutoModel
        self._tokenizer = AutoTokenizer.from_pretrained(folder, **_LOADING)
        network = kind.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, **_LOADING
        )
        self._network = network.eval().to(device)
        add_checkpoints(self._network, checkpoint)

    @torch.inference_mode()
    def reword(self, job: Reword) -> list[str]:
        torch.manual_seed(job.seed)
        written = self._network.generate(
            **self._encoded([job.text]),
            do_sample=True,
            num_beams=1,
            num_return_sequences=job.count,
            temperature=job.temperature,
            top_p=_NUCLEUS,
            min_length=0,
            max_new_tokens=job.limit,
        )
        return list(self._tokenizer.batch_decode(written, skip_special_tokens=True))

    @torch.inference_mode()
    def distances(self, job: Embed) -> list[float]:
        encoded = self._encoded([job.text, *job.others])
        states = self._network(**encoded).last_hidden_state  # (texts, tokens, hidden size)
        sums = (states * encoded["attention_mask"][..., None]).sum(dim=1)
        return (1 - torch.cosine_similarity(sums[:1], sums[1:])).tolist()

    def _encoded(self, texts: list[str]) -> Any:
        options = {"padding": True, "truncation": True, "max_length": _MAX_TOKENS}
        encoded = self._tokenizer(texts, return_tensors="pt", split_special_tokens=True, **options)
        return encoded.to(self._device)
