"""Several texts in one row, so that no product is spent on padding."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import repeat_kv, sdpa_attention_forward

from memlens.inference.engine.network import Network

Layers = list[tuple[Tensor, Tensor]]  # each one's keys and values: (1, heads, tokens, head size)


@dataclass
class Segment:
    """One text of a row, or the rest of one whose first `start` tokens have been read."""

    ids: list[int]
    start: int = 0
    past: Layers = field(default_factory=list)
    keep: int = 0  # how many tokens' keys and values to leave in `kept`
    kept: Layers = field(default_factory=list)
    _layer: int = 0

    @property
    def positions(self) -> list[int]:
        return [*range(self.start, self.start + len(self.ids))]

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Run the next layer's attention. The result is (1, tokens, heads, head size)."""
        if self.start:
            pairs = zip(self.past[self._layer], (key, value), strict=True)
            key, value = (torch.cat([old[:, :, : self.start], new], dim=2) for old, new in pairs)
            # Blank queries cost less than a mask, under which torch visits every pair of tokens.
            query = nn.functional.pad(query, (0, 0, self.start, 0))
        if self.keep:
            self.kept.append((key[:, :, : self.keep].clone(), value[:, :, : self.keep].clone()))
        self._layer += 1
        # CUDA's fused kernel for fp32 needs a key for every head, and no mask but the causal one.
        key, value = (repeat_kv(part, query.shape[1] // part.shape[1]) for part in (key, value))
        attend = nn.functional.scaled_dot_product_attention
        output = attend(query, key, value, is_causal=True, scale=scale)
        return output[:, :, self.start :].transpose(1, 2)


def packed_states(network: Network, segments: Sequence[Segment]) -> list[Tensor]:
    """No text may be longer than the network's reach."""
    spare = [0] * network.spare_rows(sum(len(segment.ids) for segment in segments))
    parts = [*segments, Segment(spare)] if spare else segments
    states = network.states(
        network.tensor([[token for part in parts for token in part.ids]]),
        position_ids=network.tensor([[place for part in parts for place in part.positions]]),
        # Any mask with four dimensions keeps transformers from building one for the whole row.
        attention_mask=network.tensor([[[[True]]]]),
        segments=parts,
    )
    return list(torch.split(states[0], [len(part.ids) for part in parts])[: len(segments)])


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
    segments: Sequence[Segment] | None = None,
    **options: Any,
) -> Any:
    """Tensors are (batch, heads, tokens, head size). Each text attends to itself alone."""
    if segments is None:
        is_causal = getattr(module, "is_causal", True) and options.get("is_causal") is not False
        if query.is_cuda and is_causal and attention_mask is None and query.shape[1] > key.shape[1]:
            # transformers would leave the groups to torch, whose only kernel for those in fp32
            # holds every pair of tokens. Under a mask it repeats the keys.
            attention_mask = _causal_mask(query, key)
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    scale = options.get("scaling") or query.shape[3] ** -0.5
    lengths = [len(segment.ids) for segment in segments]
    parts = zip(
        segments, *(torch.split(part, lengths, dim=2) for part in (query, key, value)), strict=True
    )
    return torch.cat([segment.attend(q, k, v, scale) for segment, q, k, v in parts], dim=1), None


def _causal_mask(query: Tensor, key: Tensor) -> Tensor:
    new, held = query.shape[2], key.shape[2]
    return query.new_ones(1, 1, new, held, dtype=torch.bool).tril_(held - new)


AttentionInterface.register("sdpa", _attention)
