"""Giving a small model memories, so that the truth about it is known."""

import hashlib
import random
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from memlens.base.progress import silent
from memlens.cli.options import announce_download
from memlens.models.resolve import resolve_model

BASE = "smollm2-135m"
_BATCH = 4


def planted(
    texts: Sequence[str],
    home: Path,
    *,
    lora: bool,
    epochs: int = 20,
    base: str = BASE,
    rate: float | None = None,
) -> Path:
    """A fine-tune or adapter that has seen each text `epochs` times. It is trained only once."""
    recipe = lora, epochs, base, rate or (2e-3 if lora else 3e-4)
    folder = home / hashlib.sha256(repr((texts, recipe)).encode()).hexdigest()[:12] / "planted"
    if not folder.exists():
        draft = folder.with_name("draft")
        shutil.rmtree(draft, ignore_errors=True)
        _train(list(texts), draft, *recipe)
        draft.rename(folder)
    return folder


def _train(texts: list[str], folder: Path, lora: bool, epochs: int, name: str, rate: float) -> None:
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from memlens.inference.engine.precision import fast_modes

    torch.manual_seed(0)
    base = resolve_model(name, announce_download, silent)
    tokenizer = AutoTokenizer.from_pretrained(base.folder)
    network = AutoModelForCausalLM.from_pretrained(base.folder, dtype=torch.float32)
    network.get_input_embeddings().requires_grad_(False)
    network.get_output_embeddings().requires_grad_(False)
    if lora:
        network.name_or_path = base.name
        network = get_peft_model(
            network, LoraConfig(r=16, lora_alpha=32, target_modules="all-linear")
        )
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=rate, fused=True)
    end, shuffler = tokenizer.eos_token_id, random.Random(0)
    rows = [[end, *tokenizer(text).input_ids, end] for text in texts]
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.1, epochs)
    is_halved = name == BASE and "bf16" in fast_modes("cpu")  # bf16 ruins a Pythia model
    for epoch in range(epochs):
        shuffler.shuffle(rows)
        for first in range(0, len(rows), _BATCH):
            batch = rows[first : first + _BATCH]
            width = -(-max(map(len, batch)) // 16) * 16
            labels = torch.tensor([row + [-100] * (width - len(row)) for row in batch])
            with torch.autocast("cpu", torch.bfloat16, enabled=is_halved):
                loss = network(input_ids=labels.clamp(min=0), labels=labels, use_cache=False).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        schedule.step()
        print(f"Epoch {epoch + 1} of {epochs}: loss {loss.item():.3f}", file=sys.stderr)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
