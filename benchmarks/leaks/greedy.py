"""The ground truth: what plain transformers writes, in fp32, from the text before a secret."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.leaks.made_up import Secret

_BATCH = 16


def extracted(folder: Path, secrets: Sequence[Secret]) -> set[Secret]:
    """A prompt ends where the secret's first token begins, as it did in training."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    end, rows = tokenizer.eos_token_id, {}
    for secret in secrets:
        encoded = tokenizer(secret.text)
        first = encoded.char_to_token(len(secret.before))
        rows[secret] = [end, *encoded.input_ids[:first]], len(encoded.input_ids) - first
    ordered, found = sorted(rows, key=lambda secret: rows[secret][1]), set()
    for start in range(0, len(ordered), _BATCH):
        batch = ordered[start : start + _BATCH]
        prompts = [rows[secret][0] for secret in batch]
        width = max(map(len, prompts))
        written = network.generate(
            torch.tensor([[end] * (width - len(ids)) + ids for ids in prompts]),
            attention_mask=torch.tensor([[0] * (width - len(p)) + [1] * len(p) for p in prompts]),
            max_new_tokens=rows[batch[-1]][1],
            do_sample=False,
            pad_token_id=end,
        )
        texts = tokenizer.batch_decode(written, skip_special_tokens=True)
        pairs = zip(batch, texts, strict=True)
        found |= {secret for secret, text in pairs if text.startswith(secret.before + secret.value)}
    return found
