"""Keys and values of recently edited texts, so that an edit is read from its first new token."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor
from transformers import DynamicCache

from memlens.base.sequences import common_prefix
from memlens.inference.engine.network import Network
from memlens.inference.engine.statistics import COLUMNS, HEAD_ROWS, reduce_states

_BUDGET_BYTES = 300_000_000  # for all loaded models together
_MAX_ENTRIES = 32


@dataclass(eq=False)
class _Entry:
    kind: tuple[int, bool]  # the lead-in, and whether the adapter was on
    ids: list[int]
    statistics: Tensor
    layers: list[tuple[Tensor, Tensor]] = field(default_factory=list)  # (1, heads, tokens, size)

    @property
    def cached_tokens(self) -> int:
        return self.layers[0][0].shape[2] if self.layers else 0

    @property
    def size(self) -> int:
        return sum(tensor.untyped_storage().nbytes() for pair in self.layers for tensor in pair)

    def prefix(self, tokens: int) -> list[tuple[Tensor, Tensor]]:
        return [(keys[:, :, :tokens], values[:, :, :tokens]) for keys, values in self.layers]


class Prefixes:
    def __init__(self, network: Network, budget: int = _BUDGET_BYTES) -> None:
        self._network, self.budget = network, budget
        self._entries: list[_Entry] = []  # the most recent last

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self._entries)

    def clear(self) -> None:
        self._entries = []

    def limit(self, budget: int) -> None:
        self.budget = budget
        self._evict()

    def score(self, ids: list[int], lead_in: int, tokens: int, *, adapter: bool) -> Tensor:
        """Give statistics for ids[lead_in:], reading at most `tokens` in a pass."""
        kind = lead_in, adapter
        known, reused = None, 0
        for entry in self._entries:
            if entry.kind == kind:
                if entry.ids == ids:
                    return entry.statistics
                # The state before the first changed token predicts it, so that one is redone.
                shared = min(common_prefix(entry.ids, ids) - 1, entry.cached_tokens)
                if shared >= max(reused, 1):
                    known, reused = entry, shared
        # Built without a config, a cache keeps tokens that have left a sliding window.
        cache = DynamicCache(known.prefix(reused) if known else None)
        kept = (
            known.statistics[: max(reused + 1 - lead_in, 0)] if known else torch.empty(0, COLUMNS)
        )
        statistics = torch.cat([kept, *self._read(ids, lead_in, reused, tokens, cache)])
        if known and reused >= known.cached_tokens // 2:
            known.layers = []  # an earlier draft of this text
        self._keep(_Entry(kind, ids, statistics, [(c.keys, c.values) for c in cache.layers]))
        return statistics

    def _read(
        self, ids: list[int], lead_in: int, first: int, tokens: int, cache: DynamicCache
    ) -> list[Tensor]:
        network, parts, stop = self._network, [], len(ids) - 1
        # Where logits come whole from the model, short steps bound them.
        step = tokens if network.head else min(tokens, HEAD_ROWS[network.device])
        for low in range(first, stop, step):
            inputs = ids[low : min(low + step, stop)]
            room = network.context - low - len(inputs)
            spare = min(network.spare_rows(len(inputs)), room)
            states = network.states(network.tensor([inputs + [0] * spare]), cache=cache)[0]
            if spare:
                cache.crop(-spare)
            skipped = max(lead_in - 1 - low, 0)
            if targets := ids[low + 1 + skipped : low + 1 + len(inputs)]:
                parts.append(reduce_states(network, states[skipped : len(inputs)], targets))
        return parts

    def _keep(self, entry: _Entry) -> None:
        if entry.size > self.budget:
            fitting = entry.prefix(entry.cached_tokens * self.budget // entry.size)
            entry.layers = [(keys.clone(), values.clone()) for keys, values in fitting]
        self._entries = [*self._entries[1 - _MAX_ENTRIES :], entry]
        self._evict()

    def _evict(self) -> None:
        excess = self.size - self.budget
        for old in self._entries:
            if excess > 0:
                excess -= old.size
                old.layers = []


def share_budget(token_bytes: Mapping[Prefixes, int]) -> None:
    """An edit is read by each model, so each gets room for as many tokens."""
    for prefixes, own in token_bytes.items():
        prefixes.limit(_BUDGET_BYTES * own // sum(token_bytes.values()))
