"""Parallel loops over serial kernels, with the same result on any number of threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Team:
    """The threads that one top-level call may use, shared by every loop nested inside it."""

    def __init__(self, size: int, cancelled: threading.Event) -> None:
        self.size = size
        self.cancelled = cancelled
        self._spare = size - 1
        self._lock = threading.Lock()

    def take(self, wanted: int) -> int:
        with self._lock:
            taken = max(0, min(wanted, self._spare))
            self._spare -= taken
            return taken

    def give(self, count: int) -> None:
        with self._lock:
            self._spare += count


class _Process:
    """What all teams share. A forked child starts afresh, since threads do not survive a fork."""

    def __init__(self) -> None:
        # Threads start on demand and teams bound their number, so this limit is never felt.
        self.pool = ThreadPoolExecutor(max_workers=4096, thread_name_prefix="tenfold")
        self.lock = threading.Lock()
        self.blas_holders = 0
        self.blas_limit: Any = None


_team: ContextVar[_Team | None] = ContextVar("team", default=None)
_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Process.__init__(_process))


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def thread_count(n_jobs: int | None = None) -> int:
    """Return how many threads `n_jobs` allows: None or -1 is all of them, -2 all but one."""
    team = _team.get()
    available = team.size if team else _cores()
    if not n_jobs:
        return available
    if n_jobs < 0:
        return max(1, available + 1 + n_jobs)
    return min(n_jobs, available) if team else n_jobs


@contextmanager
def using_threads(
    n_jobs: int | None = None, cancelled: threading.Event | None = None
) -> Iterator[_Team]:
    """Bound the threads of all loops inside, and hold BLAS to one so that its sums repeat.

    Setting `cancelled` stops the work at its next `check_cancelled`.
    """
    outer, size = _team.get(), thread_count(n_jobs)
    if outer and outer.size == size and cancelled is None:
        yield outer
        return
    team = _Team(size, cancelled or (outer.cancelled if outer else threading.Event()))
    token = _team.set(team)
    with _process.lock:
        if _process.blas_holders == 0:
            _process.blas_limit = _blas().limit(limits=1)
        _process.blas_holders += 1
    try:
        yield team
    finally:
        _team.reset(token)
        with _process.lock:
            _process.blas_holders -= 1
            if _process.blas_holders == 0:
                _process.blas_limit.restore_original_limits()


def check_cancelled() -> None:
    """Raise Ctrl-C in a worker thread, which gets no signal. Call it between kernel calls."""
    team = _team.get()
    if team and team.cancelled.is_set():
        raise KeyboardInterrupt


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> list[Result]:
    """Return `[function(item) for item in items]`, computed on the threads that are spare.

    Loops may nest: an inner one runs on its caller's thread, and on others as they fall idle.
    If calls fail, the error of the earliest item is raised.
    """
    queue = deque(enumerate(items))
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
            work(lambda: None)
        finally:
            team.give(1)

    with using_threads(n_jobs) as team:
        helpers = []

        def recruit() -> None:
            for _ in range(team.take(len(queue))):
                helpers.append(_process.pool.submit(copy_context().run, assist, team))

        try:
            work(recruit)
            team.give(1)
            try:
                for helper in helpers:
                    helper.result()
            finally:
                team.give(-1)
        except BaseException:
            team.cancelled.set()
            wait(helpers)
            raise
    if errors:
        raise errors[min(errors)]
    return results


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """Cut rows into blocks of a fixed size, so that sums do not depend on the thread count."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
