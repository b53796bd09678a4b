"""The integer product against torch, at shapes that fill no tile and at extreme values."""

from functools import partial

import pytest
import torch

from memlens.inference.engine import kernels

if not kernels.are_available():
    pytest.skip("no AVX2 on Linux", allow_module_level=True)

from memlens.inference.engine.kernels.int16 import Int16Weight


@pytest.fixture(autouse=True, params=[1, 3])
def threads(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(request.param)
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"), [(1, 1, 1), (7, 33, 21), (12, 8_192, 64), (65, 40, 150)]
)
def test_no_shape_or_value_breaks_an_integer_product(rows, inputs, outputs):
    weight, bias = torch.randn(outputs, inputs), torch.randn(outputs)
    hidden = torch.randn(3, rows, inputs)
    hidden[0] = weight[0] * 1e4  # parallel vectors have the largest sum
    hidden[1, 0] = 0
    hidden[2, :, 0] = weight[-1, 0] = 1e3
    integers = Int16Weight(weight, bias)
    bound = 1e-3 * hidden.norm(dim=2, keepdim=True) * weight.norm(dim=1)
    assert ((integers(hidden) - (hidden @ weight.T + bias)).abs() <= bound).all()
    assert torch.allclose(integers.matrix, weight, atol=0.02)
    assert integers(hidden * torch.nan).isnan().all()
    assert integers(hidden[:0]).shape == (0, rows, outputs)


def test_an_integer_product_takes_any_layout_and_type():
    integers, hidden = Int16Weight(torch.randn(20, 24), None), torch.randn(24, 9).half().T
    assert torch.equal(integers(hidden), integers(hidden.float().contiguous()))
