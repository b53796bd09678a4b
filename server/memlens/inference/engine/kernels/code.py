"""Loops, arrays and vectors in Python's notation, written out as LLVM's IR.

Python's own loops and conditions run while a kernel is written, so they unroll. Those of `Code`
run in the kernel.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch
from llvmlite import ir

IS_WIDE = torch.backends.cpu.get_cpu_capability() == "AVX512"  # ATEN_CPU_CAPABILITY caps it
LANES = 16 if IS_WIDE else 8
_NEAREST = 8  # AVX-512's code for rounding to the nearest
INDEX, INT32, INT16, FLOAT = ir.IntType(64), ir.IntType(32), ir.IntType(16), ir.FloatType()
Loop = AbstractContextManager["Value"]


def vector(kind: ir.Type, lanes: int = LANES) -> ir.Type:
    return ir.VectorType(kind, lanes)


def _lane_type(kind: ir.Type) -> ir.Type:
    return kind.element if isinstance(kind, ir.VectorType) else kind


class Value:
    """A number or a vector. The other side of an operator has its type, or is a Python number."""

    def __init__(self, code: "Code", raw: ir.Value) -> None:
        self.code, self.raw, self.type = code, raw, raw.type
        self._is_float = _lane_type(self.type) == FLOAT

    def like(self, other: "Value | float") -> "Value":
        return other if isinstance(other, Value) else self.code.constant(self.type, other)

    def _with(self, other: "Value | float", on_integers: str, on_floats: str = "") -> "Value":
        operation = on_floats if self._is_float else on_integers
        return self.code.emit(operation, self, self.like(other))

    def __add__(self, other: "Value | float") -> "Value":
        return self._with(other, "add", "fadd")

    def __sub__(self, other: "Value | float") -> "Value":
        return self._with(other, "sub", "fsub")

    def __mul__(self, other: "Value | float") -> "Value":
        return self._with(other, "mul", "fmul")

    def __truediv__(self, other: "Value | float") -> "Value":
        return self._with(other, "", "fdiv")

    def __floordiv__(self, other: "Value | int") -> "Value":
        return self._with(other, "udiv")

    def __mod__(self, other: "Value | int") -> "Value":
        return self._with(other, "urem")

    def __lt__(self, other: "Value | float") -> "Value":
        compare = "fcmp_ordered" if self._is_float else "icmp_signed"
        return self.code.emit(compare, "<", self, self.like(other))

    def divided_up(self, size: "Value | int") -> "Value":
        return (self + (size - 1)) // size

    def choose(self, then: "Value | float", otherwise: "Value") -> "Value":
        return self.code.emit("select", self, otherwise.like(then), otherwise)

    def at_least(self, other: "Value | float") -> "Value":
        """A NaN stays one, here and in `at_most`."""
        return (self < other).choose(other, self)

    def at_most(self, other: "Value | float") -> "Value":
        return (self.like(other) < self).choose(other, self)

    def fma(self, factor: "Value | float", term: "Value | float") -> "Value":
        return self.code.call(
            f"fma.v{LANES}f32", self.type, self, self.like(factor), self.like(term)
        )

    def sqrt(self) -> "Value":
        return self.code.call(f"sqrt.v{LANES}f32", self.type, self)

    def pair_products(self, other: "Value") -> "Value":
        """Multiply the 16-bit halves of each lane, and add the two. LLVM fuses it into VNNI."""
        halves = (both.to("bitcast", vector(INT16, 2 * LANES)) for both in (self, other))
        name = "x86.avx512.pmaddw.d.512" if IS_WIDE else "x86.avx2.pmadd.wd"
        return self.code.call(name, vector(INT32), *halves)

    def to(self, conversion: str, kind: ir.Type) -> "Value":
        return self.code.emit(conversion, self, kind)

    def rounded(self) -> "Value":
        code, kind = self.code, vector(INT32)
        if not IS_WIDE:
            return code.call("x86.avx.cvt.ps2dq.256", kind, self)
        unmasked = code.constant(kind, 0), code.constant(INT16, -1), code.constant(INT32, _NEAREST)
        return code.call("x86.avx512.mask.cvtps2dq.512", kind, self, *unmasked)

    def spread(self) -> "Value":
        """This number in every lane."""
        empty, first = ir.Constant(vector(self.type), None), ir.Constant(INT32, 0)
        one = self.code.emit("insert_element", empty, self, first)
        return one.shuffled([0] * LANES)

    def shuffled(self, lanes: list[int]) -> "Value":
        return self.code.emit("shuffle_vector", self, self, ir.Constant(vector(INT32), lanes))

    def summed(self) -> "Value":
        """The sum of the lanes, in every lane."""
        result = self
        for distance in (d for d in (8, 4, 2, 1) if d < LANES):
            result += result.shuffled([n ^ distance for n in range(LANES)])
        return result

    def first_lane(self) -> "Value":
        return self.code.emit("extract_element", self, ir.Constant(INT32, 0))


class Array:
    """An address. Nothing checks a place, so a kernel's caller checks its shapes."""

    def __init__(self, code: "Code", pointer: ir.Value) -> None:
        self._code, self._pointer = code, pointer

    def __add__(self, place: Value | int) -> "Array":
        offset = self._code.index(place).raw
        return Array(self._code, self._code.builder.gep(self._pointer, [offset]))

    def _at(self, place: Value | int, kind: ir.Type) -> ir.Value:
        return self._code.builder.bitcast((self + place)._pointer, kind.as_pointer())

    def load(self, place: Value | int, kind: ir.Type) -> Value:
        return Value(self._code, self._code.builder.load(self._at(place, kind), align=2))

    def __getitem__(self, place: Value | int) -> Value:
        return self.load(place, self._pointer.type.pointee)

    def __setitem__(self, place: Value | int, value: Value) -> None:
        self._code.builder.store(value.raw, self._at(place, value.type), align=2)

    def vector(self, place: Value | int) -> Value:
        return self.load(place, vector(self._pointer.type.pointee))

    def vector_before(self, place: Value, stop: Value) -> Value:
        """Floats, with 0 for the lanes from `stop` on, which are not read."""
        code, kind = self._code, vector(FLOAT)
        inside = code.places(place) < stop.to("trunc", INT32).spread()
        address, alignment = Value(code, self._at(place, kind)), code.constant(INT32, 4)
        name = f"masked.load.v{LANES}f32.p0"
        return code.call(name, kind, address, alignment, inside, code.floats(0))


