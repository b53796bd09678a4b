"""Mixed precision: half-width matrix products, and everything else in fp32.

Casting a whole model to bf16 moves log-probabilities by tenths of a nat, enough to change a
verdict. Casting only the products moves them by hundredths.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from memlens.base.errors import MemlensError
from memlens.inference.engine import kernels

DTYPES = {
    "fp32": torch.float32,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
    "int16": torch.int16,
}
# Attention multiplies the errors of these two projections together.
_QUERY_OR_KEY = re.compile("query|qkv|[qk]_proj")


class NotFinite(MemlensError):
    """A model's result overflowed, and must not be used or cached."""


def require_finite(values: Tensor) -> Tensor:
    if not values.isfinite().all():
        raise NotFinite(
            "The model's results are not numbers, even in fp32. Its weights are damaged."
        )
    return values


def fast_modes(device: str) -> list[str]:
    """The half-width modes that this hardware computes natively, the most exact first."""
    if device == "cuda":
        return ["fp16", "bf16"] if torch.cuda.is_bf16_supported(False) else ["fp16"]
    if device == "mps":
        return ["fp16"]
    has_bf16 = any(cpu_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return ["int16"] * kernels.are_available() + ["bf16"] * has_bf16


def cpu_capabilities() -> Mapping[str, object]:
    return torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}


class _Weight(Protocol):
    @property
    def matrix(self) -> Tensor: ...

    def __call__(self, hidden: Tensor) -> Tensor: ...


class _FloatWeight:
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.matrix, self._bias = weight, bias

    def __call__(self, hidden: Tensor) -> Tensor:
        if self.matrix.dtype == torch.float32:
            return functional.linear(hidden, self.matrix, self._bias)
        product = functional.linear(hidden.to(self.matrix.dtype), self.matrix).float()
        return product if self._bias is None else product.add_(self._bias)


def prepare_weight(
    weight: Tensor, bias: Tensor | None, device: torch.device | str, dtype: torch.dtype
) -> _Weight:
    if dtype == torch.int16:
        from memlens.inference.engine.kernels.int16 import Int16Weight

        return Int16Weight(weight, bias)
    return _FloatWeight(weight.to(device, dtype, copy=True), bias)


class _FusedWeight:
    """Each head's query, key and value, of which only the first two take the exacter type."""

    def __init__(
        self, weight: Tensor, bias: Tensor | None, heads: int, device: str, types: "Types"
    ) -> None:
        self._heads = heads

        def part(own: slice, dtype: torch.dtype) -> _Weight:
            def rows(whole: Tensor) -> Tensor:
                return torch.unflatten(whole, 0, (heads, 3, -1))[:, own].flatten(0, 2)

            return prepare_weight(rows(weight), None if bias is None else rows(bias), device, dtype)

        self._parts = part(slice(2), types.queries_and_keys), part(slice(2, 3), types.others)

    @property
    def matrix(self) -> Tensor:
        by_head = [torch.unflatten(p.matrix.float(), 0, (self._heads, -1)) for p in self._parts]
        return torch.cat(by_head, dim=1).flatten(0, 1)

    def __call__(self, hidden: Tensor) -> Tensor:
        by_head = [torch.unflatten(part(hidden), -1, (self._heads, -1)) for part in self._parts]
        return torch.cat(by_head, dim=-1).flatten(-2)


class Types(NamedTuple):
    """The arithmetic of a model's products."""

    others: torch.dtype = torch.float32
    queries_and_keys: torch.dtype = torch.float32


