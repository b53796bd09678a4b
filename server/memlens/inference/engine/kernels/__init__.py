"""The integer product for x86 CPUs with AVX2 or AVX-512, compiled when it is first used.

Import a module of this package only once `are_available` holds: it needs llvmlite.
"""

import platform
from functools import cache

import torch


@cache
def are_available() -> bool:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return False
    try:
        from memlens.inference.engine.kernels.compiler import prepare

        prepare()
    except (ImportError, OSError, AttributeError):
        return False
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
