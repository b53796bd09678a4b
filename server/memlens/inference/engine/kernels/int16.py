"""Linear layers on 16-bit integers, which are about as exact as fp16.

An x86 CPU multiplies at least twice as many of them as floats in a cycle, and torch has no
product that uses this. Two neighbouring inputs always travel together, as one 32-bit number.
"""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from memlens.inference.engine.kernels.code import (
    FLOAT,
    INT16,
    INT32,
    IS_WIDE,
    LANES,
    Array,
    Code,
    Value,
    Variable,
    vector,
)
from memlens.inference.engine.kernels.compiler import kernel

# Six rows fill AVX2's 16 registers: 12 sums, 2 of weights, an input and a product.
# AVX-512 has room for more, but eight rows already keep its multipliers busy.
_TILE_ROWS, _TILE_COLUMNS = 8 if IS_WIDE else 6, 2 * LANES
# A dot product is at most the product of its vectors' lengths, and that of these two fits 32 bits
# with room for rounding. So no input can overflow a sum.
_INPUT_LENGTH, _WEIGHT_LENGTH = 32_000, 64_000
_LARGEST = 32_767
_TINY = 1e-20
_TILES_AT_ONCE = 8  # so that converting them stays within the CPU's cache
# A task is small enough for threads to finish together, and to stay within one core's cache.
_TASK_BYTES, _TASK_ROWS = 2**17, 32 * _TILE_ROWS  # of weights, and of inputs
_ROW_GAP = 16  # rows that lie a power of two apart would evict each other from the cache
_CONVERTED_ROWS = 8  # in one task


class Int16Weight:
    """A weight matrix (outputs, inputs), scaled row by row and laid out in panels."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._outputs, self._inputs = weight.shape
        tiles = math.ceil(self._outputs / _TILE_COLUMNS)
        pairs = math.ceil(self._inputs / LANES) * LANES // 2
        self._panels = torch.empty(tiles, pairs, _TILE_COLUMNS, dtype=torch.int32)
        self._scales = torch.empty(tiles * _TILE_COLUMNS)
        for first in range(0, tiles, _TILES_AT_ONCE):
            outputs = slice(first * _TILE_COLUMNS, (first + _TILES_AT_ONCE) * _TILE_COLUMNS)
            scales, rows = self._scales[outputs], weight[outputs]
            padded = torch.zeros(len(scales), 2 * pairs)
            padded[: len(rows), : self._inputs] = rows
            scales[:] = torch.maximum(
                padded.norm(dim=1) / _WEIGHT_LENGTH, padded.abs().amax(dim=1) / _LARGEST
            ).clamp_(min=_TINY)
            joined = padded.div_(scales[:, None]).round_().to(torch.int16).view(torch.int32)
            panels = joined.view(-1, _TILE_COLUMNS, pairs).transpose(1, 2)
            self._panels[first : first + _TILES_AT_ONCE] = panels
        self._bias = torch.zeros(len(self._scales))
        if bias is not None:
            self._bias[: self._outputs] = bias

    @property
    def matrix(self) -> Tensor:
        integers = self._panels.transpose(1, 2).contiguous().flatten(0, 1).view(torch.int16)
        return (integers * self._scales[:, None])[: self._outputs, : self._inputs]

    def __call__(self, hidden: Tensor) -> Tensor:
        rows = hidden.reshape(-1, self._inputs).float().contiguous()
        count, (panels, pairs, _) = len(rows), self._panels.shape
        integers = torch.empty(count, pairs + _ROW_GAP, dtype=torch.int32)
        scales = torch.empty(count)
        _to_integers(
            rows=rows,
            count=count,
            width=self._inputs,
            pairs=pairs,
            integers=integers,
            scales=scales,
        )
        product = torch.empty(count, len(self._scales))
        _multiply(
            rows=integers,
            row_scales=scales,
            panels=self._panels,
            column_scales=self._scales,
            bias=self._bias,
            count=count,
            pairs=pairs,
            panel_count=panels,
            task_panels=max(1, _TASK_BYTES // self._panels[0].nbytes),
            product=product,
        )
        return product[:, : self._outputs].reshape(*hidden.shape[:-1], self._outputs)


@kernel
def _to_integers(
    code: Code,
    rows: Array,
    count: Value,
    width: Value,
    pairs: Value,
    integers: Array,
    scales: Array,
) -> None:
    with (
        code.tasks(count.divided_up(_CONVERTED_ROWS)) as task,
        code.part(count, task, _CONVERTED_ROWS) as row,
    ):
        own, squares = rows + row * width, Variable(code.floats(0))
        with code.loop(width, LANES) as place:
            numbers = own.vector_before(place, width)
            squares.value += numbers * numbers
        length = squares.value.summed().sqrt()
        scale = (length / _INPUT_LENGTH).at_least(_TINY)
        scales[row] = scale.first_lane()
        factor = code.floats(1) / scale
        with code.loop(width, LANES) as place:
            whole = (own.vector_before(place, width) * factor).rounded()
            integers[row * (pairs + _ROW_GAP) + place // 2] = whole.to("trunc", vector(INT16))


@kernel
def _multiply(
    code: Code,
    rows: Array,
    row_scales: Array,
    panels: Array,
    column_scales: Array,
    bias: Array,
    count: Value,
    pairs: Value,
    panel_count: Value,
    task_panels: Value,
    product: Array,
) -> None:
    bands = count.divided_up(_TASK_ROWS)
    with (
        code.tasks(panel_count.divided_up(task_panels) * bands) as task,
        code.part(count, task % bands, _TASK_ROWS, _TILE_ROWS) as top,
        code.part(panel_count, task // bands, task_panels) as panel,
    ):
        # The last tile repeats the last row, so that no row is added for it.
        own, left = [(top + n).at_most(count - 1) for n in range(_TILE_ROWS)], panel * _TILE_COLUMNS
        inputs = [rows + row * (pairs + _ROW_GAP) for row in own]
        for n, offset, sums in _tile_product(code, inputs, panels + left * pairs, pairs):
            column = left + offset
            scale = row_scales[own[n]].spread() * column_scales.vector(column)
            result = sums.to("sitofp", vector(FLOAT)).fma(scale, bias.vector(column))
            product[own[n] * panel_count * _TILE_COLUMNS + column] = result


def _tile_product(
    code: Code, rows: Sequence[Array], panel: Array, pairs: Value
) -> Iterator[tuple[int, int, Value]]:
    """Multiply rows by a panel, and give each vector's row, column and sums."""
    columns, zero = range(0, _TILE_COLUMNS, LANES), code.constant(vector(INT32), 0)
    sums = {(n, column): Variable(zero) for n in range(len(rows)) for column in columns}
    with code.loop(pairs) as step:
        weights = {column: panel.vector(step * _TILE_COLUMNS + column) for column in columns}
        for n, row in enumerate(rows):
            factor = row[step].spread()
            for column, own in weights.items():
                sums[n, column].value += factor.pair_products(own)
    return ((n, column, total.value) for (n, column), total in sums.items())
