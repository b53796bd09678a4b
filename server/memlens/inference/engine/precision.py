"""Mixed precision: half-width matrix products, and everything else in fp32.

Casting a whole model to bf16 moves log-probabilities by tenths of a nat, enough to change a
verdict. Casting only the products moves them by hundredths.
"""

import re
from typing import Protocol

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
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"):
        return ["bf16"]
    return ["int16"] if kernels.are_available() else []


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


def _prepared(
    weight: Tensor, bias: Tensor | None, device: torch.device | str, dtype: torch.dtype
) -> _Weight:
    if dtype == torch.int16:
        from memlens.inference.engine.kernels.int16 import Int16Weight

        return Int16Weight(weight, bias)
    return _FloatWeight(weight.to(device, dtype, copy=True), bias)


class MixedLinear(nn.Module):
    """A linear layer with fp32 inputs and outputs, whose product runs in `dtype`.

    Until `prepare`, the stored weight is cast for each call, so that exact results can be had
    without the model ever being whole in fp32. Until `settle`, another type can still be tried.
    """

    def __init__(self, linear: nn.Linear, name: str, device: str) -> None:
        super().__init__()
        self.is_sensitive = bool(_QUERY_OR_KEY.search(name))
        self.in_features, self.out_features = linear.in_features, linear.out_features
        # Plain attributes, which Module.to leaves alone.
        self._stored: Tensor | None = linear.weight.data
        self._ready: _Weight | None = None
        self.bias = None if linear.bias is None else linear.bias.data.to(device, torch.float32)
        self._device, self._dtype = device, torch.float32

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

    def prepare(self, dtype: torch.dtype) -> None:
        if self._ready is None or dtype != self._dtype:
            self._ready, self._dtype = None, dtype
            self._ready = self._product()

    def settle(self) -> None:
        self._ready, self._stored = self._product(), None

    def _product(self) -> _Weight:
        return self._ready or _prepared(self.stored, self.bias, self._device, self._dtype)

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
        self._weight = _prepared(weight, bias, typical_hidden.device, dtype)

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


def convert_linears(network: nn.Module, device: str) -> list[MixedLinear]:
    converted = []
    for parent_name, parent in list(network.named_modules()):
        if ".lora_" in parent_name:
            continue  # an adapter's own matrices are small, and stay in fp32
        if parent_name.endswith(".token_adapter"):
            continue  # PEFT's trainable tokens work on no layer but torch's own
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear:
                converted.append(MixedLinear(child, f"{parent_name}.{name}", device))
                setattr(parent, name, converted[-1])
    return converted
