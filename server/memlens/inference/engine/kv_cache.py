"""A key-value cache for decoding. transformers' own copies all that it holds for every token."""

from typing import Any

from torch import Tensor
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

_SPARE_TOKENS = 32


def kv_cache(device: str) -> DynamicCache:
    """Built without a config, so it can be cropped beyond a sliding window."""
    cache = DynamicCache()
    if device != "mps":  # where torch's attention has misread tensors that are not contiguous
        cache.layer_class_to_replicate = _PreallocatedLayer
    return cache


class _PreallocatedLayer(DynamicLayer):  # type: ignore[misc]
    """`keys` and `values` are the filled start of two longer tensors."""

    _rooms: tuple[Tensor, ...] = ()

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        if not self.is_initialized:
            self.lazy_initialization(keys, values)
            self._rooms = keys[:, :, :0], values[:, :, :0]
        used = self.get_seq_length()
        stop = used + keys.shape[2]
        if stop > self._rooms[0].shape[2]:
            self._rooms = tuple(_longer(r[:, :, :used], stop + _SPARE_TOKENS) for r in self._rooms)
        for room, new in zip(self._rooms, (keys, values), strict=True):
            room[:, :, used:stop] = new
        return self._fill_to(stop)

    def reorder_cache(self, rows: Tensor) -> None:
        if used := self.get_seq_length():
            self._rooms = tuple(room.index_select(0, rows) for room in self._rooms)
            self._fill_to(used)

    def _fill_to(self, tokens: int) -> tuple[Tensor, Tensor]:
        self.keys, self.values = (room[:, :, :tokens] for room in self._rooms)
        return self.keys, self.values


def _longer(filled: Tensor, tokens: int) -> Tensor:
    batch, heads, used, size = filled.shape
    room = filled.new_empty(batch, heads, tokens, size)
    room[:, :, :used] = filled
    return room
