"""Counters that kernels on several threads share, for work too short to hand over through Python.

Each operation also publishes whatever its thread wrote before it. Nothing here checks an index.
"""

import ctypes
import sys
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from tenfold.runtime.primitives import address_of, instruction

_WORD = ir.IntType(64)
# Kernels call the system by a name of our own, so their cached code holds no address.
_YIELD = "tenfold_yield_core"
if sys.platform == "win32":
    _system_yield = ctypes.WinDLL("kernel32").SwitchToThread
else:
    _system_yield = ctypes.CDLL(None).sched_yield
binding.add_symbol(_YIELD, ctypes.cast(_system_yield, ctypes.c_void_p).value)


def _update(operation: str) -> Any:
    def typer(_: Any, counters: Any, index: Any, amount: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            place = address_of(context, builder, counters, arguments[0], arguments[1], _WORD)
            return builder.atomic_rmw(operation, place, arguments[2], "seq_cst")

        return types.int64(counters, types.int64, types.int64), generate

    return instruction(typer)


# Each returns the counter's former value. The last keeps the larger of the two.
add_to_counter = _update("add")
set_counter = _update("xchg")
raise_counter = _update("max")


@instruction
def poll_counter(_: Any, counters: Any, index: Any) -> Any:
    """Return a counter, after a pause that lends the core to its other hardware thread."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        if binding.get_process_triple().startswith("x86"):
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(builder.module.declare_intrinsic("llvm.x86.sse2.pause", [], kind), [])
        place = address_of(context, builder, counters, arguments[0], arguments[1], _WORD)
        return builder.load_atomic(place, "acquire", 8)

    return types.int64(counters, types.int64), generate


@instruction
def yield_core(_: Any) -> Any:
    """Let any other thread that is ready to run have this core. If none is, return at once."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, _YIELD), [])
        return context.get_dummy_value()

    return types.void(), generate
