"""What the tree kernels are built from: keyed random numbers, bit counts and vector instructions.

Nothing here checks an index, and only compiled code can call the intrinsics.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tenfold.runtime.arrays import Floats

Function = TypeVar("Function", bound=Callable[..., Any])

LANES = 32
# Compiled code mixes these freely with plain integers, which their annotations do not allow.
signed: Any = np.int64
unsigned: Any = np.uint64


def step(function: Function) -> Function:
    """Mark a part of a kernel: compiled into its callers, and not callable from Python."""
    return numba.njit(
        function,
        _nrt=False,
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, index: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


@_instruction
def add_triple(_: Any, table: Any, row: Any, first: Any, second: Any, third: Any) -> Any:
    """Add three numbers to `table[row, :3]` in one instruction. The table has four columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), 4)
        amounts = ir.Constant(vector, [0.0] * 4)
        for lane, amount in enumerate(arguments[2:]):
            amounts = builder.insert_element(amounts, amount, ir.IntType(32)(lane))
        index = builder.shl(arguments[1], ir.IntType(64)(2))
        cell = _vector_at(context, builder, signature.args[0], arguments[0], index, vector)
        builder.store(builder.fadd(builder.load(cell, align=8), amounts), cell, align=8)

    return types.void(table, types.int64, *[types.float64] * 3), generate


@_instruction
def lanes_below(_: Any, values: Any, limit: Any) -> Any:
    """Return a word whose bit i says whether `values[i] < limit`, for `LANES` 32-bit values."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane = ir.IntType(32)
        vector = ir.VectorType(lane, LANES)
        first = ir.IntType(64)(0)
        start = _vector_at(context, builder, signature.args[0], arguments[0], first, vector)
        one = builder.insert_element(ir.Constant(vector, None), arguments[1], lane(0))
        limits = builder.shuffle_vector(one, one, ir.Constant(vector, None))
        below = builder.icmp_signed("<", builder.load(start, align=4), limits)
        return builder.zext(builder.bitcast(below, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(values, types.uint32), generate


@_instruction
def prefetch(_: Any, values: Any) -> Any:
    """Start loading the first of some values into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address, flag = builder.bitcast(data, ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, flag(0), flag(3), flag(1)])

    return types.void(values), generate


@_instruction
def count_bits(_: Any, word: Any) -> Any:
    """Return how many bits of a 64-bit word are set."""
    return types.int64(types.int64), lambda context, builder, _, words: builder.ctpop(words[0])


@step
def lowest_bit(word: int) -> int:
    return count_bits((word & -word) - 1)


@step
def scramble(key: int) -> int:
    """Return 63 random bits that depend on the key alone, so draws can be made in any order.

    References
    ----------
    Steele, Lea and Flood (2014), Fast splittable pseudorandom number generators.
    """
    bits = unsigned(key) * unsigned(0x9E3779B97F4A7C15) + unsigned(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return signed((bits ^ (bits >> unsigned(31))) >> unsigned(1))


@step
def draw_below(key: int, limit: int) -> int:
    return ((scramble(key) >> 31) * limit) >> 32


@step
def draw_share(key: int) -> float:
    """Return a uniform draw from [0, 1)."""
    return (scramble(key) >> 10) * 2.0**-53


@step
def midpoint(low: float, high: float) -> float:
    """Return a threshold from `low` up to but not including `high`, however near or large."""
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


def zero_table(n_rows: int) -> Floats:
    """Return a table for `add_triple` in which no row straddles two cache lines."""
    cells = np.zeros(4 * n_rows + 3)
    skip = -cells.ctypes.data % 32 // 8
    return cells[skip : skip + 4 * n_rows].reshape(n_rows, 4)
