"""What `auto` means on this machine."""

import os
import platform
import shutil

from memlens.config.catalog import load_catalog
from memlens.inference.messages import Backend, Inspect, Request, ask

_ON_A_GPU = "starcoder2-3b"
_OTHERWISE = "pythia-410m"


def choose_model(name: str, device: str, backend: Backend) -> str:
    if name != "auto":
        return name
    if device == "cpu" or (device == "auto" and not _may_have_gpu()):
        return _OTHERWISE
    # The GPU's whole memory decides, not what is free, so the choice is the same every day.
    gpu_gb = ask(backend, Request(Inspect(), device)).result.gpu_gb
    return _ON_A_GPU if gpu_gb >= (load_catalog()[_ON_A_GPU].memory_gb or 0) else _OTHERWISE


def _may_have_gpu() -> bool:
    """Asking torch takes seconds, which a run from the cache should not spend."""
    apple_silicon = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    drivers = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
    return apple_silicon or bool(shutil.which("nvidia-smi")) or any(map(os.path.exists, drivers))
