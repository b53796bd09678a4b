import pytest
import torch

from memlens.inference.engine.statistics import summarize


@pytest.mark.parametrize("width", [3, 8, 50_257])
def test_a_softmax_is_summarized_exactly_at_extreme_values(width):
    torch.manual_seed(0)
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
