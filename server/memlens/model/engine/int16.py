"""Linear layers on 16-bit integers, which are about as exact as fp16."""

import torch
from torch import Tensor
from torch.nn import functional

from memlens.model.engine.int16_kernel import TILE_COLUMNS, TILE_ROWS, multiply

# A dot product is at most the product of its vectors' lengths, and that of these two fits 32 bits
# with room for rounding. So no input can overflow a sum.
_INPUT_LENGTH, _WEIGHT_LENGTH = 32_000, 64_000
_LARGEST = 32_767
_TINY = 1e-20


class Int16Weight:
    """A weight matrix (outputs, inputs), scaled row by row and laid out for the kernel."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._outputs, self._inputs = weight.shape
        spare = -self._outputs % TILE_COLUMNS
        padded = functional.pad(weight.float(), (0, self._inputs % 2, 0, spare))
        self._scales = torch.maximum(
            padded.norm(dim=1) / _WEIGHT_LENGTH, padded.abs().amax(dim=1) / _LARGEST
        ).clamp_(min=_TINY)
        integers = padded.div_(self._scales[:, None]).round_().to(torch.int16)
        tiles = integers.view(len(padded) // TILE_COLUMNS, TILE_COLUMNS, -1, 2)
        self._panels = tiles.transpose(1, 2).contiguous()
        self._bias = torch.zeros(len(padded))
        if bias is not None:
            self._bias[: self._outputs] = bias

    @property
    def matrix(self) -> Tensor:
        integers = self._panels.transpose(1, 2).reshape(len(self._scales), -1)
        return (integers * self._scales[:, None])[: self._outputs, : self._inputs]

    def __call__(self, hidden: Tensor) -> Tensor:
        rows = hidden.reshape(-1, self._inputs)
        count = len(rows)
        height = max(-(-count // TILE_ROWS), 1) * TILE_ROWS
        scales = torch.ones(height)
        scales[:count] = rows.norm(dim=1).div_(_INPUT_LENGTH).clamp_(min=_TINY)
        integers = torch.zeros(height, self._panels.shape[1] * 2, dtype=torch.int16)
        integers[:count, : self._inputs] = (rows / scales[:count, None]).round_()
        product = multiply(integers, scales, self._panels, self._scales, self._bias)
        return product[:count, : self._outputs].reshape(*hidden.shape[:-1], self._outputs)
