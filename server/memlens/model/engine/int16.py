"""Linear layers on 16-bit integers, which are about as exact as fp16."""

import torch
from torch import Tensor

from memlens.model.engine.int16_kernel import TILE_COLUMNS, TILE_ROWS, multiply

# A dot product is at most the product of its vectors' lengths, and that of these two fits 32 bits
# with room for rounding. So no input can overflow a sum.
_INPUT_LENGTH, _WEIGHT_LENGTH = 32_000, 64_000
_LARGEST = 32_767
_TINY = 1e-20
_TILES_AT_ONCE = 8  # so that converting them stays within the CPU's cache


class Int16Weight:
    """A weight matrix (outputs, inputs), scaled row by row and laid out for the kernel."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._outputs, self._inputs = weight.shape
        tiles, pairs = -(-self._outputs // TILE_COLUMNS), -(-self._inputs // 2)
        self._panels = torch.empty(tiles, pairs, TILE_COLUMNS, 2, dtype=torch.int16)
        self._scales = torch.empty(tiles * TILE_COLUMNS)
        for first in range(0, tiles, _TILES_AT_ONCE):
            panels = self._panels[first : first + _TILES_AT_ONCE]
            outputs = slice(first * TILE_COLUMNS, (first + _TILES_AT_ONCE) * TILE_COLUMNS)
            scales, rows = self._scales[outputs], weight[outputs]
            padded = torch.zeros(len(scales), 2 * pairs)
            padded[: len(rows), : self._inputs] = rows
            scales[:] = torch.maximum(
                padded.norm(dim=1) / _WEIGHT_LENGTH, padded.abs().amax(dim=1) / _LARGEST
            ).clamp_(min=_TINY)
            # A pair moves as one 32-bit number, which is several times faster.
            joined = padded.div_(scales[:, None]).round_().to(torch.int16).view(torch.int32)
            panels.view(torch.int32)[..., 0] = joined.view(-1, TILE_COLUMNS, pairs).transpose(1, 2)
        self._bias = torch.zeros(len(self._scales))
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
