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
    top, top_id, top_prob, mean, square = _moments(logits).T
    top_log_prob = top_prob.log()
    chosen = (logits.gather(1, targets[:, None])[:, 0] - top).clamp_(min=_LOWEST_LOG_PROB)
    spread = (square - mean.square()).clamp_(min=0).sqrt_()
    return torch.stack(
        [chosen + top_log_prob, mean + top_log_prob, spread, top_id, top_log_prob], dim=1
    )


def _moments(logits: Tensor) -> Tensor:
    """Give each row's largest logit, the first place and the probability of that, and two means.

    With x as each logit less the largest, they are the expected values of x and of x squared.
    """
    # On a CPU, numpy finds it four times as fast as torch.
    places = torch.from_numpy(logits.numpy().argmax(1)) if logits.is_cpu else logits.argmax(dim=1)
    top, parts = logits.gather(1, places[:, None]), []
    step = _CACHED_ROWS if logits.is_cpu else len(logits)
    for block, own in zip(torch.split(logits, step), torch.split(top, step), strict=True):
        below = (block - own).clamp_(min=_LOWEST_LOG_PROB)
        terms = below.softmax(dim=1)
        sums = terms.amax(dim=1), terms.mul_(below).sum(dim=1), terms.mul_(below).sum(dim=1)
        parts.append(torch.stack(sums, dim=1))
    return torch.cat([top, places[:, None].float(), torch.cat(parts)], dim=1)
