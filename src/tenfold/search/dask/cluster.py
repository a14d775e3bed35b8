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

from dask.base import tokenize
from distributed import Client, KilledWorker, Security, as_completed, comm

from tenfold.runtime.arrays import Matrix
from tenfold.runtime.errors import InputError
from tenfold.runtime.threads import using_threads
from tenfold.runtime.version import __version__
from tenfold.search.job import Job, OnDone, Result, UnitCall, ignore

CONNECT_SECONDS = 4.0
WORKER_SECONDS = 8.0
_ATTEMPTS = 3

# On a worker: what stops each search that has a unit running there.
_stops: WeakValueDictionary[str, threading.Event] = WeakValueDictionary()
# The rows sent last, by client and content. Workers keep data only while a future refers to it, and
# `scatter` sends it again even if they have it.
_latest_rows: dict[tuple[str, str], Any] = {}


@contextmanager
def open_cluster(scheduler: Any) -> Iterator["Workers"]:
    """Check the cluster at an address or behind a client. Dask arrays are computed there too."""
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, Client):
            client = _connect(scheduler)
            stack.callback(client.close)
        stack.enter_context(client.as_current())
        yield Workers(client)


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


class Workers:
    """An executor that sends `X` to each worker once, and again only if all copies are lost."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._hashed: tuple[Matrix, str] = None, ""
        self.units_wanted = 2 * self._check_workers()

    def map(
        self, units: Sequence[UnitCall[Result]], X: Matrix, job: Job, on_done: OnDone = ignore
    ) -> list[Result]:
        results: dict[int, Result] = {}
        for _ in range(_ATTEMPTS):
            waiting = {number: unit for number, unit in enumerate(units) if number not in results}
            try:
                with self._submitted(waiting, self._send_rows(X), self._send(job)) as numbers:
                    for future in as_completed(numbers, loop=self._client.loop):
                        results[numbers[future]] = future.result()
                        on_done(numbers[future])
                return [results[number] for number in range(len(units))]
            except CancelledError:
                # Dask runs a dead worker's units again, but it cannot restore scattered data.
                _latest_rows.clear()
                self._check_workers()
            except KilledWorker:
                break
        raise InputError("Workers keep dying in this search. See their logs; they may lack memory.")

    @contextmanager
    def _submitted(self, units: dict[int, Any], *sent: Any) -> Iterator[dict[Any, int]]:
        """Give each unit's future. Whatever ends the block early also ends the work."""
        token, numbers = uuid4().hex, {}
        try:
            for number, unit in units.items():
                call = partial(_run_on_worker, unit, token, __version__)
                numbers[self._client.submit(call, *sent, key=f"tenfold-{token}-{number}")] = number
            yield numbers
        except BaseException:
            with suppress(Exception):
                self._client.cancel(list(numbers))
                self._client.run(_stop, token, on_error="ignore")
            raise

    def _send_rows(self, X: Matrix) -> Any:
        hashed = self._hashed
        if hashed[0] is not X:
            hashed = self._hashed = X, tokenize(X)
        key = self._client.id, hashed[1]
        future = _latest_rows.get(key)
        if future is None or future.status != "finished":
            _latest_rows.clear()
            future = _latest_rows[key] = self._send(X)
        return future

    def _send(self, value: Any) -> Any:
        try:
            # A random key, since one that is being released cannot safely be used again.
            return self._client.scatter([value], broadcast=True, hash=False)[0]
        except OSError as error:
            raise CancelledError from error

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
