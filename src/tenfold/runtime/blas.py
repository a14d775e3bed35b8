"""Holding BLAS to one thread, since the last bits of its sums depend on how many it uses."""

import os
import threading
from dataclasses import dataclass
from typing import Any

from threadpoolctl import OpenBLASController, get_cached_controller


@dataclass
class _Limit:
    library: Any
    original: int
    holders: int = 0


def _scope(library: Any) -> tuple[str, int | None]:
    """MKL and OpenMP builds keep a limit for each thread, and the others one for the process."""
    local = library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"
    return library.filepath, threading.get_ident() if local else None


def _set_threads(library: Any, count: int) -> None:
    # threadpoolctl ignores every thread but the first that set OpenBLAS's limit. Here any thread
    # may be the first to come or the last to go, so none stays in control.
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread(force=True)


class _Holder(threading.local):
    """A context in which BLAS has one thread. It may nest, and overlap with other threads'."""

    def __init__(self) -> None:
        self._depth = 0
        self._loaded: Any = None
        self._held: set[tuple[str, int | None]] = set()

    def __enter__(self) -> None:
        # Nested entries look again, since an import can bring another BLAS, as SciPy's does.
        loaded = get_cached_controller()
        if loaded is not self._loaded:
            with _lock:
                for library in loaded.lib_controllers:
                    if library.user_api == "blas":
                        self._hold(library)
            self._loaded = loaded
        self._depth += 1

    def _hold(self, library: Any) -> None:
        scope = _scope(library)
        if scope not in _limits:
            _limits[scope] = _Limit(library, library.num_threads)
            _set_threads(library, 1)
        if scope not in self._held:
            self._held.add(scope)
            _limits[scope].holders += 1

    def __exit__(self, *error: object) -> None:
        self._depth -= 1
        if self._depth:
            return
        self._loaded = None
        with _lock:
            while self._held:
                scope = self._held.pop()
                limit = _limits[scope]
                limit.holders -= 1
                if not limit.holders:
                    del _limits[scope]
                    _set_threads(limit.library, limit.original)


_lock = threading.Lock()
_limits: dict[tuple[str, int | None], _Limit] = {}
single_threaded_blas = _Holder()

if hasattr(os, "register_at_fork"):  # A child must not inherit the lock from another thread.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )
