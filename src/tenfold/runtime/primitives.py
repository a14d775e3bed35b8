"""What kernels are built from: keyed random numbers, a fast exponential and vector instructions.

Nothing here checks an index, and only compiled code can call the intrinsics.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tenfold.runtime.arrays import Floats
from tenfold.runtime.jit import kernel

Function = TypeVar("Function", bound=Callable[..., Any])

LANES = 32
TABLE_WIDTH = 4
# Compiled code mixes these freely with plain integers, which their annotations do not allow.
signed: Any = np.int64
unsigned: Any = np.uint64

_LN2 = math.log(2)
# Adding this to a whole n leaves the exponent field of 2^n in the lowest bits.
_TO_EXPONENT = 2.0**52 + 1023
# As much of the exponential series, highest power first, as each precision can show.
SERIES_64 = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
SERIES_32 = SERIES_64[-8:]
# e^-80 is as good as zero, but still a normal float32; smaller numbers make arithmetic slow.
_LOWEST_EXPONENT = -80.0


def step(function: Function) -> Function:
    """Mark a part of a kernel: compiled into its callers, and not callable from Python."""
    return kernel(inline=True, allocates=False)(function)


def instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


def address_of(context: Any, builder: Any, kind: Any, array: Any, index: Any, pointee: Any) -> Any:
    """Emit a pointer to `pointee` at a flat index of an array."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), pointee.as_pointer())


def repeated(builder: Any, value: Any, count: int) -> Any:
    """Emit a vector of copies of a value."""
    index = ir.IntType(32)
    one = builder.insert_element(ir.VectorType(value.type, count)(None), value, index(0))
    return builder.shuffle_vector(one, one, ir.VectorType(index, count)(None))


@instruction
def add_triple_at(_: Any, table: Any, cell: Any, first: Any, second: Any, third: Any) -> Any:
    """Add three numbers to a table's row in one instruction. `cell` is the row's flat index."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), TABLE_WIDTH)
        amounts = ir.Constant(vector, [0.0] * TABLE_WIDTH)
        for lane, amount in enumerate(arguments[2:]):
            amounts = builder.insert_element(amounts, amount, ir.IntType(32)(lane))
        row = address_of(context, builder, signature.args[0], arguments[0], arguments[1], vector)
        builder.store(builder.fadd(builder.load(row, align=8), amounts), row, align=8)

    return types.void(table, types.int64, *[types.float64] * 3), generate


@instruction
def lanes_below(_: Any, values: Any, limit: Any) -> Any:
    """Return a word whose bit i says whether `values[i] < limit`, for `LANES` 32-bit values."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), LANES)
        first = ir.IntType(64)(0)
        start = address_of(context, builder, signature.args[0], arguments[0], first, vector)
        limits = repeated(builder, arguments[1], LANES)
        below = builder.icmp_signed("<", builder.load(start, align=4), limits)
        return builder.zext(builder.bitcast(below, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(values, types.uint32), generate


@instruction
def prefetch(_: Any, values: Any, index: Any) -> Any:
    """Start loading `values[index]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, index = arguments
        address = address_of(context, builder, signature.args[0], array, index, ir.IntType(8))
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, flag(0), flag(3), flag(1)])

    return types.void(values, types.int64), generate


@instruction
def count_bits(_: Any, word: Any) -> Any:
    """Return how many bits of a 64-bit word are set."""
    return types.int64(types.int64), lambda context, builder, _, words: builder.ctpop(words[0])


@instruction
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """Return a polynomial's value, given a tuple of its coefficients from the highest power down.

    A loop over the tuple would keep the loop around it from vectorising.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = builder.extract_value(arguments[1], 0)
        for place in range(1, len(coefficients)):
            product = builder.fmul(total, arguments[0], flags=["contract"])
            term = builder.extract_value(arguments[1], place)
            total = builder.fadd(product, term, flags=["contract"])
        return total

    return types.float64(types.float64, coefficients), generate


@step
def add_triple(table: Floats, row: int, first: float, second: float, third: float) -> None:
    add_triple_at(table, TABLE_WIDTH * row, first, second, third)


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
    cells = np.zeros(TABLE_WIDTH * (n_rows + 1))
    skip = -cells.ctypes.data % 32 // 8
    return cells[skip : skip + TABLE_WIDTH * n_rows].reshape(n_rows, TABLE_WIDTH)


@kernel(inline=True, reorder=True, allocates=False)
def fast_exp(exponent: float, series: tuple[float, ...]) -> float:
    """Return e^exponent, at most 1, in a form that vectorises, as the C library's does not.

    With exponent = n ln 2 + r and |r| <= ln 2 / 2, that is 2^n times a short series in r.
    """
    exponent = exponent if exponent > _LOWEST_EXPONENT else _LOWEST_EXPONENT
    exponent = exponent if exponent < 0 else 0.0
    whole = np.rint(exponent * (1 / _LN2))
    total = polynomial(exponent - whole * _LN2, series)
    return total * np.int64(np.float64(whole + _TO_EXPONENT).view(np.int64) << 52).view(np.float64)
