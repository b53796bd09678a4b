"""Compiling a kernel, and running it on torch's own OpenMP threads, so the two never compete."""

import ctypes
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch
from llvmlite import binding as llvm
from torch import Tensor

from memlens.inference.engine.kernels.code import FLOAT, INT32, IS_WIDE, Code

_ELEMENTS = {torch.float32: FLOAT, torch.int32: INT32}


def kernel(write: Callable[..., None]) -> Callable[..., None]:
    """`write` takes a Code, an Array for each tensor of a call, and a Value for each integer.

    A call names its arguments, since two integers swapped would overrun an array.
    """

    @cache
    def compiled(**kinds: torch.dtype | None) -> tuple[ctypes.c_void_p, Any]:
        code = Code(write.__name__)
        arguments = {
            name: code.argument(place, kind and _ELEMENTS[kind])
            for place, (name, kind) in enumerate(kinds.items())
        }
        write(code, **arguments)
        code.builder.ret_void()
        engine = _compile(str(code.module))  # which owns the machine code
        return ctypes.c_void_p(engine.get_function_address(write.__name__)), engine

    def run(**arguments: Tensor | int) -> None:
        address, _ = compiled(**{name: getattr(a, "dtype", None) for name, a in arguments.items()})
        numbers = (a.data_ptr() if isinstance(a, Tensor) else a for a in arguments.values())
        job = (ctypes.c_int64 * (len(arguments) + 1))(0, *numbers)
        prepare()(address, job, torch.get_num_threads(), 0)

    return run


@cache
def prepare() -> Callable[..., None]:
    """OpenMP's entry point. Raises OSError or AttributeError where no kernel can run."""
    library = ctypes.CDLL(str(Path(torch.__file__).parent / "lib" / "libtorch_cpu.so"))
    llvm.check_jit_execution()  # some systems forbid executable memory
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return library.GOMP_parallel


def _compile(source: str) -> Any:
    prepare()
    features = llvm.get_host_cpu_features()
    features.update({name: False for name in features if "avx512" in name and not IS_WIDE})
    machine = llvm.Target.from_default_triple().create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=features.flatten(), opt=3
    )
    module = llvm.parse_assembly(source)
    module.verify()
    # The kernels are vectorized and unrolled as written, to fill the registers exactly.
    tuning = llvm.create_pipeline_tuning_options(speed_level=1)
    tuning.loop_vectorization = tuning.loop_unrolling = tuning.loop_interleaving = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine
