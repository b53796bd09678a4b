"""Keys and values of the openings that an audit has just read, so that none is read twice."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from memlens.base.sequences import common_prefix
from memlens.inference.engine.network import Network
from memlens.inference.engine.packing import Layers, Segment, packed_states
from memlens.inference.engine.statistics import COLUMNS, reduce_states


@dataclass(frozen=True)
class _Opening:
    kind: tuple[int, bool]  # the lead-in, and whether the adapter was on
    ids: list[int]
    statistics: Tensor
    layers: Layers

    def reusable(self, ids: list[int]) -> int:
        """Count the leading inputs that a text need not read again."""
        if ids == self.ids:
            return len(ids) - 1
        if not self.layers or (shared := common_prefix(self.ids, ids)) <= len(self.ids) // 2:
            return 0  # another text's opening would save less than joining it costs
        # The state before the first token that differs predicts it, so that one is redone.
        return min(shared - 1, self.layers[0][0].shape[2])


class Openings:
    """Scores packed batches, each text from the end of its opening where that was kept."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._kept: list[_Opening] = []
        self._room = 0

    def clear(self, room: int = 0) -> None:
        """Forget them all, and make room for this many tokens."""
        self._kept, self._room = [], room

    def score(
        self, texts: Sequence[tuple[list[int], int]], *, adapter: bool, keep: bool
    ) -> list[Tensor]:
        """Give statistics for each text's ids from its lead-in on."""
        segments, known = [], []
        for ids, lead_in in texts:
            reused, layers, statistics = self._find(ids, (lead_in, adapter))
            room = min(len(ids) - 1, self._room) if keep else 0
            self._room -= room
            # The last token predicts nothing.
            segments.append(Segment(ids[reused:-1], reused, layers, room))
            known.append(statistics[: max(reused + 1 - lead_in, 0)])
        new = self._read(segments, texts)
        found = [torch.cat(parts) for parts in zip(known, new, strict=True)]
        if keep:
            self._kept += [
                _Opening((lead_in, adapter), ids, statistics, segment.kept)
                for (ids, lead_in), statistics, segment in zip(texts, found, segments, strict=True)
            ]
        return found

    def _find(self, ids: list[int], kind: tuple[int, bool]) -> tuple[int, Layers, Tensor]:
        alike = (opening for opening in self._kept if opening.kind == kind)
        best = max(alike, key=lambda opening: opening.reusable(ids), default=None)
        if best is None or not (reused := best.reusable(ids)):
            return 0, [], torch.empty(0, COLUMNS)
        return reused, best.layers, best.statistics

    def _read(
        self, segments: Sequence[Segment], texts: Sequence[tuple[list[int], int]]
    ) -> Sequence[Tensor]:
        firsts = [max(lead, s.start + 1) for s, (_, lead) in zip(segments, texts, strict=True)]
        targets = [ids[first:] for (ids, _), first in zip(texts, firsts, strict=True)]
        if not any(targets):
            return [torch.empty(0, COLUMNS)] * len(texts)
        states = packed_states(self._network, [segment for segment in segments if segment.ids])
        pairs = zip(states, filter(None, targets), strict=True)
        rows = torch.cat([own[-len(wanted) :] for own, wanted in pairs])
        statistics = reduce_states(self._network, rows, [id_ for own in targets for id_ in own])
        return torch.split(statistics, [*map(len, targets)])
