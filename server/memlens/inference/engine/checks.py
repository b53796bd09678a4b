"""What a model is allowed to do to go faster, found by trying it on fixed text."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from transformers import DynamicCache

from memlens.inference.engine import timing
from memlens.inference.engine.memory import is_out_of_memory
from memlens.inference.engine.network import Network
from memlens.inference.engine.openings import Openings
from memlens.inference.engine.precision import DTYPES, CentredHead, MixedLinear, Types
from memlens.inference.engine.prefixes import Prefixes
from memlens.inference.engine.statistics import reduce_states

# In nats, without and with exacter queries and keys. Both leave room under the 0.03 that memlens
# promises, since stranger code than the checking text errs more.
_MAX_MODE_ERROR = (0.015, 0.02)
# A shortcut is either right, up to rounding, or wrong by far more than this.
_MAX_SHORTCUT_ERROR = 0.03
_NOISE = 0.04  # the share by which a mode must be faster to displace the first


def exact_log_probs(network: Network, ids: list[int]) -> Tensor:
    """In fp32. It also drops the head of a model that scales or caps its logits afterwards."""
    hidden: list[Tensor] = []
    body, head = network.module.base_model, network.head
    with body.register_forward_hook(lambda _part, _given, output: hidden.append(output[0][0])):
        logits = network.module(input_ids=network.tensor([ids[:-1]]), use_cache=False).logits[0]
    width = getattr(head, "in_features", None)
    fits = head and body is not network.module and hidden and hidden[0].shape[1] == width
    ours = head(hidden[0]) if head and fits else None
    if ours is None or ours.shape != logits.shape or not torch.allclose(ours, logits, 1e-5, 1e-5):
        network.head = None
    return -nn.functional.cross_entropy(logits, network.tensor(ids[1:]), reduction="none").cpu()


def choose_mode(
    network: Network, modes: list[str], checking: list[int], centring: list[int]
) -> str:
    """Settle on the fastest of `modes` that keeps log-probabilities within the limit, else fp32."""
    exact = exact_log_probs(network, checking if modes else checking[:4])
    exact_head = network.head
    output_layer = set(network.module.get_output_embeddings().modules())
    body = [linear for linear in network.linears if linear not in output_layer]
    for mode, spare in (*_ladder(network, modes), ("fp32", "fp32")):
        for linear in body:
            linear.prepare(Types(DTYPES[mode], DTYPES[spare]))
        network.head, network.mode = exact_head, mode
        if mode == "fp32":
            break
        if isinstance(exact_head, MixedLinear):
            typical = network.states(network.tensor([centring]))[0, 1:].mean(dim=0)
            network.head = CentredHead(exact_head, typical, DTYPES[mode])
        if (_log_probs(network, checking) - exact).abs().mean() <= _MAX_MODE_ERROR[spare != mode]:
            break
    if network.head is not exact_head:
        network.module.set_output_embeddings(nn.Identity())  # frees the uncentred weights
        network.linears = body
    for linear in network.linears:
        linear.settle()
    return mode if spare == mode else f"{mode}+qk{spare[-2:]}"


def _ladder(network: Network, modes: list[str]) -> list[tuple[str, str]]:
    """Order each mode with each arithmetic for its queries and keys. On a CPU, speed decides."""
    rungs = [(mode, spare) for mode in modes for spare in dict.fromkeys([mode, "fp32"])]
    if network.device != "cpu" or len(modes) < 2:
        return rungs
    if {"bf16", "int16"} <= set(modes):
        rungs.append(("bf16", "int16"))  # int16 keeps about twice the digits

    def cost(rung: tuple[str, str]) -> float:
        types = Types(*(DTYPES[name] for name in rung))
        return (1 + _NOISE * (rung[0] != modes[0])) * timing.seconds(
            ((rows, one.in_features), dtype)
            for one in network.linears
            for dtype, rows in one.rows_in(types).items()
        )

    return sorted(rungs, key=cost)


def shortcuts(network: Network, ids: list[int]) -> tuple[bool, bool]:
    """Whether texts can share a row, and whether one can be resumed from its keys and values.

    Neither holds for a recurrent layer, or for attention that a model implements by itself.
    """
    ids = ids[: min(17, network.reach)]
    plain = _log_probs(network, ids)

    def packed() -> Tensor:
        (openings := Openings(network)).clear(room=len(ids))
        openings.score([(ids[: len(ids) // 2], 1)], adapter=True, keep=True)
        return openings.score([(ids[::-1], 1), (ids, 1)], adapter=True, keep=False)[1]

    def resumed() -> Tensor:
        prefixes = Prefixes(network)
        prefixes.score(ids[: len(ids) // 2] + ids[:4], 1, len(ids), adapter=True)
        return prefixes.score(ids, 1, len(ids), adapter=True)

    def holds(shortcut: Callable[[], Tensor]) -> bool:
        try:
            return bool((shortcut()[:, 0] - plain).abs().mean() <= _MAX_SHORTCUT_ERROR)
        except Exception as error:  # an architecture may refuse in any way that it likes
            if is_out_of_memory(error):
                raise
            return False

    return network.head is not None and holds(packed), holds(resumed)


def token_bytes(network: Network, *, resumes: bool) -> int:
    """What one token's keys and values take. It is a guess for a model that cannot be resumed."""
    if not resumes:
        return 2 * 4 * network.width * int(getattr(network.config, "num_hidden_layers", 32))
    network.states(network.tensor([[0]]), cache=(cache := DynamicCache()))
    return max(sum(layer.keys.nbytes + layer.values.nbytes for layer in cache.layers), 1)


def _log_probs(network: Network, ids: list[int]) -> Tensor:
    return reduce_states(network, network.states(network.tensor([ids[:-1]]))[0], ids[1:])[:, 0]
