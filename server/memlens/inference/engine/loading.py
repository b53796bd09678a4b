"""Reading a model or an adapter from a folder. No code or pickle in the folder is ever run."""

import math
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from transformers import AutoModelForCausalLM

from memlens.base.errors import MemlensError

_STORED_DTYPES = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}


def inspect_weights(folder: str) -> tuple[int, torch.dtype]:
    """The number of parameters, and the narrowest type that holds them without loss."""
    count, dtypes = 0, set()
    for file in Path(folder).glob("model*.safetensors"):
        with safe_open(file, "pt") as tensors:
            for name in tensors.keys():  # noqa: SIM118 - not a dict
                tensor = tensors.get_slice(name)
                if tensor.get_dtype() in _STORED_DTYPES:
                    count += math.prod(tensor.get_shape())
                    if len(tensor.get_shape()) > 1:
                        dtypes.add(_STORED_DTYPES[tensor.get_dtype()])
                    elif tensor.get_dtype() == "F32" and "inv_freq" not in name:
                        dtypes.add(torch.float32)
    return count, dtypes.pop() if len(dtypes) == 1 else torch.float32


def load_network(folder: str, adapter: str | None, dtype: torch.dtype) -> tuple[Any, Any]:
    """The transformers model, and the PEFT wrapper that switches its adapter, if it has one."""
    network, report = AutoModelForCausalLM.from_pretrained(
        folder,
        dtype=dtype,
        use_safetensors=True,
        local_files_only=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    if report["missing_keys"]:
        # transformers would fill these with random numbers and carry on.
        raise MemlensError(
            f"{folder} lacks weights that a causal language model needs, such as "
            f"{min(report['missing_keys'])}. Save or download the whole model again."
        )
    network.eval().requires_grad_(False)
    if adapter is None:
        return network, None
    from memlens.inference.engine.adapters import attach_adapter  # peft takes seconds to import

    return network, attach_adapter(network, Path(adapter), Path(folder))
