"""The one decorator that compiles a hot loop."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba

from tenfold.runtime.compiler import Compiler, ShortLoopCompiler
from tenfold.runtime.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, reorder: bool = ..., inline: bool = ..., allocates: bool = ..., unrolls: bool = ...
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None,
    /,
    *,
    reorder: bool = False,
    inline: bool = False,
    allocates: bool = True,
    unrolls: bool = True,
) -> Any:
    """Compile a function on its first call: serial, cached, and without the GIL.

    A kernel should return within milliseconds, with a scalar or nothing, so that Ctrl-C works.

    Parameters
    ----------
    reorder
        Let sums be reordered and fused, which vectorises them. NaN and infinity keep their meaning.
    inline
        Compile it only into the kernels that call it, which is quicker. Python must not call it.
    allocates
        False if the kernel makes no arrays. It then counts no references, which saves time both
        in compiling and in running.
    unrolls
        False for a kernel whose loops mostly take a few turns. It too saves time in both, but
        makes `**` slow.
    """

    def compile_lazily(function: Function) -> Function:
        dispatcher = numba.njit(
            function,
            nogil=True,
            error_model="numpy",
            fastmath={"reassoc", "contract", "nsz"} if reorder else False,
            forceinline=inline,
            no_cpython_wrapper=inline,
            no_cfunc_wrapper=True,
            _nrt=allocates,
            pipeline_class=Compiler if unrolls else ShortLoopCompiler,
        )
        if not inline:
            dispatcher._cache = KernelCache(function, allocates)
        return dispatcher

    return compile_lazily if function is None else compile_lazily(function)
