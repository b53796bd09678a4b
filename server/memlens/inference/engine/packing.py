"""Several texts in one row, so that no product is spent on padding."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import repeat_kv, sdpa_attention_forward

from memlens.inference.engine.network import Network


def packed_states(network: Network, inputs: Sequence[list[int]]) -> list[Tensor]:
    """No input may be longer than the network's reach."""
    spare = [0] * network.spare_rows(sum(map(len, inputs)))
    parts = [*inputs, spare] if spare else inputs
    lengths = [len(part) for part in parts]
    states = network.states(
        network.tensor([[token for part in parts for token in part]]),
        position_ids=network.tensor([[place for length in lengths for place in range(length)]]),
        # Any mask with four dimensions keeps transformers from building one for the whole row.
        attention_mask=network.tensor([[[[True]]]]),
        segment_lengths=lengths,
    )
    return list(torch.split(states[0], lengths)[: len(inputs)])


def padded_states(network: Network, inputs: Sequence[list[int]]) -> list[Tensor]:
    """For models that cannot be packed. Padding follows the text, so no mask is needed."""
    longest = max(map(len, inputs))
    width = min(longest + network.spare_rows(longest), network.context)
    states = network.states(network.tensor([row + [0] * (width - len(row)) for row in inputs]))
    return [own[: len(row)] for own, row in zip(states, inputs, strict=True)]


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    segment_lengths: list[int] | None = None,
    **options: Any,
) -> Any:
    """Tensors are (batch, heads, tokens, head size). Each text attends to itself alone."""
    if segment_lengths is None:
        is_causal = getattr(module, "is_causal", True) and options.get("is_causal") is not False
        if query.is_cuda and is_causal and attention_mask is None and query.shape[1] > key.shape[1]:
            # transformers would leave the groups to torch, whose only kernel for those in fp32
            # holds every pair of tokens. Under a mask it repeats the keys.
            attention_mask = _causal_mask(query, key)
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    scale = options.get("scaling") or query.shape[3] ** -0.5
    # CUDA's fused kernel for fp32 needs a key for every head, and no mask but the causal one.
    key, value = (repeat_kv(part, query.shape[1] // part.shape[1]) for part in (key, value))
    parts = (torch.split(part, segment_lengths, dim=2) for part in (query, key, value))
    attend = nn.functional.scaled_dot_product_attention
    outputs = [attend(q, k, v, is_causal=True, scale=scale) for q, k, v in zip(*parts, strict=True)]
    return torch.cat([output.transpose(1, 2) for output in outputs], dim=1), None


def _causal_mask(query: Tensor, key: Tensor) -> Tensor:
    new, held = query.shape[2], key.shape[2]
    return query.new_ones(1, 1, new, held, dtype=torch.bool).tril_(held - new)


AttentionInterface.register("sdpa", _attention)