class Variable:
    """A value that a loop carries."""

    def __init__(self, initial: Value) -> None:
        self._cell = initial.code.scratch(initial.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return self._cell[0]

    @value.setter
    def value(self, new: Value) -> None:
        self._cell[0] = new


class Code:
    """One function, which every thread runs on the same job: a counter, then the arguments."""

    def __init__(self, name: str) -> None:
        self.module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [INDEX.as_pointer()])
        function = ir.Function(self.module, signature, name)
        self._entry = ir.IRBuilder(function.append_basic_block())
        self.builder = ir.IRBuilder(function.append_basic_block())
        self._entry.position_before(self._entry.branch(self.builder.block))
        self._counter = function.args[0]

    def argument(self, place: int, element: ir.Type | None) -> Array | Value:
        number = Array(self, self._counter)[1 + place]
        if element is None:
            return number
        return Array(self, number.to("inttoptr", element.as_pointer()).raw)

    def emit(self, instruction: str, *operands: Any) -> Value:
        raw = (one.raw if isinstance(one, Value) else one for one in operands)
        return Value(self, getattr(self.builder, instruction)(*raw))

    def call(self, intrinsic: str, result: ir.Type, *operands: Value) -> Value:
        name, signature = f"llvm.{intrinsic}", ir.FunctionType(result, [o.type for o in operands])
        function = self.module.globals.get(name) or ir.Function(self.module, signature, name)
        return self.emit("call", function, [one.raw for one in operands])

    def constant(self, kind: ir.Type, number: float) -> Value:
        lane = ir.Constant(_lane_type(kind), number)
        return Value(self, lane if lane.type == kind else ir.Constant(kind, [lane] * kind.count))

    def floats(self, number: float) -> Value:
        return self.constant(vector(FLOAT), number)

    def index(self, number: Value | int) -> Value:
        return number if isinstance(number, Value) else self.constant(INDEX, number)

    def places(self, first: Value) -> Value:
        """`first` and the numbers after it, one to a lane."""
        steps = Value(self, ir.Constant(vector(INT32), list(range(LANES))))
        return first.to("trunc", INT32).spread() + steps

    def scratch(self, kind: ir.Type) -> Array:
        """On the thread's own stack."""
        return Array(self, self._entry.alloca(kind))

    @contextmanager
    def loop(self, stop: Value | int, step: int = 1, start: Value | int = 0) -> Iterator[Value]:
        counter = Variable(self.index(start))
        with self._until(lambda: counter.value, stop) as place:
            yield place
            counter.value = place + step

    def part(self, count: Value, number: Value, size: Value | int, step: int = 1) -> Loop:
        """A loop over one of the parts of this size into which `count` places fall."""
        return self.loop((number * size + size).at_most(count), step, number * size)

    def tasks(self, count: Value) -> Loop:
        """The kernel's one loop over threads. Each takes the next number until none is left."""
        take = "atomic_rmw", "add", self._counter, self.index(1), "monotonic"
        return self._until(lambda: self.emit(*take), count)

    @contextmanager
    def _until(self, next_place: Callable[[], Value], stop: Value | int) -> Iterator[Value]:
        test, body, after = (self.builder.append_basic_block() for _ in range(3))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        place = next_place()
        self.builder.cbranch((place < stop).raw, body, after)
        self.builder.position_at_end(body)
        yield place
        self.builder.branch(test)
        self.builder.position_at_end(after)
