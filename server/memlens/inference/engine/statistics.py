"""From hidden states to five numbers a token, without ever holding all the logits."""

import torch
from torch import Tensor, nn

from memlens.inference.engine.network import Network

COLUMNS = 5  # log-probability, mean, spread, top id, top log-probability
# On a CPU, these rows of a vocabulary of 50,000 stay under the 32 MB that the heap will reuse.
HEAD_ROWS = {"cpu": 144, "mps": 384, "cuda": 768}
_ROW_MULTIPLE = 48  # where rows are padded: three shapes for the head on a CPU
_LOWEST_LOG_PROB = -1e4  # a banned token has a logit of -inf
_CACHED_ROWS = 8  # which stay in a CPU's cache through all of torch's passes over them


def reduce_states(network: Network, rows: Tensor, targets: list[int]) -> Tensor:
    """(tokens, COLUMNS) on the CPU, from each token's preceding state."""
    step, parts = HEAD_ROWS[network.device], []
    blocks = torch.split(rows, step), torch.split(network.tensor(targets), step)
    for block, wanted in zip(*blocks, strict=True):
        network.checkpoint()
        logits = block
        if network.head:
            spare = network.spare_rows(len(block), _ROW_MULTIPLE)
            logits = network.head(nn.functional.pad(block, (0, 0, 0, spare)))[: len(block)]
        parts.append(summarize(logits, wanted))
    return torch.cat(parts).cpu()


def summarize(logits: Tensor, targets: Tensor) -> Tensor:
    top, top_id, total, first, second = _moments(logits).T
    top_log_prob, mean = -total.log(), first / total
    chosen = (logits.gather(1, targets[:, None])[:, 0] - top).clamp_(min=_LOWEST_LOG_PROB)
    spread = (second / total - mean.square()).clamp_(min=0).sqrt_()
    return torch.stack(
        [chosen + top_log_prob, mean + top_log_prob, spread, top_id, top_log_prob], dim=1
    )


def _moments(logits: Tensor) -> Tensor:
    """Give each row's largest logit, the first place of that, and three sums.

    With x as each logit less the largest, they are the sums of exp(x) times 1, x and x squared.
    """
    parts = []
    for block in torch.split(logits, _CACHED_ROWS if logits.is_cpu else len(logits)):
        top, top_id = block.max(dim=1)
        below = (block - top[:, None]).clamp_(min=_LOWEST_LOG_PROB)
        terms = below.exp()
        sums = terms.sum(dim=1), terms.mul_(below).sum(dim=1), terms.mul_(below).sum(dim=1)
        parts.append(torch.stack([top, top_id.float(), *sums], dim=1))
    return torch.cat(parts)
