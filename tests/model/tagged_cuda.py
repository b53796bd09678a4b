"""A GPU's rules on a CPU. Memory asked for on the GPU carries a tag, and tags must not mix."""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

_CUDA, _MPS, _CPU = torch.device("cuda", 0), torch.device("mps", 0), torch.device("cpu")
_MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "view_as", "expand_as"}


def _is_tagged(tensor):
    return getattr(tensor.untyped_storage(), "is_on_gpu", False)


def _tagged(result):
    for leaf in tree_leaves(result):
        if isinstance(leaf, Tensor):
            leaf.untyped_storage().is_on_gpu = True
    return result


def _moved(gpu, tensor, *given, copy=False, **named):
    """Do `Tensor.to`. A move between devices is a copy."""
    if given and isinstance(given[0], Tensor):
        device, dtype = gpu if _is_tagged(given[0]) else _CPU, given[0].dtype
    else:
        device, dtype, *_ = torch._C._nn._parse_to(*given, **named)
    is_there = device.type == gpu.type if device else _is_tagged(tensor)
    place = _CPU if is_there else device
    result = tensor.to(place, dtype, copy=copy or is_there != _is_tagged(tensor))
    return _tagged(result) if is_there else result


class _Tags(TorchFunctionMode):
    def __init__(self, gpu, refused=None):
        super().__init__()
        self._gpu, self._refused = gpu, refused

    def __torch_function__(self, function, types, given=(), named=None):
        result = self._call(function, given, named)
        if isinstance(result, Tensor) and result.dtype == self._refused and _is_tagged(result):
            raise TypeError(f"{self._refused} is not supported on {self._gpu}")
        return result

    def _call(self, function, given, named):
        gpu = self._gpu
        name, named = function.__name__, dict(named or {})
        if name == "__get__" and _is_tagged(given[0]):
            places = {"device": gpu, "is_cuda": gpu == _CUDA, "is_cpu": False}
            if (attribute := getattr(function.__self__, "__name__", "")) in places:
                return places[attribute]
        if name in ("to", "cpu", "cuda"):
            return _moved(gpu, *given, **named) if name == "to" else _moved(gpu, given[0], name)
        if name in _MAY_MIX or name in ("__get__", "_parse_to"):
            return function(*given, **named)
        tensors = [leaf for leaf in tree_leaves((given, named)) if isinstance(leaf, Tensor)]
        is_there = any(map(_is_tagged, tensors))
        if is_there:
            _check(name, tensors, named)
        if named.get("device") is not None:
            is_there = torch.device(named["device"]).type == gpu.type
            named["device"] = _CPU if is_there else named["device"]
        result = function(*given, **named)
        return _tagged(result) if is_there else result


def _check(name, tensors, named):
    if name in ("numpy", "__array__"):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")
    if named.get("enable_gqa") and tensors[0].dtype == torch.float32:
        raise RuntimeError("CUDA has no fused kernel for grouped queries in fp32")
    # A number may come from the CPU, and so may an index into a tensor on the GPU.
    own = tensors[:1] if name in ("__getitem__", "__setitem__") else tensors
    if any(tensor.dim() and not _is_tagged(tensor) for tensor in own):
        raise RuntimeError(f"Expected all tensors to be on the same device, in {name}")


@contextmanager
def tagged_cuda(gigabytes=24):
    size = int(gigabytes * 1e9)
    card = {
        "is_available": lambda: True,
        "is_bf16_supported": lambda *_: True,
        "is_current_stream_capturing": lambda: False,
        "mem_get_info": lambda: (size, size),
        "memory_reserved": lambda: 0,
        "memory_allocated": lambda: 0,
        "get_device_properties": lambda _: SimpleNamespace(total_memory=size),
        "get_device_name": lambda: "Tagged GPU",
    }
    with patch.multiple(torch.cuda, **card), _Tags(_CUDA):
        yield


@contextmanager
def tagged_old_mac():
    """Apple's GPU under macOS 13, which cannot hold bf16."""
    system = {"is_available": lambda: True, "is_macos_or_newer": lambda *ours: ours <= (13, 6)}
    memory = {
        "recommended_max_memory": lambda: 10**10,
        "current_allocated_memory": lambda: 0,
        "empty_cache": lambda: None,
    }
    with (
        patch.multiple(torch.backends.mps, **system),
        patch.multiple(torch.mps, **memory),
        _Tags(_MPS, refused=torch.bfloat16),
    ):
        yield
