"""Scores a few queries against a few rows, with every running sum held in a register.

A matrix product writes all its scores to memory, only for most of them to be dropped. On a few
dozen columns that takes a third as long as the arithmetic. The layout is that of a BLAS
micro-kernel (Goto and van de Geijn 2008): a group of queries or rows has the shape
(1 + n_columns, group size), and its first line holds the amounts that the sums start from.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tenfold.inference.neighbors.shortlist import LANES
from tenfold.runtime.primitives import address_of, instruction, repeated

# With `LANES` rows, the sums then fill twelve of the sixteen vector registers of AVX2.
QUERIES = 6
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(64)
# This lets a product and a sum become one instruction.
_FUSED = ["contract"]


def _summing(term: Callable[[Any, Any, Any], Any]) -> Callable[..., None]:
    """Make `add_up(queries, rows, patch)`, which fills a flat patch of `QUERIES` by `LANES`."""

    @instruction
    def add_up(_: Any, queries: Any, rows: Any, patch: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
            def pairs(line: Any) -> list[tuple[Any, Any]]:
                """Load one line: each query's value, repeated, beside the values of all rows."""
                theirs = builder.load(at(1, builder.mul(line, _INDEX(LANES)), _VECTOR), align=4)
                first = builder.mul(line, _INDEX(QUERIES))
                cells = [builder.add(first, _INDEX(query)) for query in range(QUERIES)]
                values = [builder.load(at(0, cell, ir.FloatType())) for cell in cells]
                return [(repeated(builder, value, LANES), theirs) for value in values]

            def at(argument: int, cell: Any, pointee: Any) -> Any:
                kind = (queries, rows, patch)[argument]
                return address_of(context, builder, kind, arguments[argument], cell, pointee)

            starts = [builder.fadd(ours, theirs) for ours, theirs in pairs(_INDEX(0))]
            sums = [cgutils.alloca_once_value(builder, start) for start in starts]
            shape = context.make_array(rows)(context, builder, arguments[1]).shape
            with cgutils.for_range(builder, builder.extract_value(shape, 0), _INDEX(1)) as loop:
                for total, (ours, theirs) in zip(sums, pairs(loop.index), strict=True):
                    added = term(builder, ours, theirs)
                    builder.store(builder.fadd(builder.load(total), added, flags=_FUSED), total)
            for query, total in enumerate(sums):
                builder.store(builder.load(total), at(2, _INDEX(query * LANES), _VECTOR), align=4)

        return types.void(queries, rows, patch), generate

    return add_up


def _product(builder: Any, ours: Any, theirs: Any) -> Any:
    return builder.fmul(ours, theirs, flags=_FUSED)


def _difference(builder: Any, ours: Any, theirs: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    absolute = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fabs.v{LANES}f32")
    return builder.call(absolute, [builder.fsub(ours, theirs)])


sum_products = _summing(_product)
sum_differences = _summing(_difference)