class MixedLinear(nn.Module):
    """A linear layer with fp32 inputs and outputs, whose product may run in half width.

    Until `prepare`, the stored weight is cast for each call, so that exact results can be had
    without the model ever being whole in fp32. Until `settle`, another type can still be tried.
    """

    def __init__(self, linear: nn.Linear, name: str, device: str, heads: int = 0) -> None:
        super().__init__()
        self._is_sensitive = bool(_QUERY_OR_KEY.search(name))
        # Another layout under this name is still right, and the fidelity check judges it.
        is_fused = name.endswith("query_key_value") and heads
        self._heads = heads if is_fused and linear.out_features % (3 * heads) == 0 else 0
        self.in_features, self.out_features = linear.in_features, linear.out_features
        # Plain attributes, which Module.to leaves alone.
        self._stored: Tensor | None = linear.weight.data
        self._ready: _Weight | None = None
        self.bias = None if linear.bias is None else linear.bias.data.to(device, torch.float32)
        self._device, self._types = device, Types()

    @property
    def weight(self) -> Tensor:
        """The matrix on the layer's device. Mamba and DoRA compute with it themselves."""
        return (self._product().matrix if self._stored is None else self._stored).to(
            self._device, torch.float32
        )

    @property
    def stored(self) -> Tensor:
        """The matrix as it was loaded, until `settle`."""
        assert self._stored is not None
        return self._stored

    def prepare(self, types: Types) -> None:
        if self._ready is None or self.rows_in(types) != self.rows_in(self._types):
            self._ready, self._types = None, types
            self._ready = self._product()

    def rows_in(self, types: Types) -> dict[torch.dtype, int]:
        """Count the outputs that each type would compute."""
        if self._heads and types.others != types.queries_and_keys:
            third = self.out_features // 3
            return {types.queries_and_keys: 2 * third, types.others: third}
        return {types.queries_and_keys if self._is_sensitive else types.others: self.out_features}

    def settle(self) -> None:
        self._ready, self._stored = self._product(), None

    def _product(self) -> _Weight:
        if self._ready:
            return self._ready
        dtype, *more = self.rows_in(self._types)
        if more:
            return _FusedWeight(self.stored, self.bias, self._heads, self._device, self._types)
        return prepare_weight(self.stored, self.bias, self._device, dtype)

    def forward(self, hidden: Tensor) -> Tensor:
        return self._product()(hidden)


class CentredHead(nn.Module):
    """An output head whose product runs in half width.

    Logits are small differences between large numbers, so the large parts go first: the mean
    weight row, which softmax ignores, and a typical hidden state, whose logits return in fp32.
    """

    def __init__(self, head: MixedLinear, typical_hidden: Tensor, dtype: torch.dtype) -> None:
        super().__init__()
        weight = head.stored.to(torch.float32, copy=True)
        weight -= weight.mean(dim=0)
        offset = (weight @ typical_hidden.to(weight.device)).to(typical_hidden.device)
        bias = offset if head.bias is None else offset + head.bias
        self._typical_hidden = typical_hidden
        self._weight = prepare_weight(weight, bias, typical_hidden.device, dtype)

    def forward(self, hidden: Tensor) -> Tensor:
        return self._weight(hidden - self._typical_hidden)


class StoredEmbedding(nn.Module):
    """An embedding that stays in the type that it was saved in. Only the rows in use are cast."""

    def __init__(self, embedding: nn.Embedding, device: str) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim = embedding.weight.shape
        self.padding_idx = embedding.padding_idx
        # A copy, so that the model's file does not stay mapped. Module.to leaves it alone.
        self._stored = embedding.weight.data.to(device, copy=True)

    @property
    def weight(self) -> Tensor:
        """Some architectures read this."""
        return self._stored.float()

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self._stored).float()


def adapts_a_parameter(module: nn.Module) -> bool:
    """Whether this is PEFT's wrapper that swaps a weight of its layer for the length of a call."""
    return type(module).__name__ == "ParamWrapper"


def convert_linears(network: nn.Module, device: str, heads: int) -> list[MixedLinear]:
    converted = []
    for parent_name, parent in list(network.named_modules()):
        if ".lora_" in parent_name:
            continue  # an adapter's own matrices are small, and stay in fp32
        if parent_name.endswith(".token_adapter"):
            continue  # PEFT's trainable tokens work on no layer but torch's own
        if adapts_a_parameter(parent):
            continue
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear:
                converted.append(MixedLinear(child, f"{parent_name}.{name}", device, heads))
                setattr(parent, name, converted[-1])
    return converted
