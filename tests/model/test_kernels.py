"""The compiled kernels against torch, at shapes that fill no tile and at extreme values."""

from functools import partial

import pytest
import torch

from memlens.inference.engine import kernels
from memlens.inference.engine.statistics import summarize

if not kernels.are_available():
    pytest.skip("no AVX2 on Linux", allow_module_level=True)

from memlens.inference.engine.kernels.attention import attend, can_attend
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


@pytest.mark.parametrize(
    ("lengths", "heads", "shared", "size"),
    [([1], 1, 1, 32), ([5, 32, 1, 33, 97], 6, 2, 96), ([4_096], 1, 1, 32)],
)
def test_each_text_attends_to_its_own_earlier_tokens(lengths, heads, shared, size):
    joined = 3 * torch.randn(1, sum(lengths), heads + 2 * shared, size).transpose(1, 2)
    query, key, value = joined.split([heads, shared, shared], dim=1)
    owners = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths))
    allowed = (owners[:, None] == owners).tril()
    expected = torch.nn.functional.scaled_dot_product_attention(
        query, key, value, allowed, scale=0.3, enable_gqa=True
    )
    assert can_attend(query, key, value, lengths)
    found = attend(query, key, value, lengths, 0.3)
    assert torch.allclose(found, expected.transpose(1, 2), atol=2e-4)


def test_attention_leaves_to_torch_what_it_would_misread():
    fine, long = torch.zeros(1, 2, 32, 32), torch.zeros(1, 1, 4_097, 32)
    assert can_attend(fine, fine, fine, [32])
    assert not can_attend(fine, fine, fine, [15])
    assert not can_attend(long, long, long, [4_097])
    assert not can_attend(fine, fine, torch.zeros(1, 2, 32, 64), [32])
    for odd in (fine.half(), fine.transpose(2, 3), fine[..., :8], fine.expand(2, -1, -1, -1)):
        assert not can_attend(odd, odd, odd, [32])


@pytest.mark.parametrize("is_compiled", [True, False])
@pytest.mark.parametrize("width", [3, 8, 50_257])
def test_a_softmax_is_summarized_alike_with_and_without_its_kernel(width, is_compiled, monkeypatch):
    monkeypatch.setattr(kernels, "are_available", lambda: is_compiled)
    logits = (5 * torch.randn(11, width + 5) + 900)[:, :width]
    logits[0] = -7  # a tie, in which the first wins
    logits[1, -1] += 200
    logits[2, 0] = -torch.inf
    targets = torch.randint(1, width, (11,))
    log_probs = logits.double().log_softmax(dim=1).clamp(min=-1e4)
    mean = (log_probs.exp() * log_probs).sum(dim=1)
    spread = (log_probs.exp() * (log_probs - mean[:, None]).square()).sum(dim=1).sqrt()
    top, top_id = log_probs.max(dim=1)
    expected = torch.stack([log_probs[range(11), targets], mean, spread, top_id, top], dim=1)
    assert torch.allclose(summarize(logits, targets).double(), expected, rtol=0, atol=2e-4)
    for damage in (torch.nan, torch.inf):
        logits[:, 0] = damage
        assert summarize(logits, targets)[:, :3].isnan().all()
