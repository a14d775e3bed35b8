"""Parallel loops over serial kernels, with the same result on any number of threads."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, cached_property
from typing import Any, TypeVar

from tenfold.runtime.blas import single_threaded_blas

Item = TypeVar("Item")
Result = TypeVar("Result")

_SHARED_CELLS = 100_000
_TALL_ROWS = 20_000


class _Team:
    """The threads that one top-level call may use, shared by every loop nested inside it."""

    def __init__(self, limit: int | None, cancelled: threading.Event) -> None:
        self.cancelled = cancelled
        self._limit = limit
        self._busy = 1
        self._lock = threading.Lock()

    @cached_property
    def size(self) -> int:
        return self._limit or _default_threads()

    def take(self, wanted: int) -> int:
        with self._lock:
            taken = max(0, min(wanted, self.size - self._busy))
            self._busy += taken
            return taken

    def give(self, count: int) -> None:
        with self._lock:
            self._busy -= count


_team: ContextVar[_Team | None] = ContextVar("team", default=None)


@cache
def _pool() -> ThreadPoolExecutor:
    # Threads start on demand and teams bound their number, so this limit is never felt.
    return ThreadPoolExecutor(max_workers=4096, thread_name_prefix="tenfold")


if hasattr(os, "register_at_fork"):  # Threads do not survive a fork.
    os.register_at_fork(after_in_child=_pool.cache_clear)


@cache
def cores() -> int:
    import joblib  # Slow to import, and work that fits in one block never asks.

    return int(joblib.cpu_count())


def _default_threads() -> int:
    # OpenMP takes a list, with a count for each level of nesting.
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return (int(requested) if requested.isdecimal() else 0) or cores()


def thread_count(n_jobs: int | None = None) -> int:
    """Return how many threads `n_jobs` allows: None or -1 is all of them, -2 all but one.

    All means `OMP_NUM_THREADS` where that is set, and otherwise the cores.
    """
    team = _team.get()
    if n_jobs and n_jobs > 0:
        return min(n_jobs, team.size) if team else n_jobs
    available = team.size if team else _default_threads()
    return max(1, available + 1 + n_jobs) if n_jobs else available


@contextmanager
def using_threads(
    n_jobs: int | None = None, cancelled: threading.Event | None = None
) -> Iterator[_Team]:
    """Bound the threads of all loops inside, and hold BLAS to one so that its sums repeat.

    Setting `cancelled` stops the work at its next `check_cancelled`.
    """
    outer = _team.get()
    if outer is None:
        team = _Team(thread_count(n_jobs) if n_jobs else None, cancelled or threading.Event())
    elif cancelled is None and (not n_jobs or thread_count(n_jobs) == outer.size):
        team = outer
    else:
        team = _Team(thread_count(n_jobs), cancelled or outer.cancelled)
    token = _team.set(team)
    try:
        with single_threaded_blas:
            yield team
    finally:
        _team.reset(token)


def check_cancelled() -> None:
    """Raise Ctrl-C in a worker thread, which gets no signal. Call it between kernel calls."""
    team = _team.get()
    if team and team.cancelled.is_set():
        raise KeyboardInterrupt


def _unless_cancelled(function: Callable[[Item], Result], item: Item) -> Result:
    check_cancelled()
    return function(item)


def thread_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None = None,
    *,
    n_cells: float = math.inf,
) -> list[Result]:
    """Return `[function(item) for item in items]`, computed on the threads that are spare.

    Loops may nest: an inner one runs on its caller's thread, and on others as they fall idle.
    If calls fail, the error of the earliest item is raised. `n_cells` is the size of an item's
    arrays: on short ones NumPy holds the GIL most of the time, and threads would only queue for it.
    """
    queue = deque(enumerate(items))
    is_serial = len(queue) < 2 or n_cells < _SHARED_CELLS
    if n_jobs is None and (outer := _team.get()) and (is_serial or outer.size == 1):
        with single_threaded_blas:
            return [_unless_cancelled(function, item) for _, item in queue]
    if is_serial:
        with using_threads(n_jobs):
            return [_unless_cancelled(function, item) for _, item in queue]
    results: list[Any] = [None] * len(queue)
    errors: dict[int, Exception] = {}

    def work(before_item: Callable[[], None]) -> None:
        while not errors:
            check_cancelled()
            try:
                position, item = queue.popleft()
            except IndexError:
                return
            before_item()
            try:
                results[position] = function(item)
            except Exception as error:
                errors[position] = error

    def assist(team: _Team) -> None:
        try:
            with single_threaded_blas:
                work(lambda: None)
        finally:
            team.give(1)

    with using_threads(n_jobs) as team:
        helpers = []

        def recruit() -> None:
            for _ in range(team.take(len(queue))):
                helpers.append(_pool().submit(copy_context().run, assist, team))

        try:
            work(recruit)
            team.give(1)
            try:
                for helper in helpers:
                    # On a busy machine, a helper may not have started before the work ran out.
                    if helper.cancel():
                        team.give(1)
                    else:
                        helper.result()
            finally:
                team.give(-1)
        except BaseException:
            team.cancelled.set()
            wait([helper for helper in helpers if not helper.cancelled()])
            raise
    if errors:
        raise errors[min(errors)]
    return results


def map_columns(
    function: Callable[[Item], Result], columns: Iterable[Item], n_rows: int
) -> list[Result]:
    """Short columns take their time in Python, where threads would only wait for each other."""
    if n_rows < _TALL_ROWS:
        return list(map(function, columns))
    return thread_map(function, columns)


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """Cut rows into blocks of a fixed size, so that sums do not depend on the thread count."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
