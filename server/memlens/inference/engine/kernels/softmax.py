"""A softmax's moments in two passes over the logits, where torch makes ten."""

import math

import torch
from torch import Tensor

from memlens.inference.engine.kernels.code import FLOAT, LANES, Array, Code, Value, Variable, vector
from memlens.inference.engine.kernels.compiler import kernel
from memlens.inference.engine.kernels.parts import LOWEST_EXPONENT, exp

_RESULTS = 5


def moments(logits: Tensor) -> Tensor:
    """For each row: its largest logit, the first place of that, and three sums.

    With x as each logit less the largest, they are the sums of exp(x) times 1, x and x squared.
    """
    logits = logits.float() if logits.stride(1) == 1 else logits.float().contiguous()
    (count, width), found = logits.shape, torch.empty(len(logits), _RESULTS)
    _moments(logits=logits, count=count, width=width, stride=logits.stride(0), found=found)
    return found


@kernel
def _moments(
    code: Code, logits: Array, count: Value, width: Value, stride: Value, found: Array
) -> None:
    with code.tasks(count) as row:
        own = logits + row * stride
        tops, top_place = Variable(code.floats(-math.inf)), Variable(code.floats(math.inf))
        with code.loop(width, LANES) as place:
            tops.value = tops.value.at_least(own.vector_before(place, width, -math.inf))
        top = tops.value.folded(Value.at_least)
        sums = [Variable(code.floats(0)) for _ in range(3)]
        with code.loop(width, LANES) as place:
            below = own.vector_before(place, width, -math.inf) - top
            places = code.places(place).to("sitofp", vector(FLOAT))
            top_place.value = (below < 0).choose(top_place.value, top_place.value.at_most(places))
            below = below.at_least(LOWEST_EXPONENT)
            term = exp(below)
            for total in sums:
                total.value += term
                term *= below
        totals = (total.value.folded(Value.__add__) for total in sums)
        for n, result in enumerate((top, top_place.value.folded(Value.at_most), *totals)):
            found[row * _RESULTS + n] = result.first_lane()
