"""The one decorator that compiles a hot loop."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Gets a record whenever a kernel must be compiled, so that a caller can explain the wait.
compilations = logging.getLogger("tenfold.compile")


class _ForgivingCache(FunctionCache):
    """A cache that is damaged or cannot be written costs a compilation, never an error."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            compiled = super().load_overload(sig, target_context)
        except Exception:
            compiled = None
            with contextlib.suppress(OSError):
                self.flush()
        if compiled is None:
            compilations.info("compiling %s", self._name)
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(sig, data)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, reorder: bool = ..., inline: bool = ...) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, reorder: bool = False, inline: bool = False) -> Any:
    """Compile a function on its first call: serial, cached, and without the GIL.

    A kernel may call only kernels of its own file, because the cache notices changes file by
    file. It should return within milliseconds, with a scalar or nothing, so that Ctrl-C works.

    Parameters
    ----------
    reorder
        Let sums be reordered and fused, which vectorises them. NaN and infinity keep their meaning.
    inline
        Copy the body into its callers, for a small helper in an inner loop.
    """

    def compile_lazily(function: Function) -> Function:
        dispatcher = numba.njit(
            function,
            nogil=True,
            error_model="numpy",
            fastmath={"reassoc", "contract", "nsz"} if reorder else False,
            forceinline=inline,
            no_cfunc_wrapper=True,
        )
        # Raised when no folder can hold a cache.
        with contextlib.suppress(RuntimeError, OSError):
            dispatcher._cache = _ForgivingCache(function)
        return dispatcher

    return compile_lazily if function is None else compile_lazily(function)
