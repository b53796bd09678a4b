"""A matrix product on 16-bit integers, compiled at load time for x86 CPUs with AVX2.

Those CPUs multiply twice as many 16-bit integers as floats in a cycle, and torch has no product
that uses this. The kernel runs on torch's own OpenMP threads, so the two never compete for cores.
"""

import ctypes
import platform
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

# A tile of this size fills the 16 vector registers: 12 sums, 2 of weights, an input and a product.
TILE_ROWS, TILE_COLUMNS = 6, 16
_LANES = 8


def is_available() -> bool:
    return (
        (platform.system(), platform.machine()) == ("Linux", "x86_64")
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and _compiled() is not None
    )


def multiply(
    rows: Tensor, row_scales: Tensor, panels: Tensor, column_scales: Tensor, bias: Tensor
) -> Tensor:
    """rows (m, k) times panels (n / 16, k / 2, 16, 2), scaled and biased, as fp32 (m, n).

    Every tensor is contiguous, m is a positive multiple of TILE_ROWS, and sums fit 32 bits.
    """
    compiled = _compiled()
    assert compiled is not None
    result = torch.empty(len(rows), len(panels) * TILE_COLUMNS)
    addresses = (t.data_ptr() for t in (rows, row_scales, panels, column_scales, bias, result))
    job = (ctypes.c_int64 * 10)(*addresses, len(rows), panels.shape[1], len(panels), 0)
    run_on_threads, kernel, _ = compiled
    run_on_threads(ctypes.c_void_p(kernel), job, torch.get_num_threads(), 0)
    return result


@cache
def _compiled() -> tuple[Callable[..., None], int, Any] | None:
    """OpenMP's entry point, the kernel's address, and the object that owns its memory."""
    try:
        from llvmlite import binding as llvm

        library = ctypes.CDLL(str(Path(torch.__file__).parent / "lib" / "libtorch_cpu.so"))
        run_on_threads = library.GOMP_parallel
        llvm.check_jit_execution()  # some systems forbid executable memory
    except (ImportError, OSError, AttributeError):
        return None
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), opt=3
    )
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(_source()), machine)
    engine.finalize_object()
    return run_on_threads, engine.get_function_address("multiply"), engine


def _source() -> str:
    """LLVM's text form. Each thread takes panels of weights from a counter until none is left."""
    rows, halves = range(TILE_ROWS), range(TILE_COLUMNS // _LANES)
    cells = [(r, h) for r in rows for h in halves]
    arguments = [
        *(("ptr", n) for n in ("rows", "row_scales", "panels", "column_scales", "bias", "result")),
        *(("i64", n) for n in ("row_count", "pair_count", "panel_count")),
    ]
    read_job = "".join(
        f"""
  %at_{name} = getelementptr i64, ptr %job, i64 {place}
  %{name} = load {kind}, ptr %at_{name}"""
        for place, (kind, name) in enumerate(arguments)
    )
    find_rows = "".join(
        f"""
  %row{r} = add i64 %row, {r}
  %offset{r} = mul i64 %row{r}, %pair_count
  %inputs{r} = getelementptr i32, ptr %rows, i64 %offset{r}"""
        for r in rows
    )
    carry_sums = "".join(
        f"""
  %sum{r}_{h} = phi <8 x i32> [zeroinitializer, %tile], [%new{r}_{h}, %step]"""
        for r, h in cells
    )
    load_weights = "".join(
        f"""
  %at_weights{h} = getelementptr [2 x <16 x i16>], ptr %weights, i64 %pair, i64 {h}
  %weights{h} = load <16 x i16>, ptr %at_weights{h}, align 2"""
        for h in halves
    )
    return f"""
declare <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16>, <16 x i16>)

define void @multiply(ptr %job) {{
start:{read_job}
  %counter = getelementptr i64, ptr %job, i64 {len(arguments)}
  %width = mul i64 %panel_count, {TILE_COLUMNS}
  br label %take
take:
  %panel = atomicrmw add ptr %counter, i64 1 monotonic
  %is_panel = icmp slt i64 %panel, %panel_count
  %column = mul i64 %panel, {TILE_COLUMNS}
  %panel_start = mul i64 %column, %pair_count
  %weights = getelementptr i32, ptr %panels, i64 %panel_start
  br i1 %is_panel, label %tile, label %end
tile:
  %row = phi i64 [0, %take], [%next_row, %store]{find_rows}
  br label %step
step:
  %pair = phi i64 [0, %tile], [%next_pair, %step]{carry_sums}{load_weights}
{"".join(_accumulate(r, halves) for r in rows)}
  %next_pair = add i64 %pair, 1
  %has_pairs = icmp slt i64 %next_pair, %pair_count
  br i1 %has_pairs, label %step, label %store
store:{"".join(_store(r, h) for r, h in cells)}
  %next_row = add i64 %row, {TILE_ROWS}
  %has_rows = icmp slt i64 %next_row, %row_count
  br i1 %has_rows, label %tile, label %take
end:
  ret void
}}
"""


def _accumulate(r: int, halves: range) -> str:
    """Add two neighbouring inputs of row r, times their weights, to the sums of each column."""
    products = "".join(
        f"""
  %product{r}_{h} = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %x{r}, <16 x i16> %weights{h})
  %new{r}_{h} = add <8 x i32> %sum{r}_{h}, %product{r}_{h}"""
        for h in halves
    )
    return f"""
  %at_two{r} = getelementptr i32, ptr %inputs{r}, i64 %pair{_broadcast(f"two{r}", "i32")}
  %x{r} = bitcast <8 x i32> %two{r} to <16 x i16>{products}"""


def _store(r: int, h: int) -> str:
    cell = f"{r}_{h}"
    return f"""
  %column{cell} = add i64 %column, {h * _LANES}
  %at_down{cell} = getelementptr float, ptr %row_scales, i64 %row{r}
  %at_across{cell} = getelementptr float, ptr %column_scales, i64 %column{cell}
  %at_bias{cell} = getelementptr float, ptr %bias, i64 %column{cell}
  %across{cell} = load <8 x float>, ptr %at_across{cell}, align 4
  %bias{cell} = load <8 x float>, ptr %at_bias{cell}, align 4{_broadcast(f"down{cell}", "float")}
  %scale{cell} = fmul <8 x float> %down{cell}, %across{cell}
  %float{cell} = sitofp <8 x i32> %new{cell} to <8 x float>
  %scaled{cell} = fmul <8 x float> %float{cell}, %scale{cell}
  %value{cell} = fadd <8 x float> %scaled{cell}, %bias{cell}
  %line{cell} = mul i64 %row{r}, %width
  %place{cell} = add i64 %line{cell}, %column{cell}
  %at_result{cell} = getelementptr float, ptr %result, i64 %place{cell}
  store <8 x float> %value{cell}, ptr %at_result{cell}, align 4"""


def _broadcast(name: str, kind: str) -> str:
    """Fill the lanes of %name with the number at %at_name."""
    lanes = f"<8 x {kind}>"
    return f"""
  %one_{name} = load {kind}, ptr %at_{name}, align 2
  %first_{name} = insertelement {lanes} poison, {kind} %one_{name}, i64 0
  %{name} = shufflevector {lanes} %first_{name}, {lanes} poison, <8 x i32> zeroinitializer"""
