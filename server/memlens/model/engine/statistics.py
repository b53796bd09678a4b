"""From hidden states to five numbers a token, without ever holding all the logits."""

import torch
from torch import Tensor

from memlens.model.engine.network import Network

COLUMNS = 5  # log-probability, mean, spread, top id, top log-probability
HEAD_ROWS = {"cpu": 192, "mps": 384, "cuda": 768}
_ROW_MULTIPLE = 48  # few distinct shapes, each of them whole tiles in any kernel


def reduce_states(network: Network, rows: Tensor, targets: list[int]) -> Tensor:
    """(tokens, COLUMNS) on the CPU, from each token's preceding state."""
    device, head, wanted = network.device, network.head, network.tensor(targets)
    result = torch.empty(len(rows), COLUMNS, device=device)
    block = torch.zeros(HEAD_ROWS[device], rows.shape[1], device=device) if head else rows
    for low in range(0, len(rows), HEAD_ROWS[device]):
        network.checkpoint()
        logits = rows[low : low + HEAD_ROWS[device]]
        count = len(logits)
        if head:
            block[:count] = logits
            logits = head(block[: -(-count // _ROW_MULTIPLE) * _ROW_MULTIPLE])
        # A few rows at a time stay in the CPU's cache through all the passes over them.
        step = 8 if device == "cpu" else count
        for first in range(0, count, step):
            last = min(first + step, count)
            place = slice(low + first, low + last)
            result[place] = _summarize(logits[first:last], wanted[place])
    return result.cpu()


def _summarize(logits: Tensor, targets: Tensor) -> Tensor:
    # A banned token has a logit of -inf, and 0 * -inf would spoil the mean.
    log_probs = logits.log_softmax(dim=1).clamp_(min=-1e4)
    weighted = log_probs.exp().mul_(log_probs)
    mean = weighted.sum(dim=1)
    variance = weighted.mul_(log_probs).sum(dim=1) - mean.square()
    top_log_prob, top_id = log_probs.max(dim=1)
    chosen = log_probs.gather(1, targets[:, None])[:, 0]
    return torch.stack(
        [chosen, mean, variance.clamp(min=0).sqrt(), top_id.float(), top_log_prob], dim=1
    )
