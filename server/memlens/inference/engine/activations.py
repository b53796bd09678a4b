"""Hidden states, pooled over a text for a probe."""

import torch
from torch import Tensor, nn

from memlens.inference.engine.tokens import Encoded, windows


def pool_states(
    network: nn.Module, encoded: Encoded, weights: list[float], context: int, device: str
) -> Tensor:
    """(layers, 2 * hidden size): each layer's plain mean, joined to its weighted mean.

    A token takes the highest weight of its characters. The start-of-text token is left out.
    """
    spans = zip(encoded.starts, encoded.ends, strict=True)
    by_token = torch.tensor([max(weights[start:end], default=min(weights)) for start, end in spans])
    shares = torch.stack([torch.ones_like(by_token), by_token.float()]).to(device, torch.float32)
    shares /= shares.sum(dim=1, keepdim=True)  # (2, tokens)
    sums = []
    for window in windows(len(encoded.ids), context):
        ids = torch.tensor([encoded.ids[window.start : window.stop]], device=device)
        _, *layers = network(
            input_ids=ids, use_cache=False, output_hidden_states=True
        ).hidden_states
        own, lead_in = shares[:, window.first_scored - 1 : window.stop - 1], window.lead_in
        sums.append(torch.stack([(own @ states[0, lead_in:]).flatten() for states in layers]))
    return torch.stack(sums).sum(dim=0).cpu()
