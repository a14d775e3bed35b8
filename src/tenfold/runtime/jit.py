"""The one decorator that compiles a hot loop."""

import contextlib
import hashlib
import inspect
import logging
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any, TypeVar, overload

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Gets a record whenever a kernel must be compiled, so that a caller can explain the wait.
compilations = logging.getLogger("tenfold.compile")


@cache
def _source_digest(module: ModuleType) -> str:
    """Hash a module's source with that of every module whose kernels it imports by name."""
    callees = {
        inspect.getmodule(value.py_func) or module
        for value in vars(module).values()
        if numba.extending.is_jitted(value)
    }
    digests = sorted(_source_digest(callee) for callee in callees - {module})
    return hashlib.sha256("".join([inspect.getsource(module), *digests]).encode()).hexdigest()


class _ForgivingCache(FunctionCache):
    """A cache that is damaged or cannot be written costs a compilation, never an error."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # Numba watches the kernel's own file only, so a caller would outlive a changed callee.
        module = inspect.getmodule(self._py_func)
        return (*super()._index_key(sig, codegen), _source_digest(module))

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
def kernel(
    *, reorder: bool = ..., inline: bool = ..., allocates: bool = ...
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None, /, *, reorder: bool = False, inline: bool = False, allocates: bool = True
) -> Any:
    """Compile a function on its first call: serial, cached, and without the GIL.

    A kernel should return within milliseconds, with a scalar or nothing, so that Ctrl-C works.
    Import a kernel of another file by name: that is how the cache notices when it changes.

    Parameters
    ----------
    reorder
        Let sums be reordered and fused, which vectorises them. NaN and infinity keep their meaning.
    inline
        Copy the body into its callers, for a small helper in an inner loop.
    allocates
        False if the kernel makes no arrays. It then counts no references, which saves time both
        in compiling and in running.
    """

    def compile_lazily(function: Function) -> Function:
        dispatcher = numba.njit(
            function,
            nogil=True,
            error_model="numpy",
            fastmath={"reassoc", "contract", "nsz"} if reorder else False,
            forceinline=inline,
            no_cfunc_wrapper=True,
            _nrt=allocates,
        )
        # Raised when no folder can hold a cache.
        with contextlib.suppress(RuntimeError, OSError):
            dispatcher._cache = _ForgivingCache(function)
        return dispatcher

    return compile_lazily if function is None else compile_lazily(function)
