"""Pieces of code that several kernels hold."""

import math
from collections.abc import Callable, Iterator, Sequence

from memlens.inference.engine.kernels.code import (
    FLOAT,
    IS_WIDE,
    LANES,
    Array,
    Value,
    Variable,
    vector,
)

# Six rows fill AVX2's 16 registers: 12 sums, 2 of weights, an input and a product.
# AVX-512 has room for more, but eight rows already keep its multipliers busy.
TILE_ROWS, TILE_COLUMNS = 8 if IS_WIDE else 6, 2 * LANES
# Its power is nothing beside 1, and yet far from the tiny numbers that some CPUs are slow with.
LOWEST_EXPONENT = -60.0


def tile_rows(first: Value, count: Value) -> list[Value]:
    """The last tile repeats the last row, so that no row is added for it."""
    return [(first + n).at_most(count - 1) for n in range(TILE_ROWS)]


def tile_product(
    rows: Sequence[Array],
    panel: Array,
    depth: Value,
    zero: Value,
    add_product: Callable[[Value, Value, Value], Value],
) -> Iterator[tuple[int, int, Value]]:
    """Rows (depth) times a panel (depth, TILE_COLUMNS), as each vector's row, column and sums."""
    columns = range(0, TILE_COLUMNS, LANES)
    sums = {(n, column): Variable(zero) for n in range(len(rows)) for column in columns}
    with zero.code.loop(depth) as step:
        weights = {column: panel.vector(step * TILE_COLUMNS + column) for column in columns}
        for n, row in enumerate(rows):
            factor = row[step].spread()
            for column, own in weights.items():
                sums[n, column].value = add_product(factor, own, sums[n, column].value)
    return ((n, column, total.value) for (n, column), total in sums.items())


def exp(exponent: Value) -> Value:
    """To seven digits, from LOWEST_EXPONENT to 0: a whole power of two, times a Taylor series."""
    binary = exponent * math.log2(math.e)
    whole = binary.rounded()
    rest = binary - whole.to("sitofp", vector(FLOAT))
    terms = [math.log(2) ** n / math.factorial(n) for n in range(7)]
    series = exponent.like(terms.pop())
    while terms:
        series = series.fma(rest, terms.pop())
    return series * ((whole + 127) << 23).to("bitcast", vector(FLOAT))
