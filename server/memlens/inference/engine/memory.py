"""How much memory is free, and how large a batch it has room for."""

import ctypes
import gc
import re
import sys
from collections.abc import Callable
from typing import TypeVar

import psutil
import torch

from memlens.base.machine import memory_headroom

T = TypeVar("T")

_FEWEST_TOKENS = 64
_RECOVERY = 1.05  # for each batch that fits, so that a shortage which passes is forgotten
_OUT_OF_MEMORY = re.compile(
    "out of memory|allocate memory|not enough memory"
    "|_STATUS_ALLOC_FAILED"  # cuBLAS and cuDNN, which allocate past torch
    "|insufficient memory|invalid buffer size",  # Metal
    re.IGNORECASE,
)


def free_bytes(device: str) -> int:
    if device == "cuda":
        unused = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        return int(torch.cuda.mem_get_info()[0] + unused)
    free = min(int(psutil.virtual_memory().available), memory_headroom())
    if device == "mps":  # it shares the machine's memory, and may take only a part
        return min(free, torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory())
    return free


def give_back() -> None:
    """Return to the system what unloaded models and finished batches held."""
    gc.collect()
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def is_out_of_memory(error: BaseException) -> bool:
    """Tell a shortage from other errors. Most allocators raise a plain RuntimeError."""
    is_plain = isinstance(error, RuntimeError) and bool(_OUT_OF_MEMORY.search(str(error)))
    return is_plain or isinstance(error, MemoryError | torch.OutOfMemoryError)


class BatchLimit:
    """Tokens a batch: what half the free memory holds, and half as many after running out."""

    def __init__(self, device: str, most: int, bytes_per_token: int) -> None:
        self._device, self._most, self._bytes_per_token = device, most, bytes_per_token
        self._ceiling: float = most

    def run(self, work: Callable[[int], T], free_up: Callable[[], None]) -> T:
        fitting = free_bytes(self._device) // 2 // self._bytes_per_token
        tokens = max(min(int(self._ceiling), fitting), _FEWEST_TOKENS)
        has_failed = False
        while True:
            try:
                result = work(tokens)
                self._ceiling = min(
                    self._most, _RECOVERY * (tokens if has_failed else self._ceiling)
                )
                return result
            except Exception as error:
                if not is_out_of_memory(error) or tokens <= _FEWEST_TOKENS:
                    raise
            # Only out here has the traceback let go of the failed batch.
            free_up()
            give_back()
            tokens, has_failed = tokens // 2, True
