"""Four numbers that kernels treat as one, for loops that the compiler cannot vectorise itself.

Lanes hold 64-bit floats or integers. Arithmetic, `&`, `|`, `min` and `max` work
lane by lane, and a plain number beside lanes stands for four copies. Nothing here checks an index.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from tenfold.runtime.primitives import address_of, instruction, repeated

WIDTH = 4
FEW = 64
_INDEX = ir.IntType(32)
_PAIR = ir.VectorType(ir.IntType(64), 2)


class _LanesOf(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"lanes({element})")


class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesOf) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, WIDTH))


register_model(_LanesOf)(_Model)


def _define(function: Any, emit: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, _LanesOf)), None)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = signature.return_type.element
        operands = [
            value
            if isinstance(kind, _LanesOf)
            else repeated(builder, context.cast(builder, value, kind, element), WIDTH)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        return emit(builder, *operands)

    type_callable(function)(lambda _: typer)
    lower_builtin(function, _LanesOf, types.Any)(generate)
    lower_builtin(function, types.Number, _LanesOf)(generate)


def _arithmetic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        is_whole = isinstance(left.type.element, ir.IntType)
        return getattr(builder, name if is_whole else f"f{name}")(left, right)

    return emit


_define(operator.add, _arithmetic("add"))
_define(operator.sub, _arithmetic("sub"))
_define(operator.mul, _arithmetic("mul"))
_define(operator.truediv, _arithmetic("div"))
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
# For floats. If either is NaN, these give the second.
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
# These give 1.0 or 0.0.
_define(operator.lt, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<", a, b), a.type))
_define(operator.le, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<=", a, b), a.type))


@instruction
def reinterpret(_: Any, value: Any) -> Any:
    """Return floats as the integers with the same bits, or the reverse: one of them, or lanes."""
    element = types.int64 if getattr(value, "element", value) == types.float64 else types.float64
    kind = _LanesOf(element) if isinstance(value, _LanesOf) else element

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(kind))

    return kind(value), generate


@instruction
def load(_: Any, values: Any, index: Any) -> Any:
    """Return the four values from a flat index on."""
    kind = _LanesOf(values.dtype)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array, index = arguments
        place = address_of(context, builder, values, array, index, context.get_value_type(kind))
        return builder.load(place, align=8)

    return kind(values, types.int64), generate


@instruction
def store(_: Any, values: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        array, index, vector = arguments
        place = address_of(context, builder, values, array, index, vector.type)
        builder.store(vector, place, align=8)

    return types.void(values, types.int64, lanes), generate


@instruction
def load_pairs(_: Any, pairs: Any, cells: Any, offset: Any) -> Any:
    """Return the first and the second halves of four pairs, at flat indexes `cells + offset`."""
    kind = types.UniTuple(_LanesOf(types.int64), 2)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array, cells, offset = arguments

        def pair(lane: int) -> Any:
            cell = builder.add(builder.extract_value(cells, lane), offset)
            return builder.load(address_of(context, builder, pairs, array, cell, _PAIR), align=8)

        def shuffled(left: Any, right: Any, *order: int) -> Any:
            return builder.shuffle_vector(left, right, ir.VectorType(_INDEX, WIDTH)(order))

        even, odd = (shuffled(pair(lane), pair(lane + 2), 0, 1, 2, 3) for lane in (0, 1))
        halves = shuffled(even, odd, 0, 4, 2, 6), shuffled(even, odd, 1, 5, 3, 7)
        return context.make_tuple(builder, kind, halves)

    return kind(pairs, cells, types.int64), generate


@instruction
def add_pair(_: Any, sums: Any, cells: Any, pairs: Any, source: Any) -> Any:
    """Add the two integers at flat index `source` to the two at each of a tuple of flat indexes."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        source = address_of(context, builder, pairs, arguments[2], arguments[3], _PAIR)
        pair = builder.load(source, align=8)
        for position, kind in enumerate(cells):
            cell = builder.extract_value(arguments[1], position)
            cell = context.cast(builder, cell, kind, types.int64)
            place = address_of(context, builder, sums, arguments[0], cell, _PAIR)
            builder.store(builder.add(builder.load(place, align=8), pair), place, align=8)

    return types.void(sums, cells, pairs, types.int64), generate


@instruction
def count_below(_: Any, values: Any, limit: Any) -> Any:
    """Return how many of the first `FEW` bytes are less than `limit`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), FEW)
        start = address_of(context, builder, values, arguments[0], _INDEX(0), vector)
        limits = repeated(builder, arguments[1], FEW)
        below = builder.icmp_unsigned("<", builder.load(start, align=1), limits)
        return builder.ctpop(builder.bitcast(below, ir.IntType(FEW)))

    return types.int64(values, types.uint8), generate
