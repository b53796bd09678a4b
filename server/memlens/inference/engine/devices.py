"""The device that models run on, and why a GPU that is there may go unused."""

import warnings
from functools import cache

import torch

from memlens.base.errors import MemlensError, NoRoom
from memlens.inference.engine.memory import is_out_of_memory
from memlens.inference.hardware import has_nvidia_driver

_INSTALL = "https://pytorch.org/get-started/locally"


@cache
def choose_device(requested: str) -> tuple[str, str]:
    """Give the device, and a notice if `auto` has to pass over a GPU."""
    fault = _cuda_fault() if requested in ("auto", "cuda") else ""
    usable = {
        "cuda": fault is None,
        "mps": requested != "cpu" and torch.backends.mps.is_available(),
        "cpu": True,
    }
    if requested == "auto":
        notice = f"{fault} Meanwhile the models run on the CPU." if fault else ""
        return next(name for name, is_usable in usable.items() if is_usable), notice
    if not usable[requested]:
        cause = fault or f"torch finds no {requested} device here."
        raise MemlensError(f"{cause} To go on without it, use --device cpu.")
    return requested, ""


def keep_fp32_exact() -> None:
    """Switch TF32 off. NVIDIA's containers switch it on, and it is no more exact than fp16."""
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.allow_tf32 = False


def can_hold(device: str, dtype: torch.dtype) -> bool:
    """Before macOS 14, Apple's GPUs refuse even to store bf16."""
    return (device, dtype) != ("mps", torch.bfloat16) or torch.backends.mps.is_macos_or_newer(14, 0)


def _cuda_fault() -> str | None:
    """Say why CUDA cannot be used. It is None if it can, and empty if there is no card."""
    with warnings.catch_warnings(record=True) as heard:  # torch only warns of an old driver
        warnings.simplefilter("always")
        is_available = torch.cuda.is_available()
    if is_available:
        return _kernel_fault()
    if torch.version.cuda is None and has_nvidia_driver():
        return (
            f"This machine has an NVIDIA GPU, and torch {torch.__version__} was built without "
            f"CUDA. Install a CUDA build of torch from {_INSTALL}."
        )
    if any("too old" in str(warning.message) for warning in heard):
        return (
            f"The NVIDIA driver is too old for this torch, which needs CUDA {torch.version.cuda}. "
            f"Update the driver, or install a torch for an older CUDA from {_INSTALL}."
        )
    return _cannot_start(heard[0].message) if heard and has_nvidia_driver() else ""


def _kernel_fault() -> str | None:
    """Run one kernel: torch calls a GPU available even if it was built for other ones."""
    try:
        torch.ones(2, device="cuda").sum().item()
    except (torch.cuda.DeferredCudaCallError, AssertionError) as error:
        # CUDA did not start, so even to ask for the card's name would fail.
        cause = error.__cause__ or error
        _raise_if_full(cause)
        return _cannot_start(cause)
    except RuntimeError as error:
        _raise_if_full(error)
        if "no kernel image" not in str(error):
            return _cannot_start(error)
        return (
            f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name()}. "
            f"Install a build of torch that supports it from {_INSTALL}."
        )
    return None


def _raise_if_full(error: BaseException) -> None:
    """A shortage may pass, so no choice of device is remembered."""
    if is_out_of_memory(error):
        raise NoRoom("The GPU's memory is full. Free some, or use --device cpu.") from error


def _cannot_start(cause: object) -> str:
    first_line = str(cause).partition("\n")[0].rstrip(".")
    return f"torch cannot start the GPU ({first_line}). Check it with nvidia-smi."
