"""A transformers model on its device, with an adapter switch and places where it can be stopped."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from memlens.inference.engine.devices import can_hold
from memlens.inference.engine.loading import load_network
from memlens.inference.engine.precision import (
    MixedLinear,
    StoredEmbedding,
    adapts_a_parameter,
    convert_linears,
    require_finite,
)

_MAX_CONTEXT = 4_096
_LOCAL_ATTENTION = ("sliding_window", "attention_chunk_size", "window_size")


def add_checkpoints(module: nn.Module, checkpoint: Callable[[], None]) -> None:
    """Before each layer and each product."""
    lists = (part for part in module.modules() if isinstance(part, nn.ModuleList))
    linears = (part for part in module.modules() if isinstance(part, nn.Linear | MixedLinear))
    # Work that cut in at one of these would find the adapter's weight still swapped in.
    wrappers = filter(adapts_a_parameter, module.modules())
    unsafe = {part for wrapper in wrappers for part in wrapper.modules()}
    for part in (*(layer for layers in lists for layer in layers), *linears):
        if part not in unsafe:
            part.register_forward_pre_hook(lambda *_: checkpoint())


class Network:
    def __init__(
        self, folder: str, adapter: str | None, device: str, stored: torch.dtype, *, mixed: bool
    ) -> None:
        self.device = device
        self.module, self._adapter = load_network(folder, adapter, stored)
        self.config = self.module.config.get_text_config()
        longest = getattr(self.config, "max_position_embeddings", None) or 2_048
        self.context: int = min(longest, _MAX_CONTEXT)
        # Within this many tokens, every layer sees all that came before.
        self.reach: int = min(getattr(self.config, n, None) or longest for n in _LOCAL_ATTENTION)
        self.width: int = getattr(self.config, "hidden_size", 4_096)
        heads = getattr(self.config, "num_attention_heads", 0)
        self.linears = convert_linears(self.module, device, heads) if mixed else []
        embedding = self.module.get_input_embeddings()
        stays_narrow = mixed and stored != torch.float32 and can_hold(device, stored)
        if stays_narrow and type(embedding) is nn.Embedding:
            self.module.set_input_embeddings(StoredEmbedding(embedding, device))
        self.module.to(device, torch.float32)
        self.mode = "fp32"  # of its products
        # None where the model does more to its logits than apply its output layer.
        self.head: Callable[[Tensor], Tensor] | None = self.module.get_output_embeddings()
        self.on_checkpoint: Callable[[], None] = lambda: None
        self._adapter_is_on = True
        add_checkpoints(self.module, self.checkpoint)

    def checkpoint(self) -> None:
        """More urgent work may run on this same model meanwhile, and switch its adapter."""
        ours = self._adapter_is_on
        self.on_checkpoint()
        self.use_adapter(ours)

    def use_adapter(self, on: bool) -> None:
        if self._adapter is not None and on != self._adapter_is_on:
            tuner = self._adapter.base_model
            (tuner.enable_adapter_layers if on else tuner.disable_adapter_layers)()
        self._adapter_is_on = on

    def spare_rows(self, rows: int, multiple: int = 16) -> int:
        """Padding, where a library keeps a kernel for every shape that it meets."""
        return -rows % multiple if self.mode in ("fp16", "bf16") or self.device == "mps" else 0

    def tensor(self, values: list[Any]) -> Tensor:
        return torch.tensor(values, device=self.device)

    def states(self, ids: Tensor, **given: Any) -> Tensor:
        """(batch, tokens, width): what `head` takes, or logits where there is no head."""
        given["use_cache"] = given.get("cache") is not None
        part = self.module if self.head is None else self.module.base_model
        states: Tensor = part(input_ids=ids, **given)[0]
        return states

    def step(
        self, ids: Tensor, mask: Tensor, positions: Tensor, cache: Any, keep: int
    ) -> tuple[Tensor, Any]:
        """Logits (batch, keep, vocabulary) after the last `keep` ids, and the longer cache."""
        given = {"attention_mask": mask, "position_ids": positions, "cache": cache}
        if self.head is None:
            output = self.module(input_ids=ids, logits_to_keep=keep, use_cache=True, **given)
            logits = output.logits[:, -keep:]
        else:
            output = self.module.base_model(input_ids=ids, use_cache=True, **given)
            logits = self.head(output[0][:, -keep:])
        require_finite(logits.amax())  # a banned token's may be -inf
        return logits, output.cache
