"""Causal attention in fp32 for texts that share a row.

torch's kernel scores a block of 512 keys whole and then masks it, which for a function is twice
the work that is needed.
"""

import math
from itertools import accumulate

import torch
from torch import Tensor

from memlens.inference.engine.kernels.code import FLOAT, INT32, LANES, Array, Code, Value, Variable
from memlens.inference.engine.kernels.compiler import kernel
from memlens.inference.engine.kernels.parts import (
    LOWEST_EXPONENT,
    TILE_COLUMNS,
    TILE_ROWS,
    exp,
    tile_product,
    tile_rows,
)

_LONGEST = 4_096  # a tile's scores are on the stack


def can_attend(query: Tensor, key: Tensor, value: Tensor, lengths: list[int]) -> bool:
    batch, heads, tokens, size = query.shape
    return (
        all(part.dtype == torch.float32 and part.stride(3) == 1 for part in (query, key, value))
        and key.shape == value.shape == (1, key.shape[1], tokens, size)
        and (batch, tokens, heads % key.shape[1], size % TILE_COLUMNS) == (1, sum(lengths), 0, 0)
        and max(lengths) <= _LONGEST
    )


def attend(query: Tensor, key: Tensor, value: Tensor, lengths: list[int], scale: float) -> Tensor:
    """From (1, heads, tokens, size) to (1, tokens, heads, size), where `can_attend` holds."""
    _, heads, tokens, size = query.shape
    padded = [math.ceil(length / TILE_COLUMNS) * TILE_COLUMNS for length in lengths]
    starts, padded_starts = accumulate(lengths, initial=0), accumulate(padded, initial=0)
    # The longest go first, so that the threads finish together.
    texts = torch.tensor(sorted(zip(lengths, starts, padded_starts, strict=False), reverse=True))
    panels, result = torch.empty(sum(padded), heads, 2, size), torch.empty(1, tokens, heads, size)
    parts: dict[str, Tensor | int] = {}
    for name, part in {"query": query, "key": key, "value": value}.items():
        parts |= {name: part, f"{name}_head": part.stride(1), f"{name}_token": part.stride(2)}
    _attend(
        texts=texts,
        text_count=len(texts),
        heads=heads,
        heads_a_key=heads // key.shape[1],
        size=size,
        scale=torch.tensor(scale, dtype=torch.float32),
        panels=panels,
        result=result,
        **parts,
    )
    return result


@kernel
def _attend(
    code: Code,
    texts: Array,
    text_count: Value,
    heads: Value,
    heads_a_key: Value,
    size: Value,
    scale: Array,
    panels: Array,
    result: Array,
    query: Array,
    query_head: Value,
    query_token: Value,
    key: Array,
    key_head: Value,
    key_token: Value,
    value: Array,
    value_head: Value,
    value_token: Value,
) -> None:
    """Each of query, key and value is followed by its strides."""
    scores = [code.scratch(FLOAT, _LONGEST + TILE_COLUMNS) for _ in range(TILE_ROWS)]
    in_floats = code.floats(0), Value.fma
    with code.tasks(text_count * heads) as task:
        head, text = task % heads, texts + task // heads * 3
        length, start, padded_start = text[0], text[1], text[2]
        padded, shared = length.divided_up(TILE_COLUMNS) * TILE_COLUMNS, head // heads_a_key
        keys = panels + (padded_start * heads + padded * head) * size * 2
        values = keys + padded * size

        # Keys go into panels of a tile's width in tokens, and values of that many numbers.
        with code.loop(padded) as token, code.loop(size, TILE_COLUMNS) as left:
            source, column = start + token.at_most(length - 1), token % TILE_COLUMNS
            own_key = key + shared * key_head + source * key_token + left
            own_value = value + shared * value_head + source * value_token + left
            for n in range(TILE_COLUMNS):
                keys[(token - column) * size + (left + n) * TILE_COLUMNS + column] = own_key[n]
            for n in range(0, TILE_COLUMNS, LANES):
                values[left * padded + token * TILE_COLUMNS + n] = own_value.vector(n)

        with code.loop(length, TILE_ROWS) as top:
            rows = tile_rows(top, length)
            queries = [query + head * query_head + (start + row) * query_token for row in rows]
            seen = rows[-1] + 1
            with code.loop(seen, TILE_COLUMNS) as left:
                for n, offset, sums in tile_product(queries, keys + left * size, size, *in_floats):
                    is_later = rows[n].to("trunc", INT32).spread() < code.places(left + offset)
                    scores[n][left + offset] = is_later.choose(-math.inf, sums * scale[0].spread())
            shares = _weigh(code, scores, seen)
            with code.loop(size, TILE_COLUMNS) as left:
                panel = values + left * padded
                for n, offset, sums in tile_product(scores, panel, seen, *in_floats):
                    place = ((start + rows[n]) * heads + head) * size + left + offset
                    result[place] = sums * shares[n]


def _weigh(code: Code, scores: list[Array], count: Value) -> list[Value]:
    """Turn rows of scores into weights, and give the factors that make each add up to one."""
    tops = [Variable(code.floats(-math.inf)) for _ in scores]
    totals = [Variable(code.floats(0)) for _ in scores]
    with code.loop(count, LANES) as place:
        for row, top in zip(scores, tops, strict=True):
            top.value = top.value.at_least(row.vector(place))
    for top in tops:
        top.value = top.value.folded(Value.at_least)
    with code.loop(count, LANES) as place:
        for row, top, total in zip(scores, tops, totals, strict=True):
            below = row.vector(place) - top.value
            row[place] = weights = (below < LOWEST_EXPONENT).choose(0, exp(below))
            total.value += weights
    return [code.floats(1) / total.value.folded(Value.__add__) for total in totals]
