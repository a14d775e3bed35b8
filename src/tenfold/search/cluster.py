"""Runs units of work on a Dask cluster. Only this module needs `distributed`."""

import asyncio
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

from distributed import Client, KilledWorker, Security, as_completed, comm

from tenfold.runtime.arrays import Matrix
from tenfold.runtime.errors import InputError
from tenfold.runtime.threads import using_threads
from tenfold.runtime.version import __version__
from tenfold.search.executors import Item, OnDone, Result, ignore
from tenfold.search.job import Job

CONNECT_SECONDS = 4.0
WORKER_SECONDS = 8.0
_ATTEMPTS = 3

# On a worker: what stops each search that has a unit running there.
_stops: WeakValueDictionary[str, threading.Event] = WeakValueDictionary()


@contextmanager
def open_cluster(scheduler: Any) -> Iterator["Cluster"]:
    """Check the cluster at an address or behind a client. Dask arrays are computed there too."""
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, Client):
            client = _connect(scheduler)
            stack.callback(client.close)
        stack.enter_context(client.as_current())
        yield Cluster(client)


def _connect(address: Any) -> Any:
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"Give a dask.distributed.Client or a scheduler's address: {address!r}.")
    try:
        # On a thread of its own, because a notebook's thread already runs an event loop.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, _greet(address)).result()
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise InputError(
            f"No Dask scheduler answered at {address!r}. Start one with `dask scheduler` "
            "and use the address that it prints, such as tcp://HOST:8786."
        ) from error


async def _greet(address: str) -> None:
    """A client would wait for ever on a port that is open and says nothing."""
    async with asyncio.timeout(CONNECT_SECONDS):
        connection = await comm.connect(address, **Security().get_connection_args("client"))
        await connection.close()


class Cluster:
    """An executor that sends `X` to each worker once, and again only if all copies are lost."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: dict[str, tuple[Any, Any]] = {}
        self.units_wanted = 2 * self._check_workers()

    def map(
        self,
        function: Callable[[Matrix, Job, Item], Result],
        X: Matrix,
        job: Job,
        units: Sequence[Item],
        on_done: OnDone = ignore,
    ) -> list[Result]:
        results: dict[int, Result] = {}
        for _ in range(_ATTEMPTS):
            waiting = {
                n: partial(_with_unit, function, u) for n, u in enumerate(units) if n not in results
            }
            try:
                with self._submitted(waiting, X, job) as numbers:
                    for future in as_completed(numbers, loop=self._client.loop):
                        results[numbers[future]] = future.result()
                        on_done(units[numbers[future]])
                return [results[number] for number in range(len(units))]
            except CancelledError:
                # Dask runs a dead worker's units again, but it cannot restore scattered data.
                self._sent.clear()
                self._check_workers()
            except KilledWorker:
                break
        raise InputError("Workers keep dying in this search. See their logs; they may lack memory.")

    @contextmanager
    def _submitted(self, calls: dict[int, Any], X: Matrix, job: Job) -> Iterator[dict[Any, int]]:
        """Give each call's future. Whatever ends the block early also ends the work."""
        token, numbers = uuid4().hex, {}
        try:
            for number, call in calls.items():
                future = self._client.submit(
                    partial(_run_on_worker, call, token, __version__),
                    self._send("X", X),
                    self._send("job", job),
                    key=f"tenfold-{token}-{number}",
                )
                numbers[future] = number
            yield numbers
        except BaseException:
            with suppress(Exception):
                self._client.cancel(list(numbers))
                self._client.run(_stop, token, on_error="ignore")
            raise

    def _send(self, role: str, value: Any) -> Any:
        if role not in self._sent or self._sent[role][0] is not value:
            try:
                (future,) = self._client.scatter([value], broadcast=True, hash=False)
            except OSError as error:
                raise CancelledError from error
            self._sent[role] = value, future
        return self._sent[role][1]

    def _check_workers(self) -> int:
        """Return the number of worker threads, once all workers are known to run this release."""

        # Nested, so that it is sent whole to a worker that cannot import this module.
        def installed_version() -> str:
            try:
                import tenfold.runtime.version
            except ImportError:
                return "no version"
            return tenfold.runtime.version.__version__

        if self._client.status != "running":
            raise InputError("The connection to the Dask scheduler is closed. Connect again.")
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
            versions = self._client.run(installed_version, on_error="ignore")
            n_threads = sum(self._client.nthreads().values())
        except OSError as error:
            raise InputError(
                f"The Dask scheduler has no workers, or no longer answers ({error}). "
                "Start them with `dask worker ADDRESS`."
            ) from error
        for worker, version in versions.items():
            _check_version(f"The worker at {worker}", version, __version__)
        return max(1, n_threads)


def _check_version(worker: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise InputError(
            f"{worker} has {theirs} of tenfold, and this machine has {ours}. "
            f"Install tenfold=={ours} on every worker."
        )


def _with_unit(function: Callable[..., Any], unit: Any, X: Matrix, job: Job) -> Any:
    return function(X, job, unit)


def _run_on_worker(call: Callable[..., Any], token: str, version: str, X: Matrix, job: Job) -> Any:
    _check_version("A worker that joined late", __version__, version)
    try:
        with using_threads(1, cancelled=_stops.setdefault(token, threading.Event())):
            return call(X, job)
    except KeyboardInterrupt:  # From `_stop`. If it got out, it would end the worker.
        return None


def _stop(token: str) -> None:
    if event := _stops.get(token):
        event.set()
